import numpy as np
import pytest
from scipy.optimize import least_squares

from dynsrm.data.samples import Lags
from dynsrm.data.segments import Segments
from dynsrm.solvers.levenberg_marquardt import Shooting, solve_shooting
from dynsrm.solvers.multiple_shooting import FreeRunError, ParametricMap
from tests.examples import derivatives

LENGTHS = np.array([12, 30, 7])
OWNER, TIME = np.repeat(np.arange(3), LENGTHS), np.concatenate([np.arange(n) for n in LENGTHS])


def ringing(theta, starts):
    """Damped waves of one decay and frequency, each with a first state of its own."""
    waves = np.column_stack([np.cos(theta[1] * TIME), np.sin(theta[1] * TIME)])
    return np.exp(-theta[0] * TIME) * (starts[OWNER] * waves).sum(axis=1)


TRUE_STARTS = np.array([[1, 0.5], [-2, 1], [0.3, -1]])
MEASURED = ringing([0.08, 0.6], TRUE_STARTS) + 0.05 * np.random.default_rng(0).normal(size=49)


def residuals(theta, starts):
    return ringing(theta, starts) - MEASURED


def solve(decay=0.0, theta=(0.2, 0.5), steps=100):
    def jacobian(theta, starts):
        return derivatives(lambda v: residuals(theta + v[:2], starts + v[2:]), np.zeros(4), 1e-4)

    problem = Shooting(residuals, jacobian, np.append(0, LENGTHS.cumsum()), np.full(2, decay))
    with np.errstate(all="ignore"):
        return solve_shooting(problem, np.array(theta), np.ones((3, 2)), steps, 1e-13, 3)


@pytest.mark.parametrize("decay", [0.0, 100.0])
def test_it_ends_where_scipy_does_with_all_unknowns_at_once(decay):
    found = solve(decay)
    weight = np.sqrt(decay * found.objective)
    expected = least_squares(
        lambda v: np.append(residuals(v[:2], v[2:].reshape(3, 2)), weight * v[:2]),
        np.append([0.08, 0.6], TRUE_STARTS),
        xtol=1e-14,
        ftol=1e-14,
    )
    assert found.status == "converged"
    assert np.append(found.value.theta, found.value.starts) == pytest.approx(expected.x, abs=1e-5)
    marginal = np.linalg.inv(np.linalg.inv(expected.jac[:49].T @ expected.jac[:49])[:2, :2])
    assert found.value.curvature == pytest.approx(marginal, rel=1e-3)


def test_it_says_when_it_was_stopped_and_when_its_first_guess_diverges():
    assert solve(steps=2).status == "step limit"
    assert solve(theta=(-50.0, 0.5)).objective == np.inf


@pytest.mark.parametrize("lags", [Lags(1), Lags(3, feedthrough=True)])
def test_sensitivities_along_ragged_free_runs_match_differences(lags):
    rng, width = np.random.default_rng(0), lags.count(2, 1)

    def jacobians(theta, features):
        matrix = theta.reshape(2, width)
        slopes = np.cos(features @ matrix.T)[:, :, None]
        return slopes * matrix, slopes * np.kron(np.eye(2), features[:, None])

    model = ParametricMap(lags, lambda t: lambda x: np.sin(x @ t.reshape(2, width).T), jacobians)
    segments = Segments(rng.normal(size=(49, 2)), rng.normal(size=(49, 1)), LENGTHS, LENGTHS)
    error, theta = FreeRunError(model, segments), 0.3 * rng.normal(size=2 * width)
    expected = derivatives(
        lambda v: error.residuals(theta + v[:-2], TRUE_STARTS + v[-2:]),
        np.zeros(len(theta) + 2),
        1e-4,
    )
    assert error.jacobian(theta, TRUE_STARTS) == pytest.approx(expected, abs=1e-8)
