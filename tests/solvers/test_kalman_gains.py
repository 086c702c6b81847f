import numpy as np
import pytest

from dynsrm.solvers.kalman_gains import filter_along


def test_the_likelihood_is_that_of_the_joint_gaussian():
    rng, rows = np.random.default_rng(0), 6
    transitions, sensors = rng.normal(size=(rows, 3, 3)), rng.normal(size=(rows, 2, 3))
    variances, process = rng.uniform(0.5, 1, (rows, 2)), rng.uniform(0, 1, (rows, 2, 3))
    errors = rng.normal(size=(rows, 2))
    errors[2, 0] = np.nan
    # Each state as a linear function of all the shocks.
    shocks = np.diag(np.sqrt(process.ravel())).reshape(rows, 2, 3, -1)
    state, readings = 0 * shocks[0, 0], []
    for t in range(rows):
        readings.append(sensors[t] @ state)
        state = transitions[t] @ (state + shocks[t, 0]) + shocks[t, 1]
    seen, joined = ~np.isnan(errors.ravel()), np.vstack(readings)
    covariance = (joined @ joined.T + np.diag(variances.ravel()))[np.ix_(seen, seen)]
    given = (transitions, sensors, errors, np.zeros((rows, 3)), variances, process)
    outputs = np.empty((rows, 3, 2)), np.empty((rows, 2, 2))
    squares, volume = filter_along(*given, np.arange(rows) == 0, *outputs)
    known = errors.ravel()[seen]
    assert squares == pytest.approx(known @ np.linalg.solve(covariance, known))
    assert volume == pytest.approx(np.linalg.slogdet(covariance)[1])
