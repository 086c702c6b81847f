import numpy as np
import pytest

from dynsrm.solvers.kalman_gains import filter_along


def test_the_likelihood_is_that_of_the_joint_gaussian():
    rng, rows = np.random.default_rng(0), 6
    transitions, sensors = rng.normal(size=(rows, 3, 3)), rng.normal(size=(rows, 2, 3))
    variances, process = rng.uniform(0.5, 1, (rows, 2)), rng.uniform(0, 1, (rows, 2, 3))
    errors, pushes = rng.normal(size=(rows, 2, 2)), rng.normal(size=(rows, 3, 2))
    errors[2, 0, 0], starts = np.nan, rng.uniform(0, 1, (1, 3))
    # Each state as its mean, and a linear function of all the shocks.
    shocks = np.diag(np.sqrt(np.append(starts, process)))
    state, mean, readings, known = shocks[:3], np.zeros((3, 2)), [], []
    for t, (before, after) in enumerate(shocks[3:].reshape(rows, 2, 3, -1)):
        readings.append(sensors[t] @ state)
        known.append(errors[t] - sensors[t] @ mean)
        state, mean = transitions[t] @ (state + before) + after, transitions[t] @ mean + pushes[t]
    seen, joined = ~np.isnan(errors[..., 0].ravel()), np.vstack(readings)
    covariance = (joined @ joined.T + np.diag(variances.ravel()))[np.ix_(seen, seen)]
    given = (transitions, sensors, errors, pushes, variances, process, np.arange(rows) == 0, starts)
    products, volume = filter_along(*given, np.empty((rows, 3, 2)), np.empty((rows, 2, 2)))
    series = np.vstack(known)[seen]
    assert products == pytest.approx(series.T @ np.linalg.solve(covariance, series))
    assert volume == pytest.approx(np.linalg.slogdet(covariance)[1])
