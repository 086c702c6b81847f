import numpy as np
import pytest
from scipy.signal import lfilter

import dynsrm


@pytest.mark.parametrize("scale", [True, False])
def test_the_squared_loss_gives_least_squares_with_an_intercept(swings, scale):
    states = swings + np.array([5, 0, -300, 0])
    features = np.column_stack([states[:, :-1].reshape(-1, 4), np.ones(500)])
    expected = features @ np.linalg.lstsq(features, states[:, 1:].reshape(-1, 4))[0]
    classes = [{"family": "linear", "scale": scale}]
    model = dynsrm.identify(states, classes=classes, loss="squared", test_share=0).model
    assert model.predict(states)[:, 1:].reshape(-1, 4) == pytest.approx(expected, abs=1e-6)


def test_free_runs_of_two_steps_after_a_long_history_fit_short_trials():
    states = lfilter([1], [1, -0.8], np.random.default_rng(0).normal(size=(3000, 15, 1)), axis=1)
    classes = {"family": "linear", "history": 8, "free_run_steps": 2}
    a = dynsrm.identify(states, classes=classes).model.linearize([0])[0]
    assert a[0] == pytest.approx(0.8 * np.eye(8)[0], abs=0.1)


def test_a_class_that_would_exhaust_the_memory_fails_and_the_others_compete():
    states = np.random.default_rng(0).normal(size=(1200, 100))
    summary = dynsrm.identify(states, classes={"family": "linear", "history": [1, 500]}).summary
    assert summary["selected"][0]
    assert "past the limit of 16 GB" in summary["status"][1]
