import numpy as np
import pytest
from scipy.signal import dimpulse, dlsim

from dynsrm.solvers.realisation import realise
from tests.examples import as_trajectories


@pytest.mark.parametrize("feedthrough", [False, True])
def test_it_recovers_the_poles_and_the_impulse_response_of_a_hidden_system(feedthrough):
    rng = np.random.default_rng(0)
    a = np.array([[0.7, 0.5, 0], [-0.5, 0.7, 0], [0.2, 0, -0.4]])
    system = (a, rng.normal(size=(3, 2)), rng.normal(size=(1, 3)), feedthrough * np.ones((1, 2)), 1)
    inputs = rng.normal(size=(2000, 2))
    measured = dlsim(system, inputs)[1] + 3 + 1e-3 * rng.normal(size=(2000, 1))
    m, c = realise(as_trajectories(measured, inputs), 8, 3, feedthrough).of_order(3)
    poles = (np.sort_complex(np.linalg.eigvals(matrix)) for matrix in (m[:, :3], a))
    assert next(poles) == pytest.approx(next(poles), abs=2e-3)
    found = dimpulse((m[:, :3], m[:, 3:5], c[:, :3], c[:, 3:5], 1), n=30)[1]
    assert np.array(found) == pytest.approx(np.array(dimpulse(system, n=30)[1]), abs=2e-3)


def test_feedback_does_not_bias_it():
    rng, (measured, inputs) = np.random.default_rng(0), np.zeros((2, 8000, 1))
    state = 0.0
    for t in range(8000):
        measured[t] = state + 0.5 * rng.normal()
        inputs[t] = -0.8 * measured[t] + 0.5 * rng.normal()
        state = 1.1 * state + 0.5 * inputs[t, 0] + 0.2 * rng.normal()
    ((pole, gain),), ((readout, _),) = realise(
        as_trajectories(measured, inputs), 10, 1, False
    ).of_order(1)
    assert (pole, gain * readout) == pytest.approx((1.1, 0.5), abs=0.03)
