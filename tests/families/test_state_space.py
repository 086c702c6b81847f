import numpy as np
import pytest
from scipy.signal import lfilter

import dynsrm
from dynsrm.solvers.hidden_state import Network, Recording


def test_the_sensitivities_match_finite_differences():
    rng = np.random.default_rng(0)
    shapes = [(3, 6), (3, 4), (4, 6), (2, 6), (3, 2), (2, 3)]
    network = Network(*(0.3 * rng.normal(size=shape) for shape in shapes))
    limits = np.array([[-np.inf, -np.inf], [np.inf, 0.0]])
    measured = np.minimum(rng.normal(size=(20, 2)), limits[1])
    record = Recording(
        measured, rng.normal(size=(20, 2)), np.array([0, 12, 20]), limits, True, np.zeros(2)
    )
    theta = network.theta
    jacobian = np.empty((40, len(theta) + 3))
    network.run(record, jacobian)
    for column, nudge in zip(jacobian.T, 1e-6 * np.eye(len(theta) + 3), strict=True):
        ends = [
            network.holding(theta + s * nudge[:-3], network.starts + s * nudge[-3:]).run(record)[0]
            for s in (1, -1)
        ]
        assert column == pytest.approx((ends[0] - ends[1]) / 2e-6, abs=1e-6)


@pytest.mark.parametrize("ceiling", [np.inf, 0.6])
def test_it_finds_a_nonlinearity_between_two_hidden_filters(ceiling):
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(3, 700, 1))
    clean = lfilter(
        [0, 0.3], [1, -0.7], np.tanh(lfilter([0, 0.8], [1, -0.6], inputs, axis=1)), axis=1
    )
    states = np.minimum(clean + 0.005 * rng.normal(size=clean.shape), ceiling)
    classes = [
        {"family": "linear", "history": 8},
        {"family": "state_space", "order": 2, "iterations": 60},
    ]
    linear, hidden = dynsrm.identify(states, inputs, classes=classes).summary["test_rollout_rmse"]
    assert hidden < 0.008 < linear / 5
