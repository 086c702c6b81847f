import subprocess
import sys
from dataclasses import replace
from functools import cache

import netCDF4
import numpy as np
import pandas as pd
import pytest

import dynsrm
from dynsrm.errors import DivergenceWarning, ExtrapolationWarning
from dynsrm.families import FAMILIES
from tests.examples import CLASSES, LINEAR, driven

STATES, INPUTS = driven()


@cache
def fitted(family):
    return dynsrm.identify(
        STATES, INPUTS, classes=[{"family": family} | CLASSES.get(family, {})]
    ).model


@pytest.mark.parametrize("family", FAMILIES)
def test_one_step_of_simulate_is_predict(family):
    model = fitted(family)
    stepped = model.simulate(STATES[:, :5], INPUTS[:, :5], steps=1)
    assert np.array_equal(stepped[:, :5], STATES[:, :5])
    assert stepped[:, 5] == pytest.approx(model.predict(STATES, INPUTS)[:, 5], abs=1e-9)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_prediction_uses_earlier_rows_only(family):
    model, later = fitted(family), (np.arange(12) >= 6)[:, None]
    before, after = model.predict(STATES, INPUTS), model.predict(STATES + later, INPUTS + later)
    assert np.isnan(before[:, : model.history]).all()
    assert before[:, :7] == pytest.approx(after[:, :7], abs=1e-9, nan_ok=True)
    assert np.nanstd(before - STATES) < (0.7 if family == "glm" else 0.4) * STATES.std()


def test_a_new_process_runs_saved_models_identically_without_torch_or_snakemake(tmp_path):
    np.savez(tmp_path / "data.npz", start=STATES[:, :3], inputs=INPUTS)
    for family in FAMILIES:
        fitted(family).save(tmp_path / f"{family}.nc")
    program = (
        "import sys; sys.modules['torch'] = sys.modules['snakemake'] = None\n"
        "import dynsrm, numpy as np\n"
        "data = np.load('data.npz')\n"
        "np.savez('runs.npz', **{f: dynsrm.load(f + '.nc').simulate(**data) for f in sys.argv[1:]})"
    )
    subprocess.run([sys.executable, "-c", program, *FAMILIES], cwd=tmp_path, check=True)
    for family, run in np.load(tmp_path / "runs.npz").items():
        assert np.array_equal(run, fitted(family).simulate(STATES[:, :3], INPUTS))


def test_a_newer_format_and_other_files_are_refused(tmp_path):
    fitted("linear").save(tmp_path / "model.nc")
    with netCDF4.Dataset(tmp_path / "model.nc", "a") as file:
        file.format_version += 1
    with pytest.raises(dynsrm.InputError, match="Upgrade dynsrm"):
        dynsrm.load(tmp_path / "model.nc")
    with pytest.raises(dynsrm.InputError, match="Give a model file"):
        dynsrm.load(__file__)


def test_a_truncated_file_is_refused(tmp_path):
    fitted("polynomial_kernel").save(tmp_path / "model.nc")
    (tmp_path / "cut.nc").write_bytes((tmp_path / "model.nc").read_bytes()[:-200])
    with pytest.raises(dynsrm.InputError, match="cut short"):
        dynsrm.load(tmp_path / "cut.nc")


def test_one_dimensional_integer_arrays_and_a_short_input():
    inputs = np.random.default_rng(0).integers(-5, 6, 99)
    states = np.append(0, np.cumsum(inputs))
    model = dynsrm.identify(states, inputs, classes=LINEAR).model
    assert model.predict(states, inputs)[1:] == pytest.approx(states[1:], abs=1e-6)
    assert model.simulate(states[:1], inputs, steps=99) == pytest.approx(states, abs=1e-5)


def test_trajectories_shorter_than_the_history_are_passed_over():
    states, inputs = [*STATES, STATES[0, :2] + 1], [*INPUTS, INPUTS[0, :2]]
    summary = dynsrm.identify(
        states, inputs, classes=[{"family": "linear", "history": [3, 20]}]
    ).summary
    assert summary["selected"].tolist() == [True, False]
    assert summary["status"][1].startswith("failed: no trajectory is longer")


# The search finds a vector field, on which a row's own inputs have had no time to act.
@pytest.mark.parametrize("family", [family for family in FAMILIES if family != "equations"])
def test_feedthrough_uses_the_input_of_the_same_row(family):
    settings = (
        {"family": family}
        | CLASSES.get(family, {})
        | ({"form": "map"} if family == "sparse" else {})
    )
    model = dynsrm.identify(
        STATES, np.roll(INPUTS, 1, axis=1), classes=[settings], feedthrough=True
    ).model
    errors = model.predict(STATES, np.roll(INPUTS, 1, axis=1)) - STATES
    assert np.nanstd(errors) < (0.7 if family == "glm" else 0.45) * STATES.std()


def test_leaving_the_training_region_and_diverging_are_reported():
    states = np.random.default_rng(0).normal(size=(30, 1, 1)) * 1.5 ** np.arange(5)[:, None]
    model = dynsrm.identify(states, classes=LINEAR).model
    assert model.covers([[1.0], [100.0]]).tolist() == [True, False]
    with pytest.warns(ExtrapolationWarning):
        model.simulate([[1.0]], steps=20)
    with pytest.warns(DivergenceWarning, match="step 17"):
        assert np.isinf(model.simulate([[1.0]], steps=2000)[-1])


@pytest.mark.parametrize("family", ["linear", "polynomial_kernel", "relu_net"])
@pytest.mark.parametrize("bound", [None, 9, 0.5])
def test_a_long_run_agrees_with_single_predictions(family, bound):
    inputs, model = 0.7 * np.random.default_rng(0).normal(size=(6000, 2)), fitted(family)
    model = replace(model, state_bound=bound)
    run = model.simulate(np.zeros((2, 1)), inputs)
    assert run[2:] == pytest.approx(model.predict(run, inputs)[2:], abs=1e-9)


def test_data_frames_are_matched_by_name(swings):
    frames = [pd.DataFrame(states, columns=list("abcd")) for states in swings]
    mixed = [frame[list("dcba")] if index % 2 else frame for index, frame in enumerate(frames)]
    plain, shuffled = (
        dynsrm.identify(f[:71], test_data=f[71:], classes=LINEAR) for f in (frames, mixed)
    )
    assert shuffled.summary["test_risk"][0] == plain.summary["test_risk"][0]
    predicted = plain.model.predict(frames[0].assign(note=1))
    assert np.array_equal(predicted, plain.model.predict(swings[0]), equal_nan=True)


def test_names_match_without_their_case_and_unit_and_never_in_part(swings):
    frames = [pd.DataFrame(states, columns=list("abcd")) for states in swings]
    model = dynsrm.identify(frames, classes=LINEAR).model
    retyped = frames[0][list("badc")].rename(columns={"a": "A", "b": "b [rad]"})
    assert np.array_equal(model.predict(retyped)[1:], model.predict(swings[0])[1:])
    assert np.array_equal(model.linearize(retyped.iloc[0])[0], model.linearize(swings[0, 0])[0])
    with pytest.raises(dynsrm.InputError, match="only in part"):
        model.predict(retyped.rename(columns={"c": "e"}))
    with pytest.raises(dynsrm.InputError, match="only in part"):
        model.predict(retyped.assign(spare=0))


def test_a_damaged_description_is_refused(tmp_path):
    fitted("linear").save(tmp_path / "model.nc")
    (tmp_path / "bad.nc").write_bytes((tmp_path / "model.nc").read_bytes().replace(b'{"', b"{ ", 1))
    with pytest.raises(dynsrm.InputError, match="damaged"):
        dynsrm.load(tmp_path / "bad.nc")


def test_a_class_that_averages_starts_its_free_run_from_the_running_mean():
    model, inputs = fitted("sparse"), INPUTS[0]

    def step(state, time):
        return model.step(state, inputs[time])

    state = STATES[0, 0]
    for time in (1, 2):
        state = (time * step(state, time - 1) + STATES[0, time]) / (time + 1)
    for time in range(2, 11):
        state = step(state, time)
    assert model.simulate(STATES[0, :3], inputs)[-1] == pytest.approx(state)
    assert model.simulate(STATES[0, :1], inputs)[1] == pytest.approx(step(STATES[0, 0], 0))
