import re

import numpy as np
import pytest
from scipy.signal import lsim

import dynsrm
from tests.examples import held_steps, lag

PROCESS = {"family": "process"}


def numbers(equation):
    """Without the 1 of each lag, and without the digits of names."""
    found = re.findall(r"(?<![\w.])-? ?\d[\d.]*(?:e[-+]\d+)?", equation.replace("(1 + ", "("))
    return [float(text.replace(" ", "")) for text in found]


def test_a_single_step_test_gives_the_gain_the_time_constant_and_the_delay():
    inputs = np.where(np.arange(400) < 30, 20.0, 50.0)
    states = 25 + 0.6 * lag(inputs - 20, 40, 17) + 0.1 * np.random.default_rng(0).normal(size=400)
    model = dynsrm.identify(states, inputs, classes=PROCESS, dt=2, test_share=0).model
    assert numbers(model.equations()[0]) == pytest.approx([13, 0.6, -34, 80], rel=0.03)


def test_two_lags_are_not_taken_for_a_delay():
    rng = np.random.default_rng(0)
    inputs = np.column_stack([held_steps(rng, 1200, 60), held_steps(rng, 1200, 45)])
    systems = (([2], np.polymul([20, 1], [6, 1])), ([-1], np.polymul([10, 1], [3, 1])))
    clean = sum(
        lsim(s, u, np.arange(1200), interp=False)[1] for s, u in zip(systems, inputs.T, strict=True)
    )
    model = dynsrm.identify(5 + clean + 0.01 * rng.normal(size=1200), inputs, classes=PROCESS).model
    assert numbers(model.equations()[0]) == pytest.approx([5, 2, 20, 6, -1, 10, 3], rel=0.05)


def test_runs_from_rest_reveal_the_gain_of_an_input_that_never_changes():
    rng, inputs = np.random.default_rng(0), np.full((4, 300, 1), 50.0)
    states = 20 + 0.7 * lag(inputs[0], 60) + 0.05 * rng.normal(size=inputs.shape)
    model = dynsrm.identify(states, inputs, classes=PROCESS | {"from_rest": True}).model
    assert numbers(model.equations()[0]) == pytest.approx([20, 0.7, 60], rel=0.01)


def test_a_level_that_sums_its_input_gets_a_lag_as_slow_as_an_integrator():
    rng = np.random.default_rng(0)
    inputs = held_steps(rng, 600, 20)
    states = np.append(0, 0.05 * np.cumsum(inputs[:-1])) + 0.01 * rng.normal(size=600)
    _, gain, constant = numbers(
        dynsrm.identify(states, inputs, classes=PROCESS).model.equations()[0]
    )
    assert gain / constant == pytest.approx(0.05, rel=0.01)
    assert constant > 3000
