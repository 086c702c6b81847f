import numpy as np
import pytest
from scipy.signal import lfilter

from dynsrm.data.glitch_search import find_glitches
from dynsrm.data.user_arrays import from_arrays
from tests.examples import tank


def cells(states, inputs=None):
    found = find_glitches(from_arrays(states, inputs))
    return sorted(zip(found.rows.tolist(), found.signals.tolist(), strict=True))


def iterated(step, state, rows=1000):
    return np.array([state := step(state) for _ in range(rows)])


def bounce(state):
    height, speed = state[0] + 0.02 * state[1], state[1] - 0.02 * 9.81
    return (height, speed) if height > 0 else (-height, -0.8 * speed)


def ball(rng, rows):
    return iterated(bounce, (rng.uniform(1, 3), 0), rows) + 1e-3 * rng.normal(size=(rows, 2))


def square_wave(rng):
    return np.sign(np.sin(np.arange(1500) / rng.uniform(3, 50))) + 0.01 * rng.normal(size=1500)


def one_impact(rng):
    return lfilter([1], [1, -0.8], rng.normal(size=500) + 200 * (np.arange(500) == 250))


HONEST = {
    "square wave": square_wave,
    "square wave in trials": lambda rng: square_wave(rng).reshape(50, 30, 1),
    "random telegraph": lambda rng: (
        np.cumsum(rng.random(3000) < 0.02) % 2 + 0.01 * rng.normal(size=3000)
    ),
    "ball": lambda rng: ball(rng, 500),
    "heights of balls": lambda rng: [ball(rng, 50)[:, :1] for _ in range(20)],
    "one impact": one_impact,
    "logistic map": lambda rng: iterated(lambda x: 3.9 * x * (1 - x), rng.random()),
    "Ricker map": lambda rng: iterated(lambda x: x * np.exp(3.7 * (1 - x)), rng.random()),
    "Student-t disturbances": lambda rng: lfilter(
        [1], [1, -rng.uniform(0, 0.95)], rng.standard_t(2, (100, 30, 1)), axis=1
    ),
    "Student-t sensor": lambda rng: np.sin(np.arange(3000) / 50) + 0.05 * rng.standard_t(3, 3000),
    "flickering digit": lambda rng: np.round(0.17 * rng.normal(size=3000)),
}


@pytest.mark.parametrize("name", HONEST)
def test_steps_impacts_and_heavy_tails_are_no_glitches(name):
    for seed in range(10):
        assert not cells(HONEST[name](np.random.default_rng(seed)))


def test_the_tank_has_no_glitches_however_coarsely_it_is_read():
    levels, pump = tank()
    for unit in (0.01, 1, 10):
        assert not cells(np.round(levels / unit), pump)


@pytest.mark.parametrize("row", [0, 1, 2, 12, 23, 24])
@pytest.mark.parametrize("size", [-127, 30, 9.9e37])
@pytest.mark.parametrize("signal", [0, 1])
def test_one_wrong_state_or_input_is_found_in_any_row(signal, size, row):
    for trial in (0, 31, 59):
        signals = tank()
        signals[signal][trial, row] += size
        assert cells(*signals) == [(25 * trial + row, signal)]


def test_bursts_and_near_neighbours_are_found():
    levels, pump = tank()
    rows = [105, 106, 310, 311, 312, 705, 707, 710]
    levels.flat[rows] = -127
    assert cells(levels, pump) == [(row, 0) for row in rows]


def test_a_glitch_is_found_among_real_steps():
    wave = square_wave(np.random.default_rng(0))
    wave[700] = 40
    assert cells(wave) == [(700, 0)]


def test_a_rare_pulse_that_the_state_answers_is_real():
    rng = np.random.default_rng(0)
    pulses = 0.01 * rng.normal(size=2000) + (np.arange(2000) % 400 == 200)
    for pole in (0, 0.9):
        assert not cells(lfilter([0, 1], [1, -pole], pulses) + 0.01 * rng.normal(size=2000), pulses)


def test_only_the_wrong_signal_is_named_beside_a_constant_and_a_sparse_one():
    rng = np.random.default_rng(0)
    states = lfilter([1], [1, -0.8], rng.normal(size=(1000, 4)), axis=0)
    states[:, 0], states[np.arange(1000) % 5 != 0, 1], states[500, 3] = 1, np.nan, 300
    states[-1, 1] = 0
    assert cells(states) == [(500, 3)]


def test_a_sensor_that_is_lost_for_many_rows_is_found_and_hides_no_other_glitch():
    levels, pump = tank()
    rows = [*range(105, 117), 348, 349]
    levels.flat[rows] = -127
    levels.flat[724] += 20
    assert cells(levels, pump) == [(row, 0) for row in [*rows, 724]]


def test_a_lone_pulse_of_many_rows_is_real():
    noise, pulse = np.random.default_rng(0).normal(size=2000), np.arange(2000) // 10 == 70
    assert not cells(noise + 100 * pulse)
    assert not cells(np.round(0.3 * noise) * ~pulse + 100 * pulse)


def test_a_glitch_is_found_among_heavy_tailed_disturbances():
    states = lfilter([1], [1, -0.9], np.random.default_rng(0).standard_t(2, 2000))
    states[900] += 40 * states.std()
    assert cells(states) == [(900, 0)]
