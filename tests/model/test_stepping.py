import pickle
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pandas as pd
import pytest

import dynsrm
from dynsrm.families import FAMILIES
from tests.examples import CLASSES, LINEAR, derivatives, driven
from tests.model.test_stored_models import FILES

STATES, INPUTS = driven()
every_model = pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)


def stored(path):
    """The model, and the start and the inputs of its last stored run."""
    model, arrays = dynsrm.load(path), np.load(path.with_suffix(".npz"))
    start = arrays["start"].reshape(-1, *arrays["start"].shape[-2:])[-1]
    inputs = arrays.get("inputs", np.empty((30, 0)))
    return model, start, inputs.reshape(-1, *inputs.shape[-2:])[-1] if inputs.size else inputs


def step_for(path):
    """Short enough to miss a network's or a median's kinks, or long beside a kernel's rounding."""
    return 3e-3 if "kernel" in path.stem else 1e-5


def loop(model, start, inputs):
    state, rows = model.initial_state(start, inputs), list(start)
    for row in inputs[len(start) :]:
        rows.append(model.output(state, row))
        state = model.step(state, row)
    return np.array(rows)


@every_model
def test_a_loop_over_output_and_step_is_simulate(path):
    model, start, inputs = stored(path)
    assert loop(model, start, inputs) == pytest.approx(model.simulate(start, inputs), abs=1e-12)


@pytest.mark.parametrize("feedthrough", [False, True])
@pytest.mark.parametrize("family", FAMILIES)
def test_each_output_follows_from_the_rows_before_it_as_in_predict(family, feedthrough):
    settings = {"family": family} | CLASSES.get(family, {})
    settings |= {"form": "map"} if feedthrough and family == "sparse" else {}
    model = dynsrm.identify(STATES, INPUTS, classes=settings, feedthrough=feedthrough).model
    states = model.initial_state(STATES[:, :5], INPUTS)
    expected = model.predict(STATES, INPUTS)[:, 5]
    assert model.output(states, INPUTS[:, 5]) == pytest.approx(expected, abs=1e-9)
    assert loop(model, STATES[0, :5], INPUTS[0]) == pytest.approx(
        model.simulate(STATES[0, :5], INPUTS[0]), abs=1e-12
    )
    # Equations use this row's input only where a line says so.
    direct = feedthrough and family != "equations"
    assert model.state_space(states[0], INPUTS[0, 5])[3].any() == direct


@every_model
def test_the_jacobians_equal_high_order_differences(path):
    model, start, inputs = stored(path)
    state, row = model.initial_state(start, inputs), inputs[len(start)]

    def both(point):
        given = np.split(point, [len(state)])
        return np.append(model.step(*given), model.output(*given))

    a, b, c, d = model.state_space(state, row)
    expected = derivatives(both, np.append(state, row), step_for(path))
    assert np.block([[a, b], [c, d]]) == pytest.approx(expected, abs=1e-7)


@every_model
def test_linearize_differentiates_predict_in_the_measured_rows(path):
    model, start, inputs = stored(path)
    n, m = start.shape[1], inputs.shape[1]
    lags = model.linearize(start[-1], inputs[0] if m else None)[0].shape[1] // n
    past, controls = start[-lags:], inputs[: lags + model.feedthrough]

    def predict(point):
        measured, given = np.split(point, [lags * n])
        given = given.reshape(len(controls), m)[::-1]
        return model.simulate(measured.reshape(lags, n)[::-1], given, steps=1)[-1]

    point = np.append(past[::-1], controls[::-1])
    expected = derivatives(predict, point, step_for(path))
    assert np.hstack(model.linearize(past, controls)) == pytest.approx(expected, abs=1e-7)


def test_the_state_of_a_linear_system_is_its_signals_and_its_matrices_are_its_own():
    a, b = np.array([[0.9, 20], [-0.005, 0.7]]), np.array([[3.0], [0.1]])
    inputs, states = np.random.default_rng(0).normal(size=(200, 1)), np.zeros((200, 2))
    for t in range(199):
        states[t + 1] = a @ states[t] + b @ inputs[t] + [5, 0]
    model = dynsrm.identify(states, inputs, classes=LINEAR, loss="squared").model
    assert model.initial_state(states[:7], inputs[:7]) == pytest.approx(states[7])
    assert model.step(states[7], float(inputs[7, 0])) == pytest.approx(states[8])
    matrices = model.state_space(list(states[7]), inputs[7])
    for found, expected in zip(matrices, (a, b, np.eye(2), np.zeros((2, 1))), strict=True):
        assert found == pytest.approx(expected, abs=1e-8)


def test_named_inputs_are_matched_and_wrong_sizes_are_explained():
    model, state = dynsrm.identify(STATES, INPUTS, classes=LINEAR).model, np.ones(1)
    assert model.step(state, pd.Series({"u1": 2, "u0": 1})) == model.step(state, [1, 2])
    with pytest.raises(dynsrm.InputError, match=r"inputs \(u0, u1\)"):
        model.step(state)
    with pytest.raises(dynsrm.InputError, match="initial_state"):
        model.step(np.ones(2), np.ones(1))
    with pytest.raises(dynsrm.InputError, match="3 rows of `inputs`"):
        model.initial_state(STATES[0, :3], INPUTS[0, :2])


def test_nothing_is_imported_or_compiled_once_a_loop_has_its_first_state():
    program = """
import sys, warnings, numpy as np, dynsrm
warnings.simplefilter("ignore")
for path in sys.argv[1:]:
    model, start = dynsrm.load(path), np.zeros((3, 1))
    state = model.initial_state(start, np.zeros((3, 2)))
    from dynsrm.compute import interpreter
    loops = (interpreter.evaluate, interpreter.differentiate, interpreter.recur)
    before = set(sys.modules), [list(loop.compiled.signatures) for loop in loops]
    frozen = np.broadcast_to(np.float32(0), 2)
    for row in ([0, 1], np.ones(2, int), np.ones(4)[::2], frozen) * 50:
        model.output(state, row), model.state_space(state, row)
        state = model.step(state, row)
        model.simulate(start, [row] * 9)
    assert before == (set(sys.modules), [loop.compiled.signatures for loop in loops])
"""
    paths = [path for path in FILES if path.stem in ("sparse", "state_space")]
    subprocess.run([sys.executable, "-c", program, *paths], check=True)


def test_used_models_can_be_pickled_and_sent_to_a_pool():
    cases = [stored(path) for path in FILES]
    runs = [loop(*case) for case in cases]
    for (model, start, inputs), run in zip(cases, runs, strict=True):
        assert np.array_equal(loop(pickle.loads(pickle.dumps(model)), start, inputs), run)
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        remote = [pool.submit(model.simulate, *given) for model, *given in cases]
        for future, run in zip(remote, runs, strict=True):
            assert future.result() == pytest.approx(run, abs=1e-12)
