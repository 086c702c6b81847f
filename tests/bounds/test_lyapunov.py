import cvxpy as cp
import numpy as np
import pytest

from dynsrm.bounds.lyapunov import best_diagonal, smoothed_norm


@pytest.mark.parametrize(
    ("theta", "rho", "weights"),
    [
        ([[0.5, 2], [0.02, 0.5]], 0.49, [1, 100]),
        ([[0.54, -0.72], [0.72, 0.54]], 0.81, [1, 1]),
        (np.outer([1, -2, 0.5], [0.2, 0.1, -0.8]), 0.64, [4, 1, 32]),
        ([[0.5, 10], [0, 0.8]], 0.64, None),
        ([[1, 1], [-1, -1]], 4, [1, 1]),
        (np.zeros((2, 2)), 0, [1, 1]),
    ],
)
def test_known_matrices(theta, rho, weights):
    found = best_diagonal(np.array(theta, dtype=float))
    assert found.rho == pytest.approx(rho, abs=1e-6)
    assert weights is None or found.weights == pytest.approx(weights, rel=1e-3)


def test_the_smoothing_and_the_effective_radius():
    theta = np.array([[0.5, 2], [0.02, 0.5]])
    value, gradient = smoothed_norm(np.zeros(2), theta, 2)
    assert [value, *gradient] == pytest.approx([0.752083, 0.888721, -0.888721], abs=1e-6)
    assert best_diagonal(theta).radius == pytest.approx(198.039, rel=1e-4)


def test_a_semidefinite_program_finds_nothing_better():
    theta = np.random.default_rng(0).normal(size=(6, 6)) * np.geomspace(1, 5, 6) / 8
    weights, slack = cp.Variable(6), cp.Variable()
    gap = 0.9999 * best_diagonal(theta).rho * cp.diag(weights) - theta.T @ cp.diag(weights) @ theta
    problem = cp.Problem(
        cp.Maximize(slack), [gap >> slack * np.eye(6), cp.sum(weights) == 1, weights >= 0]
    )
    assert problem.solve(cp.CLARABEL) < 0
