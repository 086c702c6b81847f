import numpy as np
import pytest

from dynsrm.dynamics.linear_filter import LinearFilter
from tests.examples import as_trajectories

A, B, C = np.array([[0.9, 0.3], [-0.3, 0.8]]), np.array([[1.0], [0.5]]), np.array([[1.0, -1]])
SYSTEM = np.block([[A, B, np.zeros((2, 1))], [C, np.zeros((1, 2))]])
FILTER = LinearFilter(SYSTEM, np.vstack([np.zeros(2), 4 * np.eye(2)]), np.diag([0.1, 0.2, 0.5]))
STATES, INPUTS = np.random.default_rng(0).normal(size=(2, 60, 1))


def test_a_prediction_is_the_gaussian_mean_given_the_earlier_rows():
    # The outputs as linear functions of the first state, and of each step's noise.
    rows = [
        [C @ np.linalg.matrix_power(A, max(t - s, 0)) * (t >= s) for s in range(60)]
        for t in range(60)
    ]
    responses = np.block(rows)
    means = responses @ np.append([0, 0], INPUTS[:-1] * B.T)
    covariance = responses * np.append([4, 4], [0.1, 0.2] * 59) @ responses.T + 0.5 * np.eye(60)
    expected = [
        means[t]
        + covariance[t, :t] @ np.linalg.solve(covariance[:t, :t], (STATES[:, 0] - means)[:t])
        for t in range(1, 60)
    ]
    found = FILTER.predict(as_trajectories(STATES, INPUTS), np.arange(1, 60))
    assert found[:, 0] == pytest.approx(expected, abs=1e-3)


def test_it_begins_again_after_a_missing_value():
    states = np.where(np.arange(60)[:, None] == 50, np.nan, STATES)
    afresh = FILTER.start(STATES[None, 51:59], INPUTS[None, 51:59])
    assert FILTER.start(states[None, :59], INPUTS[None, :59]) == pytest.approx(afresh)
    found = FILTER.predict(as_trajectories(states, INPUTS), np.array([59]))
    assert found == pytest.approx(afresh @ C.T)
