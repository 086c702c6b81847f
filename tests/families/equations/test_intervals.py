import numpy as np
import pytest
from scipy.linalg import cholesky, expm, solve_triangular, toeplitz
from scipy.optimize import minimize

import dynsrm

TRUTH = np.array([2.0, 0.4])


def oscillator(seed, force, rows, start):
    rng, fine = np.random.default_rng(seed), expm(0.02 * np.array([[0, 1], -TRUTH]))
    path = [np.array([start, 0.0])]
    for kick in force * 0.02**0.5 * rng.normal(size=5 * rows - 1):
        path.append(fine @ path[-1] + [0, kick])
    return np.array(path[::5]) + 0.05 * rng.normal(size=(rows, 2))


def misses(states, velocity, expected=TRUTH):
    """Each constant's error, in half-widths of its interval."""
    lines = [f"dx0/dt = {velocity}", f"d{velocity}/dt = -k*x0 - c*{velocity}"]
    classes = {"family": "equations", "equations": lines, "parameters": ["k", "c"], "attempts": 1}
    table = dynsrm.identify(states, dt=0.1, classes=classes, test_share=0).model.parameters
    return ((table.value - expected) / (table.high - table.value)).to_numpy()


def test_intervals_allow_for_process_noise_that_the_constants_can_mimic():
    found = [misses(oscillator(seed, 0.03, 200, 2), "x1") for seed in range(10)]
    assert np.sqrt(np.mean(np.square(found))) == pytest.approx(1 / 1.96, rel=0.4)


def test_noise_in_a_hidden_state_gives_the_constants_of_the_exact_likelihood():
    positions = oscillator(0, 0.5, 1000, 0)[:, :1].reshape(4, 250, 1)

    def deviance(logs):
        """Of the stationary process, by its autocovariance."""
        k, c, force, sensor = np.exp(logs)
        rate, lags = np.emath.sqrt(k - c**2 / 4), 0.1 * np.arange(250)
        shape = np.exp(-c * lags / 2) * (np.cos(rate * lags) + c / 2 / rate * np.sin(rate * lags))
        covariances = force / (2 * c * k) * shape.real + sensor * (lags == 0)
        factor = cholesky(toeplitz(covariances), lower=True)
        white = solve_triangular(factor, positions[..., 0].T, lower=True)
        return np.sum(white**2) + 8 * np.log(factor.diagonal()).sum()

    exact = np.exp(minimize(deviance, np.log([*TRUTH, 0.25, 0.0025]), method="L-BFGS-B").x[:2])
    # Within a standard error: the fit does not assume that the runs start in the stationary state.
    assert np.abs(misses(positions, "v", exact)).max() < 0.5
