"""Models of every family and every wrapper, and their exported C as Python functions."""

import ctypes
import subprocess
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path

import fmpy
import numpy as np
import pytest
from fmpy.validation import validate_fmu

import dynsrm
from dynsrm.families import FAMILIES
from dynsrm.model.export.functions import start_rows
from tests.examples import CLASSES, driven
from tests.model.test_stored_models import FILES

STRICT = ["cc", "-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror"]


def fitted(settings, states=None, **keywords):
    usual, inputs = driven()
    states = usual if states is None else states(usual, inputs)
    return dynsrm.identify(states, inputs, classes=settings, **keywords).model


def with_gaps(states, _):
    return np.where(np.random.default_rng(0).random(states.shape) < 0.3, np.nan, states)


def with_dead_time():
    inputs = np.random.default_rng(0).normal(size=(400, 1))
    states = np.convolve(inputs[:, 0], np.append(np.zeros(5), 0.7 ** np.arange(30)))[:400]
    model = dynsrm.identify(states, inputs, classes={"family": "linear", "dead_time": True}).model
    assert any(model.delays)
    return model


def own_equations(*lines, **parameters):
    settings = {"equations": list(lines), "parameters": parameters, "attempts": 1}
    return lambda: fitted({"family": "equations"} | settings)


FIELD = {"family": "sparse", "form": "field"}
TIMES = list(np.random.default_rng(0).uniform(0.5, 1.5, (20, 12)).cumsum(axis=1))
MAKERS = {f"stored {path.stem}": lambda path=path: dynsrm.load(path) for path in FILES}
MAKERS |= {name: lambda f=name: fitted({"family": f} | CLASSES.get(f, {})) for name in FAMILIES}
MAKERS |= {
    "a hidden state": own_equations("dh/dt = u0 - a*tanh(h) - h", "dx0/dt = b*h - x0", a=1, b=1),
    "reads the time": own_equations("dx0/dt = a*u0 - x0 + 0.1*sin(t)", a=1),
    "dead time": with_dead_time,
    "uneven times": lambda: fitted(FIELD, time=TIMES),
    "missing readings": lambda: fitted(FIELD, with_gaps),
    "lifted angle": lambda: fitted({"family": "linear", "history": 2}, angles=0),
    "periodic angle": lambda: fitted(FIELD, angles=0),
}
every_case = pytest.mark.parametrize("name", MAKERS)


@cache
def case(name, steps=1000):
    """The model, a start, inputs that begin with it, and the rows that `simulate` adds."""
    model, rng = MAKERS[name](), np.random.default_rng(0)
    n, rows, region = len(model.signals.states), start_rows(model), model.region
    middle, ranges = (region.low + region.high) / 2, region.ranges
    start = middle[:n] + 0.02 * ranges[:n] * rng.normal(size=(rows, n))
    inputs = 0.2 * ranges[n:] * rng.uniform(-1, 1, (rows + steps, len(ranges) - n))
    inputs += middle[region.axes.shape[1] :]
    return model, start, inputs, model.simulate(start, inputs, steps)[rows:]


def run(step, output, state, inputs):
    rows = []
    for row in inputs:
        rows.append(np.array(output(state, row)).ravel())
        state = step(state, row)
    return np.array(rows)


def built(path, *options):
    """The shared library of a C file, under every warning."""
    binary = path.with_name("library.so")
    command = [*STRICT, *options, "-shared", "-fPIC", path, "-o", binary, "-lm"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return ctypes.CDLL(str(binary))


def wrapped(function, size):
    """A C function of arrays, whose last argument takes `size` results."""

    def call(*given):
        arrays = [*(np.array(values, float, order="C") for values in given), np.empty(size)]
        function(*(ctypes.c_void_p(array.ctypes.data) for array in arrays))
        return arrays[-1]

    return call


def renamed(model):
    """One state and two inputs, whose names mean something to C, XML or python-control."""
    inputs = ('a "b" \\ ??/', "p.1 <&> µ\u202e\x01\n%s /*\\")
    names = {"states": ("h */ #error",), "inputs": inputs, "units": {inputs[0]: '°C"<*/'}}
    timing = {"period": 100.0, "time_unit": "ms"}
    return replace(model, signals=model.signals.model_copy(update=names | timing))


def exported(model, folder, name="plant.fmu"):
    path = str(model.export(folder / name)[0])
    assert validate_fmu(path) == []
    return path


@contextmanager
def started(path, state, time=0.0):
    """An instance, and the value references of its inputs and of its outputs."""
    description = fmpy.read_model_description(path)
    inputs, outputs, parameters = (
        [v.valueReference for v in description.modelVariables if v.causality == causality]
        for causality in ("input", "output", "parameter")
    )
    fmu = fmpy.instantiate_fmu(fmpy.extract(path, Path(path).with_suffix("")), description)
    fmu.setupExperiment(startTime=time)
    fmu.setReal(parameters, state)
    fmu.enterInitializationMode()
    fmu.exitInitializationMode()
    yield fmu, inputs, outputs
    fmu.freeInstance()


def miss_of_fmu(name, folder):
    """The largest difference from `simulate`, as for the two that follow."""
    model, start, inputs, expected = case(name)
    path, rows = exported(model, folder), []
    period = float(fmpy.read_model_description(path).defaultExperiment.stepSize)
    with started(path, model.initial_state(start, inputs)) as (fmu, u, y):
        for row, values in enumerate(inputs[len(start) :]):
            fmu.setReal(u, values)
            rows.append(fmu.getReal(y))
            fmu.doStep(row * period, period)
    return np.abs(rows - expected).max()


def miss_of_c(name, folder):
    model, start, inputs, expected = case(name)
    plant, size = built(model.export(folder / "plant.c")[0], "-O2"), model.dynamics.size
    state = wrapped(plant.plant_start, size)(start, inputs[: len(start)])
    step, output = wrapped(plant.plant_step, size), wrapped(plant.plant_output, start.shape[1])
    return np.abs(run(step, output, state, inputs[len(start) :]) - expected).max()


def miss_of_casadi(name):
    model, start, inputs, expected = case(name)
    state = model.initial_state(start, inputs)
    return np.abs(run(*model.casadi(), state, inputs[len(start) :]) - expected).max()
