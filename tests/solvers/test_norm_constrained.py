import cvxpy as cp
import numpy as np
import pytest

from dynsrm.families.kernels.smallest_norm import solve_smallest_norm
from dynsrm.losses import Euclidean
from dynsrm.solvers.norm_constrained import solve_norm_constrained
from dynsrm.solvers.spectrum import diagonalise
from tests.convex import LOSSES, minimum


@pytest.fixture
def problem():
    rng = np.random.default_rng(1)
    features = rng.normal(size=(50, 8)) * np.logspace(0, -2, 8)
    targets = features @ rng.normal(size=(8, 3)) + 0.1 * rng.standard_t(3, size=(50, 3))
    return features, targets, rng.dirichlet(np.full(50, 5))


@pytest.mark.parametrize("radius", [0.5, 3.0, 1e4, np.inf])
@pytest.mark.parametrize("name", LOSSES)
def test_the_optimum_matches_cvxpy_and_the_gap_is_honest(problem, name, radius):
    (features, targets, weights), (loss, expression) = problem, LOSSES[name]
    variable = cp.Variable((8, 3))
    caps = [cp.norm(variable, axis=0) <= radius] if radius < np.inf else []
    best = minimum(weights @ expression(features @ variable - targets), caps)

    spectrum = diagonalise(features.copy(), weights)
    solution = solve_norm_constrained(spectrum, targets, loss, radius)
    found = spectrum.rotation @ solution.value.coefficients
    assert solution.status == "optimal"
    assert np.linalg.norm(found, axis=0).max() <= radius * (1 + 1e-12)
    assert weights @ loss(features @ found - targets) == pytest.approx(best, rel=1e-4)
    assert solution.objective - solution.gap <= best * (1 + 1e-6)


@pytest.mark.parametrize("tolerance", [0.004, 0.1])
def test_a_tolerance_gives_the_smallest_norm_within_it(problem, tolerance):
    features, targets, weights = problem
    variable = cp.Variable((8, 3))
    error = weights @ cp.norm(features @ variable - targets, axis=1)
    norm = cp.max(cp.norm(variable, axis=0))
    goal = minimum(error, [norm <= 20]) + tolerance * weights @ np.linalg.norm(targets, axis=1)

    solution = solve_smallest_norm(
        diagonalise(features.copy(), weights), targets, Euclidean(), 20, tolerance
    )
    assert solution.objective <= goal
    found = np.linalg.norm(solution.value.coefficients, axis=0).max()
    assert found == pytest.approx(minimum(norm, [error <= goal]), rel=0.02)


def test_targets_of_zero_give_the_zero_model(problem):
    features, targets, weights = problem
    solution = solve_smallest_norm(diagonalise(features, weights), 0 * targets, Euclidean(), 1, 0.1)
    assert solution.objective == 0
    assert not solution.value.coefficients.any()
