from functools import cache

import numpy as np
import pytest

import dynsrm
from dynsrm.report.console_text import console_text
from tests.examples import CLASSES, held_steps, lag

RNG = np.random.default_rng(0)
INPUTS = np.column_stack([held_steps(RNG, 700, 7), held_steps(RNG, 700, 5)])
CLEAN = lag(INPUTS[:, :1], 4, 20) - 0.5 * lag(INPUTS[:, 1:], 4)
STATES = CLEAN + 0.002 * RNG.normal(size=CLEAN.shape)
every_kind = pytest.mark.parametrize(
    "family", ["linear", "sparse", "linear_state_space", "process", "state_space"]
)


@cache
def result(family, **settings):
    classes = {"family": family, "dead_time": True} | CLASSES[family]
    return dynsrm.identify(STATES, INPUTS, classes=classes, dt=0.5, **settings)


@every_kind
def test_the_delay_is_found_stored_and_used(family, tmp_path):
    result(family).model.save(tmp_path / "model.nc")
    model = dynsrm.load(tmp_path / "model.nc")
    assert model.dead_times == {"u0": 20, "u1": 0}
    assert np.abs(model.simulate(STATES[100:200], INPUTS[100:]) - CLEAN[100:]).max() < 0.02


@every_kind
@pytest.mark.parametrize("known", [3, 21, 29, 30, 60])
def test_stepping_simulating_and_predicting_agree_from_any_number_of_rows(family, known):
    model, states, inputs = result(family).model, STATES[100:200], INPUTS[100:200]
    run, state = model.simulate(states[:known], inputs), model.initial_state(states[:known], inputs)
    assert run[known] == pytest.approx(model.predict(states, inputs)[known], abs=1e-9)
    for row, expected in zip(inputs[known:], run[known:], strict=True):
        assert model.output(state, row) == pytest.approx(expected, abs=1e-9)
        state = model.step(state, row)


@pytest.mark.parametrize("family", ["linear", "linear_state_space"])
def test_an_input_reaches_the_prediction_after_its_delay_only(family):
    model = result(family).model
    by_inputs = model.linearize(np.zeros(1), np.zeros(2))[1].reshape(-1, 2)
    assert not by_inputs[:20, 0].any()
    assert (by_inputs[20, 0], by_inputs[0, 1]) == pytest.approx([0.2212, -0.1106], abs=0.005)


def test_a_short_start_assumes_that_the_inputs_had_been_steady():
    model, earlier = result("linear").model, INPUTS[[100] * 30]
    padded = model.simulate(STATES[70:103], np.vstack([earlier, INPUTS[100:200]]))
    assert model.simulate(STATES[100:103], INPUTS[100:200]) == pytest.approx(padded[30:])


def test_the_warm_up_spans_the_delay_unless_it_is_given():
    assert result("linear").model.warmup > 20 + 2
    assert result("linear", warmup=5).model.warmup == 5


def test_the_console_and_the_equations_show_it():
    assert "u0 acts after a dead time of 20 rows (10)." in console_text(result("sparse"))
    assert "u0[t-20]" in result("sparse").model.equations()[0]


def test_a_listed_class_has_none_unless_it_asks():
    model = dynsrm.identify(STATES, INPUTS, classes={"family": "linear"}).model
    assert model.dead_times == {"u0": 0, "u1": 0}
