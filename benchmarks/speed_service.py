"""What a finished model is put through: checks, certificates, a running plant, and exports."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measure import cpu_command, cpu_timed
from speed_tables import DYNSRM, allocated, row, system

import dynsrm

ROWS = (1000, 100_000, 1_000_000)
CENTRES = (20, 200, 2000)


def _plant() -> tuple[dynsrm.Model, np.ndarray, np.ndarray]:
    """A model of two states, and new rows of its plant."""
    (x,), (u,) = system(5000 + ROWS[-1], 2, None)
    model = dynsrm.identify(x[:5000], u[:5000], classes={"family": "sparse", "degree": 3}).model
    return model, x[5000:], u[5000:]


def _in_python(name: str, call, model, x, u, sizes=ROWS) -> None:
    """`call` takes rows of states and inputs. A first call loads what it needs."""
    call(x[: sizes[0]], u[: sizes[0]])
    cells = [allocated(lambda: call(x[:size], u[:size]))[1:] for size in sizes]
    floor = cpu_timed(lambda: model.simulate(x[:1], u[: sizes[-1]]), 3)[1]
    row(f"{name}, {sizes}", cells, "one free run", floor)


def check() -> None:
    model, x, u = _plant()
    cells = []
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder, "model.nc"))
        for size in ROWS:
            table = pd.DataFrame(np.hstack([x, u])[:size], columns=["x0", "x1", "u0"])
            table.round(6).to_csv(Path(folder, "new.csv"), index=False)
            cells.append(cpu_command([DYNSRM, "check", "model.nc", "new.csv"], folder))
        reading = [sys.executable, "-c", "import pandas; pandas.read_csv('new.csv')"]
        row(f"check, command, {ROWS}", cells, "reading the file", cpu_command(reading, folder)[0])
    _in_python("check, Python", model.check, model, x, u)


def certify() -> None:
    model, x, u = _plant()
    weights = np.linalg.lstsq(np.hstack([x, u])[:1000], x[1:1001])[0]
    for name, given in (("a model", model), ("a function", lambda *xu: np.hstack(xu) @ weights)):
        _in_python(f"certify {name}", lambda *data: dynsrm.certify(given, *data), model, x, u)


def live() -> None:
    model, x, u = _plant()

    def follow(states: np.ndarray, inputs: np.ndarray) -> None:
        watcher = model.live()
        for state, command in zip(states, inputs, strict=True):
            watcher.update(state, command)

    _in_python("live.update", follow, model, x, u, (1000, 10_000, 100_000))


def export() -> None:
    """Of a kernel model, which grows with its centres. The floor loads it."""
    data, cells = system(3000, 5, 11), {}
    with tempfile.TemporaryDirectory() as folder:
        for centres in CENTRES:
            kernel = {"family": "gaussian_kernel", "centres": centres}
            model = dynsrm.identify(*data, classes=kernel, loss="squared").model
            model.save(Path(folder, "model.nc"))
            calls = {"CasADi": model.casadi}
            for ending in (".c", ".fmu"):
                path = Path(folder, f"plant{ending}")
                calls[ending] = lambda path=path: model.export(path)
                cost = cpu_command([DYNSRM, "export", "model.nc", "-o", path], folder)
                cells.setdefault(f"{ending}, command", []).append(cost)
            for name, call in calls.items():
                cells.setdefault(f"{name}, Python", []).append(allocated(call, 2)[1:])
        loading = [sys.executable, "-c", "import dynsrm; dynsrm.load('model.nc')"]
        floor = cpu_command(loading, folder)[0]
    for name, costs in cells.items():
        row(f"export {name}, {CENTRES} centres", costs, "a process that loads it", floor)
