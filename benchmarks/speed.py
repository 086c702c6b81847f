"""Time and peak memory of every part, each beside a peer or a floor from the same run.

Usage: python benchmarks/speed.py [families] [interfaces] [readers] [claims] [report] [peers] [steps] [orbits] [start] [overhead]
"""

import subprocess
import sys
import tempfile
import threading
import timeit
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import xarray as xr
import yaml
from measure import ROOT, SNAKEMAKE, command, timed
from scipy.io import loadmat, savemat

import dynsrm
from dynsrm.assessment.certificate import calibration_of
from dynsrm.certification.conditions import ClaimSettings
from dynsrm.certification.loss_claims import loss_claims
from dynsrm.certification.tube import rollout_tube
from dynsrm.config.fit_settings import Training
from dynsrm.data.origin import Origin
from dynsrm.data.user_arrays import from_arrays
from dynsrm.families import parse_class
from dynsrm.families.base import Evidence
from dynsrm.learn.training import Task, train_class
from dynsrm.learn.uniform_claim import uniform_claim
from dynsrm.sources.registry import parse_source

warnings.simplefilter("ignore")
SIZES = (1000, 10_000, 100_000)
DYNSRM = Path(sys.executable).with_name("dynsrm")
CLASSES = {
    "linear": {},
    "glm": {"link": "leaky_relu"},
    "gaussian_kernel": {"gamma": 0.02, "centres": 300},
    "polynomial_kernel": {"centres": 300},
    "relu_net": {"width": 16},
    "sparse": {"degree": 2},
    "adaptive_kernel": {},
    "state_space": {"order": 2, "width": 4, "restarts": 1, "iterations": 30},
}
# The number of states, and the rows of a trajectory; None is one trajectory.
SHAPES = {"1 state": (1, None), "50 states": (50, 101), "2-step trajectories": (3, 3)}
# The default hierarchy leaves these out for the shape.
UNSUITED = {
    "50 states": ("adaptive_kernel", "state_space"),
    "2-step trajectories": ("state_space",),
}


def system(transitions: int, states: int, rows: int | None) -> tuple[np.ndarray, np.ndarray]:
    """x⁺ = tanh(Ax + Bu) + noise, on which nothing was tuned."""
    rng, rows = np.random.default_rng(0), rows or transitions + 1
    a, b = (
        0.7 * np.linalg.qr(rng.normal(size=(states, states)))[0],
        rng.normal(size=(1, states)) / 2,
    )
    u = rng.normal(size=(transitions // (rows - 1), rows, 1))
    x = 0.01 * rng.normal(size=(*u.shape[:2], states))
    x[:, 0] *= 50
    for time in range(1, rows):
        x[:, time] += np.tanh(x[:, time - 1] @ a + u[:, time - 1] @ b)
    return x, u


def measured(call) -> tuple:
    """The result, the seconds, and the megabytes that the call added at its peak."""
    process, done = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(0.01):
            sizes.append(process.memory_info().rss)

    threading.Thread(target=watch).start()
    try:
        return *timed(call), (max(sizes) - sizes[0]) / 2**20
    finally:
        done.set()


def quickest(call) -> tuple[float, float]:
    """The least seconds and the most megabytes of three calls."""
    seconds, megabytes = zip(*(measured(call)[1:] for _ in range(3)), strict=True)
    return min(seconds), max(megabytes)


def allocated(call, repeats: int = 1) -> tuple:
    """The result, the least seconds, and the megabytes that the call allocates at its peak.

    The process's size would hide the reuse of freed memory, so a further call is traced.
    """
    result, seconds = timed(call, repeats)
    tracemalloc.start()
    try:
        call()
        return result, seconds, tracemalloc.get_traced_memory()[1] / 2**20
    finally:
        tracemalloc.stop()


def row(name: str, cells: list[tuple[float, float]], floor: str, floor_seconds: float) -> None:
    """One cell for each size. The floor is for the last."""
    growth = f"; grows {cells[-1][0] / cells[-2][0]:.1f}×" if len(cells) > 1 else ""
    if len(cells) > 1 and cells[-2][1] > 0:
        growth += f" in time, {cells[-1][1] / cells[-2][1]:.1f}× in memory"
    times = " / ".join(f"{seconds:.3g}" for seconds, _ in cells)
    print(
        f"{name:58} {times} s, {cells[-1][1]:.0f} MB{growth}; {cells[-1][0] / floor_seconds:.3g}× {floor}",
        flush=True,
    )


def families() -> None:
    for shape, (states, rows) in SHAPES.items():
        data = [system(size, states, rows) for size in SIZES]
        x, u = data[-1]
        design = np.concatenate([x, u], axis=2)[:, :-1].reshape(-1, states + 1)
        targets = x[:, 1:].reshape(-1, states)
        tenth, floor = (
            timed(lambda: np.linalg.lstsq(design[:k], targets[:k]), 5)[1] for k in SIZES[1:]
        )
        print(f"{shape}: least squares itself grows {floor / tenth:.1f}×")
        for family in (name for name in CLASSES if name not in UNSUITED.get(shape, ())):
            task = Task(
                model_class=parse_class({"family": family} | CLASSES[family]),
                training=Training(horizon=1),
                validated=False,
            )
            # Libraries and compiled loops are loaded once, outside the timings.
            train_class(task, from_arrays(*system(300, states, rows))).model.simulate(x[:, :1], u)
            cells = {"fit": [], "predict": [], "free run": []}
            for xs, us in data:
                fit, *cost = allocated(lambda: train_class(task, from_arrays(xs, us)))
                cells["fit"].append(cost)
                cells["predict"].append(allocated(lambda: fit.model.predict(xs, us), 3)[1:])
                cells["free run"].append(
                    allocated(lambda: fit.model.simulate(xs[:, :1], us), 3)[1:]
                )
            for step, costs in cells.items():
                row(f"{shape}, {family}, {step}", costs, "one least squares", floor)


def interfaces() -> None:
    """From a file to a report. The floor is a process that reads it and fits least squares."""
    settings = {"classes": [{"family": "linear"}, {"family": "sparse"}]}
    python = f"import dynsrm, numpy as np; dynsrm.identify(*np.split(np.load('d.npy'), [-1], axis=2), **{settings}).save('out')"
    floor = "import numpy as np, pandas, matplotlib.figure; d = np.load('d.npy'); d = d.reshape(-1, d.shape[2]); np.linalg.lstsq(d[:-1], d[1:])"
    ways = {
        "workflow": [*SNAKEMAKE, "--configfile", "../my.yaml"],
        "command": [DYNSRM, "run", "../my.yaml"],
        "Python": [sys.executable, "-c", python.replace("d.npy", "../d.npy")],
    }
    for shape, sizes in (
        ("1 state", (1000, 100_000, 1_000_000)),
        ("2-step trajectories", (1000, 20_000, 200_000)),
    ):
        states, cells = SHAPES[shape][0], {way: [] for way in ways}
        for size in sizes:
            with tempfile.TemporaryDirectory() as folder:
                np.save(Path(folder, "d.npy"), np.concatenate(system(size, *SHAPES[shape]), axis=2))
                data = {"file": "d.npy", "inputs": [states], "time_axis": 1}
                Path(folder, "my.yaml").write_text(
                    yaml.safe_dump({"experiments": {"a": {"data": data} | settings}})
                )
                for way, arguments in ways.items():
                    Path(folder, way).mkdir()
                    cells[way].append(command(arguments, Path(folder, way)))
                least = command([sys.executable, "-c", floor], folder)[0]
        for way, costs in cells.items():
            row(f"{shape}, {way}, {sizes}", costs, "a bare fit", least)


def readers() -> None:
    def arrays(table):
        return {name: table[name].to_numpy() for name in table}

    formats = {
        "csv": (lambda t, p: t.to_csv(p, index=False), pd.read_csv),
        "mat": (lambda t, p: savemat(p, arrays(t)), loadmat),
        "npz": (lambda t, p: np.savez(p, **arrays(t)), lambda p: dict(np.load(p))),
        "nc": (lambda t, p: t.to_xarray().to_netcdf(p), xr.load_dataset),
        "xlsx": (
            lambda t, p: t.to_excel(p, index=False),
            lambda p: pd.read_excel(p, engine="calamine"),
        ),
    }
    with tempfile.TemporaryDirectory() as folder:
        for suffix, (write, plain) in formats.items():
            path, cells = Path(folder, f"d.{suffix}"), []
            sizes = (500, 5000, 50_000) if suffix == "xlsx" else (10_000, 100_000, 1_000_000)
            for size in sizes:
                values = np.random.default_rng(0).normal(size=(size, 3)).round(6)
                write(
                    pd.DataFrame(values, columns=["a", "b", "u"]).assign(t=np.arange(size) / 100),
                    path,
                )
                source = parse_source(
                    {"file": str(path), "states": ["a", "b"], "inputs": "u", "time": "t"}
                )
                cells.append(quickest(lambda: source.load(0, "")))
            row(
                f"reading {suffix}, {sizes}",
                cells,
                "the library's own call",
                timed(lambda: plain(path), 3)[1],
            )


def claims() -> None:
    cells = {}
    for size in SIZES:
        settings = {"classes": [{"family": "glm", "link": "identity"}], "state_bound": 10}
        many, one = (dynsrm.identify(*system(size, 3, rows), **settings) for rows in (6, None))
        origin, calibration = Origin(), calibration_of(many.learned, many.train)
        vouched = Evidence(one.train, origin, 0.95, True, one.study.classes, [one.model])
        terms = ClaimSettings(
            confidence=0.95, loss="euclidean", horizon=5, seed=0, why_unbounded=None
        )
        with tempfile.TemporaryDirectory() as folder:
            calls = {
                "uniform": lambda: uniform_claim(many.learned, many.train, many.study, origin),
                "mean_risk, capped_risk, trajectory_error": lambda: loss_claims(
                    many.model, calibration.validation, many.test, terms
                ),
                "rollout_tube": lambda: rollout_tube(many.model, calibration, many.test, terms),
                "sequential_risk": lambda: loss_claims(
                    one.model, one.learned.validated.outcome.validation, one.test, terms
                ),
                "tests of assume_glm": lambda: one.model.model_class.system_claims(
                    one.model, vouched
                ),
                "figures and report": lambda: many.save(folder),
            }
            for name, call in calls.items():
                cells.setdefault(name, []).append(quickest(call))
    x, u = system(SIZES[-1], 3, 6)
    floor = timed(lambda: many.model.predict(x, u), 3)[1]
    for name, costs in cells.items():
        row(name, costs, "one prediction of all the data", floor)


def report() -> None:
    """In a process of its own, so that the first report pays for loading matplotlib."""
    subprocess.run([sys.executable, ROOT / "benchmarks" / "speed_report.py"], check=True)


def peers() -> None:
    import pysindy
    from sklearn.kernel_ridge import KernelRidge
    from sysidentpy.basis_function import Polynomial
    from sysidentpy.model_structure_selection import FROLS

    u, y = np.random.default_rng(0).uniform(-1, 1, (20_000, 1)), np.zeros((20_000, 1))
    for t in range(1, len(y)):
        y[t] = 0.6 * y[t - 1] - 0.2 * y[t - 1] ** 2 + 0.4 * u[t - 1] + 0.1 * u[t - 1] * y[t - 1]
    ours = {}
    for family in ("sparse", "polynomial_kernel"):
        model = dynsrm.identify(y, u, classes=[{"family": family, "degree": 2}]).model
        ours[family] = timed(lambda: model.simulate(y[:1], u), 3)
    frols = FROLS(
        ylag=1, xlag=1, order_selection=False, n_terms=4, basis_function=Polynomial(2)
    ).fit(X=u, y=y)
    sindy = pysindy.DiscreteSINDy(pysindy.STLSQ(threshold=0.01, alpha=0)).fit(y, t=1, u=u)
    rivals = {
        "SysIdentPy": lambda: frols.predict(X=u, y=y[:1]),
        "PySINDy": lambda: sindy.simulate(y[0], len(y), u=u),
    }
    for name, call in rivals.items():
        theirs, seconds = timed(call)
        for family, (run, spent) in ours.items():
            assert np.allclose(theirs, run, atol=1e-5), "the models differ"
            print(
                f"free run of 20,000 steps: {name} {seconds:.3g} s, {family} {spent:.3g} s: {seconds / spent:.0f}×"
            )

    x = system(100_000, 4, 6)[0]
    model = dynsrm.identify(x[:200], classes=[{"family": "gaussian_kernel"}], test_share=0).model
    parameters = model.arrays
    ridge = KernelRidge(kernel="rbf", gamma=1).fit(parameters["centres"], parameters["expansion"])
    ridge.dual_coef_ = parameters["expansion"]
    theirs, seconds, megabytes = measured(lambda: ridge.predict(x[:, :-1].reshape(-1, 4)))
    predicted, ours, our_megabytes = measured(lambda: model.predict(x))
    assert np.allclose(theirs, predicted[:, 1:].reshape(-1, 4), atol=1e-5), "the models differ"
    print(
        f"100,000 predictions: scikit-learn {seconds:.2f} s, {megabytes:.0f} MB; dynsrm {ours:.2f} s, {our_megabytes:.0f} MB: {seconds / ours:.1f}×"
    )


def steps() -> None:
    """One `step` of small models, against one small NumPy product with a concatenation."""
    matrix, state, row = np.ones((2, 3)), np.ones(2), np.ones(1)
    floor = min(timeit.repeat(lambda: matrix @ np.concatenate([state, row]), number=20_000))
    x, u = system(2000, 2, None)
    small = {name: CLASSES[name] | {"family": name} for name in ("linear", "sparse", "state_space")}
    for name, settings in (small | {"sparse field": small["sparse"] | {"form": "field"}}).items():
        model = dynsrm.identify(x, u, classes=settings).model
        state, row = model.initial_state(x[0, :50], u[0]), u[0, 50]
        ours = min(timeit.repeat(lambda: model.step(state, row), number=20_000))
        print(f"one step of {name}: {50 * ours:.1f} µs, {ours / floor:.1f}× the product")


def orbits() -> None:
    """Long free runs of models that never forget their start: a limit cycle, and a rotation."""
    turn = np.array([[np.cos(0.3), np.sin(0.3)], [-np.sin(0.3), np.cos(0.3)]])
    for settings, pull in (
        ({"family": "gaussian_kernel", "gamma": 8}, 0.1),
        ({"family": "relu_net", "width": 64}, 0.1),
        ({"family": "glm", "link": "identity"}, 0),
    ):
        rows = [0.7 * np.random.default_rng(0).normal(size=(140, 2))]
        for _ in range(5):
            radius = np.linalg.norm(rows[-1], axis=1, keepdims=True)
            rows.append(rows[-1] @ turn * (1 + pull * (1 - radius)))
        model = dynsrm.identify(np.stack(rows, axis=1), classes=[settings], test_share=0).model
        seconds = timed(lambda: model.simulate([[1.0, 0.0]], None, 50_000), 3)[1]
        print(f"a free run of {settings['family']}: {20 * seconds:.2f} µs a step")


def start() -> None:
    def least(*arguments) -> float:
        return min(command(arguments)[0] for _ in range(4))

    print(
        f"dynsrm --help: {least(DYNSRM, '--help') / least(sys.executable, '-c', 'import numpy'):.2f}× importing NumPy"
    )
    floor = least(sys.executable, "-c", "import xarray, netCDF4")
    for family in CLASSES:
        model, ratios = str(ROOT / "tests" / "stored" / f"{family}.nc"), []
        for rows in (100, 10_000):
            program = f"import dynsrm, numpy as np; dynsrm.load({model!r}).predict(np.zeros({rows}), np.zeros(({rows}, 2)))"
            ratios.append(f"{least(sys.executable, '-c', program) / floor:.2f}× for {rows:,} rows")
        print(
            f"load and predict, {family}, against importing xarray and netCDF4: {', '.join(ratios)}"
        )


def overhead() -> None:
    with tempfile.TemporaryDirectory() as folder:
        ours, _ = command(SNAKEMAKE, folder)
        jobs = len(list(Path(folder).rglob("logs/**/*.log")))
        imports = (
            f"{sys.executable} -c 'import numpy, scipy.linalg, xarray, netCDF4' && touch {{output}}"
        )
        rules = f'rule all:\n    input: expand("{{n}}.done", n=range({jobs}))\nrule job:\n    output: "{{n}}.done"\n    shell: {imports!r}\n'
        Path(folder, "Snakefile").write_text(rules)
        floor = timed(
            lambda: subprocess.run(SNAKEMAKE[:5], cwd=folder, check=True, capture_output=True)
        )[1]
    print(
        f"the default run, its work included, {ours:.1f} s; {jobs} jobs that only import {floor:.1f} s: {ours / floor:.2f}×"
    )


if __name__ == "__main__":
    # Commands come first: a child's peak memory starts at its parent's.
    parts = (
        "start",
        "overhead",
        "interfaces",
        "peers",
        "readers",
        "report",
        "claims",
        "steps",
        "orbits",
        "families",
    )
    for part in sys.argv[1:] or parts:
        globals()[part]()
