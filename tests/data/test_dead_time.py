import numpy as np
import pytest
from scipy.signal import lfilter

from dynsrm.data.dead_time import find_dead_times
from tests.examples import as_trajectories, held_steps, lag

PLANTS = {
    "three lags": lambda u: lag(lfilter([0.01], [1, -1.8, 0.81], u), 10),
    "inverse response": lambda u: 2 * lag(u, 20) - lag(u, 4),
    "resonance": lambda u: lfilter([0, 0.01, 0.01], [1, -1.9, 0.92], u),
    "integrator": lambda u: np.cumsum(lag(u, 5)),
    "square": lambda u: lag(u, 8) ** 2,
    "echo": lambda u: 0.5 * lag(u, 5) + lag(u, 5, 40),
}


def noisy(rng, clean, share=0.02):
    return clean + share * clean.std() * rng.normal(size=clean.shape)


def test_each_input_gets_its_own_delay():
    rng = np.random.default_rng(0)
    inputs = np.column_stack([held_steps(rng, 1500, hold) for hold in (17, 23, 13, 19)])
    clean = lag(inputs[:, 0], 8, 75) + lag(inputs[:, 1], 8) - lag(inputs[:, 2], 8, 6)
    assert find_dead_times(as_trajectories(noisy(rng, clean), inputs)) == (75, 0, 6, 0)


def test_the_output_that_answers_first_decides():
    rng = np.random.default_rng(0)
    inputs = held_steps(rng, 1000, 15)
    clean = np.column_stack([lag(inputs, 5, 50), lag(inputs, 5, 12)])
    assert find_dead_times(as_trajectories(noisy(rng, clean), inputs)) == (12,)


@pytest.mark.parametrize("plant", PLANTS)
@pytest.mark.parametrize("hold", [1, 10, 70])
def test_a_plant_that_answers_at_once_gets_none(plant, hold):
    rng = np.random.default_rng(hold)
    inputs = held_steps(rng, 1000, hold)
    assert find_dead_times(as_trajectories(noisy(rng, PLANTS[plant](inputs)), inputs)) == (0,)


def test_a_clock_as_the_input_gets_none():
    time = np.arange(400.0)
    states = noisy(np.random.default_rng(0), lag(1.0 * (time > 90), 15))
    assert find_dead_times(as_trajectories(states, time)) == (0,)
