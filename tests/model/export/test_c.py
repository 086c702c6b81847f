import ctypes
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest

import dynsrm
from dynsrm.compute.listing import Listing
from dynsrm.compute.programs import Program
from dynsrm.compute.symbols import OPERATIONS
from dynsrm.model.export.c_statements import Body, Tables
from tests.model.export.cases import STRICT, built, case, every_case, miss_of_c, renamed, wrapped


def library(model, folder):
    return built(model.export(folder / "plant.c")[0])


@every_case
def test_a_free_run_in_c_is_simulate(name, tmp_path):
    assert miss_of_c(name, tmp_path) < 1e-9


@pytest.mark.parametrize("name", ["linear", "stored linear-lags-feedthrough", "dead time"])
def test_correcting_with_each_measurement_is_predict(name, tmp_path):
    model, start, inputs, rows = case(name)
    states = np.vstack([start, np.random.default_rng(0).permutation(rows[:20])])
    plant, size = library(model, tmp_path), model.dynamics.size
    correct, output = wrapped(plant.plant_correct, size), wrapped(plant.plant_output, rows.shape[1])
    state, expected = (
        model.initial_state(start, inputs),
        model.predict(states, inputs[: len(states)]),
    )
    for time in range(len(start), len(states)):
        assert output(state, inputs[time]) == pytest.approx(expected[time], abs=1e-12)
        state = correct(state, inputs[time], states[time])


def test_hidden_states_are_corrected_by_start_as_in_live(tmp_path):
    model, start, inputs, rows = case("stored state_space-cubic")
    plant, live, window = library(model, tmp_path), model.live(), slice(30 - len(start), 30)
    for time in range(window.start, window.stop):
        live.update(rows[time], inputs[time])
    state = wrapped(plant.plant_start, len(live.state))(rows[window], inputs[window])
    assert state == pytest.approx(live.state, abs=1e-9)
    assert not hasattr(plant, "plant_correct")


def test_a_model_in_continuous_time_takes_steps_of_any_length(tmp_path):
    model, start, inputs, _ = case("uneven times")
    step_by = wrapped(library(model, tmp_path).plant_step_by, 1)
    for dt in (0, 0.3, 7.5):
        expected = model.step(start[0], inputs[0], dt)
        assert step_by(start[0], inputs[0], [dt]) == pytest.approx(expected, abs=1e-12)


def test_a_program_reads_the_names_and_the_tube_through_the_header(tmp_path):
    model = renamed(case("linear")[0])
    model.export(tmp_path / "3 réservoirs-b.c")
    (tmp_path / "main.c").write_text(
        """#include <stdio.h>
#include "3 réservoirs-b.h"
#define OUR(name) model_3_reservoirs_b_##name
int main(void) {
    printf("%s|%s|%s|%s|%s|", OUR(output_names)[0], OUR(input_names)[0], OUR(input_names)[1],
           OUR(input_units)[0], MODEL_3_RESERVOIRS_B_TIME_UNIT);
    printf("%g|%.17g|%s", MODEL_3_RESERVOIRS_B_PERIOD,
           OUR(tube)[MODEL_3_RESERVOIRS_B_TUBE_STEPS - 1], OUR(tube_promise));
    return OUR(input_names)[MODEL_3_RESERVOIRS_B_INPUTS] != 0;
}
""",
        encoding="utf-8",
    )
    subprocess.run([*STRICT, *tmp_path.glob("*.c"), "-lm"], cwd=tmp_path, check=True)
    *texts, period, width, promise = subprocess.check_output(tmp_path / "a.out").decode().split("|")
    signals = model.signals
    assert texts == [*signals.states, *signals.inputs, signals.unit(signals.inputs[0]), "ms"]
    assert (float(period), float(width)) == (100, model.tube()[-1, 0])
    [tube] = (claim for claim in model.certificates if claim["kind"] == "rollout_tube")
    assert tube["statement"] in promise
    assert "new controller" in promise


@pytest.mark.skipif(not shutil.which("c++"), reason="needs a C++ compiler")
def test_the_source_also_links_when_it_is_compiled_as_cpp(tmp_path):
    model, start, inputs, _ = case("linear")
    model.export(tmp_path / "plant.c")
    (tmp_path / "main.cpp").write_text(
        """#include <stdio.h>
#include "plant.h"
int main() {
    double z[PLANT_STATE_SIZE] = {}, u[PLANT_INPUTS] = {};
    plant_step(z, u, z);
    printf("%s %.17g %.17g", plant_output_names[0], plant_tube[0], z[0]);
}"""
    )
    command = ["c++", "-Wall", "-Werror", "-x", "c++", "main.cpp", "plant.c"]
    subprocess.run(command, cwd=tmp_path, check=True)
    name, *numbers = subprocess.check_output(tmp_path / "a.out", text=True).split()
    stepped = model.step(0 * model.initial_state(start, inputs), 0 * inputs[0])
    assert name == model.signals.states[0]
    assert [*map(float, numbers)] == pytest.approx([model.tube()[0, 0], stepped[0]])


def test_widths_without_their_terms_are_called_a_guide(tmp_path):
    plant = library(replace(case("linear")[0], claims=()), tmp_path)
    assert b"as a guide" in ctypes.string_at(plant.plant_tube_promise)


def test_the_c_needs_only_the_maths_library_and_may_step_in_place(tmp_path):
    model, start, inputs, _ = case("stored adaptive_kernel-midpoint")
    plant, state = library(model, tmp_path), model.initial_state(start, inputs)
    expected, pointer = model.step(state, inputs[0]), ctypes.c_void_p(state.ctypes.data)
    plant.plant_step(pointer, ctypes.c_void_p(inputs.ctypes.data), pointer)
    assert state == pytest.approx(expected, abs=1e-12)
    subprocess.run([*STRICT, "-fno-stack-protector", "-c", "plant.c"], cwd=tmp_path, check=True)
    needed = subprocess.check_output(["nm", "-u", "plant.o"], cwd=tmp_path, text=True).split()[1::2]
    assert "exp" in needed
    assert set(needed) <= {"exp", "sqrt", "fabs", "_GLOBAL_OFFSET_TABLE_"}


def test_a_larger_kernel_adds_numbers_and_no_code(tmp_path):
    states = np.random.default_rng(0).normal(size=(200, 3, 2))
    codes = []
    for centres in (30, 120):
        settings = {"family": "gaussian_kernel", "centres": centres}
        source = dynsrm.identify(states, classes=settings).model.export(tmp_path / "plant.c")[0]
        codes.append(source.read_text().count(";"))
    assert codes[0] == codes[1]


@pytest.mark.parametrize("operation", OPERATIONS, ids=lambda operation: operation.__name__)
def test_each_traced_operation_is_numpys_also_on_nan_and_infinity(operation, tmp_path):
    values, count = [-1.5, 0, 0.7, np.inf, np.nan], getattr(operation, "nin", 3)
    operands = [grid.ravel() for grid in np.meshgrid(*[values] * count)]
    size, names = len(operands[0]), "abc"[:count]
    body = Body(Listing.of(Program(operation, *[size] * count)), names, "y", Tables())
    parameters = "".join(f"const double *{name}, " for name in names)
    (tmp_path / "f.c").write_text(
        f"#include <math.h>\nvoid f({parameters}double *y) {{\ndouble m[{body.size}];\n"
        + "\n".join([*body.lines, "}\n"])
    )
    with np.errstate(all="ignore"):
        expected = operation(*operands).astype(float)
    assert wrapped(built(tmp_path / "f.c").f, size)(*operands) == pytest.approx(
        expected, nan_ok=True
    )
