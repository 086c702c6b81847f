import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import dynsrm
from dynsrm.commands.simulate import simulate_file
from dynsrm.data.closed_loop import Excitation
from dynsrm.data.region import Region
from dynsrm.data.user_arrays import from_arrays
from dynsrm.errors import ExtrapolationWarning
from tests.examples import LINEAR, tank
from tests.plants import GAIN, closed_loop, trials

CONTROLLERS = {
    "proportional": lambda x: -0.8 * x[:, -1],
    "rounded": lambda x: np.round(0.3 - 0.8 * x[:, -1], 3),
    "delayed": lambda x: -0.5 * x[:, max(x.shape[1] - 2, 0)],
    "integrating": lambda x: -0.8 * x[:, -1] - 0.1 * x.sum(axis=1),
}
OPEN_LOOP = {
    "white": lambda rng: rng.normal(size=3000),
    "smooth": lambda rng: lfilter([0.01], np.poly([0.9] * 3), rng.normal(size=3000)),
    "stairs": lambda rng: np.repeat(rng.uniform(size=30), 100),
    "multisine": lambda rng: np.sin(np.outer(np.arange(3000), rng.uniform(0, 0.5, 20))).sum(axis=1),
    "square": lambda rng: np.arange(3000) // 40 % 2.0,
}


def excitation(states, inputs, feedthrough=False):
    return Excitation.of(from_arrays(states, inputs), feedthrough)


@pytest.mark.parametrize("name", CONTROLLERS)
def test_feedback_alone_determines_the_input(name):
    found = excitation(*closed_loop(np.random.default_rng(0), CONTROLLERS[name]))
    assert len(found.fed_back) == len(found.determined) == 1


def test_feedback_with_excitation_leaves_the_effect_known():
    rng = np.random.default_rng(0)
    found = excitation(*closed_loop(rng, lambda x: -0.8 * x[:, -1] + 0.05 * rng.normal()))
    assert found.fed_back
    assert not found.warnings()


@pytest.mark.parametrize("name", OPEN_LOOP)
@pytest.mark.parametrize("noise", [0, 0.02])
def test_open_loop_data_get_no_warning_and_no_narrower_region(name, noise):
    rng = np.random.default_rng(0)
    inputs = OPEN_LOOP[name](rng)[:, None]
    states = lfilter([0, 1], [1, -0.8], GAIN * inputs + noise * rng.normal(size=(3000, 1)), axis=0)
    assert not excitation(states, inputs).determined
    assert not (noise and excitation(states, inputs).fed_back)
    assert Region.of(from_arrays(states, inputs)).ties is None


def test_the_tutorials_trials_are_open_loop():
    assert excitation(*tank()) == Excitation()


def test_an_input_that_acts_within_its_row_is_no_feedback():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(500, 1))
    states = 2 * inputs + 0.01 * rng.normal(size=(500, 1))
    assert excitation(states, inputs, feedthrough=True) == Excitation()
    assert "feedthrough: true" in excitation(states, inputs).warnings()[0]


def test_inputs_that_move_together_or_not_at_all_have_no_known_effect():
    states, inputs = trials(np.random.default_rng(0), np.full(20, GAIN))
    found = excitation(states, np.concatenate([inputs, 2 * inputs, 0 * inputs + 3], axis=2))
    assert (len(found.determined), len(found.constant), found.fed_back) == (2, 1, ())


def test_an_unknown_effect_is_said_first_and_a_step_is_outside_the_region(tmp_path):
    rng = np.random.default_rng(0)
    result = dynsrm.identify(*closed_loop(rng, CONTROLLERS["proportional"]), classes=LINEAR)
    assert "cannot be told" in repr(result).splitlines()[0]
    result.save(tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert page.index("cannot be told") < page.index("The chosen model")

    model = dynsrm.load(tmp_path / "model.nc")
    assert model.covers([[0.0], [-0.125]], [[0.1], [0.1]]).tolist() == [False, True]
    assert model.covers([[0.0]]).all()
    with pytest.warns(ExtrapolationWarning, match="effect is unknown"):
        model.simulate([[0.0]], np.full((20, 1), 0.1))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        model.predict(*closed_loop(rng, CONTROLLERS["proportional"], rows=200))


@pytest.mark.parametrize("closed", [True, False])
def test_a_tube_under_feedback_is_for_replayed_inputs_wherever_it_is_shown(closed, tmp_path):
    rng = np.random.default_rng(0)
    controller = CONTROLLERS["proportional"] if closed else lambda x: rng.normal(size=len(x))
    states, inputs = closed_loop(rng, controller, count=100, rows=30, load=0.3)
    result = dynsrm.identify(states, inputs, classes=LINEAR)
    result.model.save(tmp_path / "model.nc")
    model = dynsrm.load(tmp_path / "model.nc")
    [tube] = [claim for claim in model.claims if claim.kind == "rollout_tube"]

    names = [*model.signals.states, *model.signals.inputs]
    frame = pd.DataFrame(np.hstack([states[0], inputs[0]]), columns=names)
    frame.to_csv(tmp_path / "run.csv", index=False)
    printed = " ".join(map(str, simulate_file(model, tmp_path / "run.csv", {})[1]))
    for text in (tube.statement, tube.heading, repr(result), printed):
        assert ("replayed inputs only" in text) == closed
