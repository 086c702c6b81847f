import cvxpy as cp
import numpy as np
import pytest
from scipy.optimize import least_squares

from dynsrm.families.glm.glmtron import paper_step, solve_glmtron
from dynsrm.families.glm.links import link
from dynsrm.families.glm.regression import Regression
from dynsrm.families.glm.rowwise_newton import solve_fixed_point, solve_least_squares
from dynsrm.sources.systems.glm_system import GlmSystem

PATH = np.array([[1, 0], [0.5, 1], [-1, 0.5], [0.2, -0.4], [1, 1]])
SMALL = Regression(PATH[:-1], PATH[1:], 0.5)
CAPPED = np.array([[-0.006080, -0.329142], [0.374535, -0.036771]])


def simulated(slope, steps, **settings):
    states = GlmSystem(steps=steps, **settings).load(3, "test").states
    return Regression(states[:-1], states[1:], slope)


def test_glmtron_follows_algorithm_1():
    third = np.array([[-0.001578, -0.300047], [0.399043, -0.027093]])
    assert solve_glmtron(SMALL, 0.5, 0.5, 3).value[3] == pytest.approx(third, abs=1e-6)
    assert not solve_glmtron(SMALL, 0.5, 0.5, 1).value[1].any()
    limit = solve_glmtron(SMALL, 0.5, 0.5, 500)
    assert limit.value[500] == pytest.approx(CAPPED, abs=1e-6)
    assert limit.status == "optimal"
    assert solve_glmtron(SMALL, 0.5, 1e-20, 500).status == "step limit"


def test_the_papers_steps():
    steps = [paper_step(name, 20, 0.5, 0.5) for name in ("slow", "fast", "relu")]
    assert steps == pytest.approx([0.003125, 2.44141e-6, 4.14878e-23], rel=1e-5, abs=0)


def test_the_fast_method_has_the_same_fixed_points():
    free = np.array([[-0.114522, -1.667722], [1.054155, -0.217281]])
    assert solve_fixed_point(SMALL, 0.5).value[0] == pytest.approx(CAPPED, abs=1e-6)
    assert solve_fixed_point(SMALL, 100).value[0] == pytest.approx(free, abs=1e-6)


@pytest.mark.parametrize("cap", [0.6, 100])
@pytest.mark.parametrize("slope", [0, 0.3, 1])
def test_the_fixed_point_minimises_the_convex_loss(slope, cap):
    problem = simulated(slope, 2500, dimension=3, rho=0.8, skew=3)
    theta = cp.Variable((3, 3))
    drives = problem.features @ theta.T
    squares = slope * cp.sum_squares(drives) + (1 - slope) * cp.sum_squares(cp.pos(drives))
    objective = (squares / 2 - cp.sum(cp.multiply(problem.targets, drives))) / 2500
    cp.Problem(cp.Minimize(objective), [cp.norm(theta, "fro") <= cap]).solve(cp.CLARABEL)
    assert solve_fixed_point(problem, cap).value[0] == pytest.approx(theta.value, abs=2e-4)


def test_refining_reaches_least_squares():
    problem = simulated(0, 20_000, dimension=4, rho=0.9)
    start, refined = (
        solve_fixed_point(problem, 100).value[0],
        solve_least_squares(problem, 100).value,
    )

    def residuals(flat):
        return (link(problem.features @ flat.reshape(4, 4).T, 0) - problem.targets).ravel()

    best = least_squares(residuals, start.ravel()).cost
    gain = (residuals(start) ** 2).sum() / 2 - best
    assert (residuals(refined) ** 2).sum() / 2 - best < 0.05 * gain


def test_repeated_and_empty_columns_do_no_harm():
    plain = simulated(0, 4000, dimension=2)
    features = np.column_stack([plain.features, plain.features[:, 0], np.zeros(4000)])
    theta = solve_fixed_point(Regression(features, plain.targets, 0), 100).value[0]
    expected = plain.features @ solve_fixed_point(plain, 100).value[0].T
    assert features @ theta.T == pytest.approx(expected, abs=1e-5)
