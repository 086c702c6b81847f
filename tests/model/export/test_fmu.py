import re
import subprocess
import zipfile
from dataclasses import replace
from pathlib import Path

import fmpy
import numpy as np
import pytest
from fmpy.fmi1 import FMICallException

from tests.model.export.cases import case, every_case, exported, miss_of_fmu, renamed, started


@every_case
def test_a_run_of_the_fmu_is_simulate(name, tmp_path):
    assert miss_of_fmu(name, tmp_path) < 1e-9


@pytest.mark.parametrize("periods", [1, 0.25, 0.7, 3, 2.5])
def test_any_communication_step_samples_the_inputs_and_holds_the_outputs(periods, tmp_path):
    model, start, inputs, _ = case("linear")
    model = renamed(model)
    path, state = exported(model, tmp_path, "2 tanks.fmu"), model.initial_state(start, inputs)
    names = [variable.name for variable in fmpy.read_model_description(path).modelVariables]
    times, interval = 5 + 0.1 * periods * np.arange(41), 0.1 * periods
    table = np.rec.fromarrays(
        [times, *inputs[:41].T], dtype=[(n, float) for n in ["time", *names[:2]]]
    )
    result = fmpy.simulate_fmu(
        path,
        start_time=5,
        stop_time=times[-1],
        output_interval=interval,
        input=table,
        start_values=dict(zip(names[3:], state, strict=True)),
    )
    rows = np.floor(periods * np.arange(41) + 1e-9).astype(int)
    sampled = inputs[np.floor(np.arange(rows[-1] + 1) / periods + 1e-9).astype(int)]
    expected = model.simulate(start, np.vstack([inputs[: len(start)], sampled]))[len(start) :]
    assert result[model.signals.states[0]] == pytest.approx(expected[rows, 0], abs=1e-9)


def test_left_alone_the_fmu_rests_at_a_steady_state(tmp_path):
    path = exported(model := case("linear")[0], tmp_path)
    inputs = [float(v.start) for v in fmpy.read_model_description(path).modelVariables[:2]]
    assert fmpy.simulate_fmu(path)["x0"] == pytest.approx(
        np.full(101, model.steady_state(inputs)[0])
    )


def test_a_saved_state_rolls_back_and_a_run_that_is_lost_is_an_error(tmp_path):
    model, start, inputs, expected = case("linear")
    with started(exported(model, tmp_path), model.initial_state(start, inputs)) as (fmu, u, y):
        saved = fmu.getFMUstate()
        fmu.setReal(u, [np.nan, 0])
        with pytest.raises(FMICallException):
            fmu.doStep(0, 3)
        fmu.setFMUstate(saved)
        fmu.setReal(u, inputs[len(start)])
        fmu.doStep(0, 1)
        assert fmu.getReal(y) == pytest.approx(expected[1])
        fmu.freeFMUstate(saved)


@pytest.mark.parametrize("compiler", ["", "false", '"cc'])
def test_without_a_working_compiler_the_sources_are_whole(compiler, tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.warns(UserWarning, match="sources but no binary"):
        patch.setenv("CC", compiler)
        if not compiler:
            patch.setenv("PATH", str(tmp_path))
        path = exported(case("stored sparse-no-inputs")[0], tmp_path)
    assert not any(name.startswith("binaries") for name in zipfile.ZipFile(path).namelist())
    fmpy.extract(path, tmp_path / "fmu")
    headers, sources = Path(fmpy.__file__).with_name("c-code"), tmp_path / "fmu" / "sources"
    options = ["-std=c99", "-Wall", "-Werror", "-pedantic", f"-I{headers}", "-c"]
    subprocess.run(["cc", *options, "fmu.c", "model.c"], cwd=sources, check=True)
    wanted = set(re.findall(r"TYPE\s+(fmi2\w+);", (headers / "fmi2Functions.h").read_text()))
    missing = wanted - set(subprocess.check_output(["nm", sources / "fmu.o"], text=True).split())
    assert len(wanted - missing) == 34  # The standard's common functions, and co-simulation's.


def test_names_that_a_tool_or_the_first_state_has_taken_stay_apart(tmp_path):
    model = case("linear")[0]
    signals = model.signals.model_copy(update={"inputs": ("time", "z0[0]")})
    description = fmpy.read_model_description(exported(replace(model, signals=signals), tmp_path))
    assert [v.name for v in description.modelVariables][:4] == ["time_", "z0[0]", "x0", "z0[0]_"]
