import numpy as np
import pytest
from scipy.linalg import expm

import dynsrm

TRUTH = np.array([2.0, 0.4])


def oscillator(seed, force, rows, start):
    rng, fine = np.random.default_rng(seed), expm(0.02 * np.array([[0, 1], -TRUTH]))
    path = [np.array([start, 0.0])]
    for kick in force * 0.02**0.5 * rng.normal(size=5 * rows - 1):
        path.append(fine @ path[-1] + [0, kick])
    return np.array(path[::5]) + 0.05 * rng.normal(size=(rows, 2))


def misses(states, velocity):
    """Each constant's error, in half-widths of its interval."""
    lines = [f"dx0/dt = {velocity}", f"d{velocity}/dt = -k*x0 - c*{velocity}"]
    classes = {"family": "equations", "equations": lines, "parameters": ["k", "c"], "attempts": 1}
    table = dynsrm.identify(states, dt=0.1, classes=classes, test_share=0).model.parameters
    return ((table.value - TRUTH) / (table.high - table.value)).to_numpy()


def test_intervals_allow_for_process_noise_that_the_constants_can_mimic():
    found = [misses(oscillator(seed, 0.03, 200, 2), "x1") for seed in range(10)]
    assert np.sqrt(np.mean(np.square(found))) == pytest.approx(1 / 1.96, rel=0.4)


def test_noise_in_a_hidden_state_does_not_bias_the_constants():
    found = [misses(oscillator(seed, 0.5, 600, 0)[:, :1], "v") for seed in range(5)]
    assert np.abs(np.mean(found, axis=0)).max() < 0.5
