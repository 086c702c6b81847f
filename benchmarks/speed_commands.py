"""Whole runs, from a file to a report: through the workflow, the command and Python."""

import shutil
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from measure import ROOT, SNAKEMAKE, cpu_command, timed
from speed_tables import CLASSES, DYNSRM, SIZES, row, system

# The same work as a config's. The first argument holds the keywords of `identify`.
PYTHON = """
import ast, sys, dynsrm, numpy as np
given = dict(np.load("../data.npz"))
dynsrm.identify(**given, **ast.literal_eval(sys.argv[1])).save("results")
"""
BARE_FIT = """
import numpy as np, pandas, matplotlib.figure
x = np.load("data.npz")["states"]; x = x.reshape(-1, x.shape[-1]); np.linalg.lstsq(x[:-1], x[1:])
"""
TUTORIAL = """
import dynsrm, pandas as pd
trials = [trial for _, trial in pd.read_csv("tank.csv").groupby("run")]
levels, pumps = ([trial[[name]] for trial in trials] for name in ("level [cm]", "pump [V]"))
dynsrm.identify(levels, pumps, dt=2.0).save("results")
"""
SPRING = {
    "family": "equations",
    "equations": ["dx0/dt = x1", "dx1/dt = u0 - c*x1 - k*x0 - q*x0^3"],
    "parameters": ["c", "k", "q"],
}


def _three_ways(name: str, make: Callable[[int], dict], sizes: Sequence[int], **settings) -> None:
    """`make` gives the arrays of `identify`. The floor reads them and fits least squares."""
    ways = {
        "workflow": [*SNAKEMAKE, "--configfile", "../my.yaml"],
        "command": [DYNSRM, "run", "../my.yaml"],
        "Python": [sys.executable, "-c", PYTHON, repr(settings)],
    }
    cells: dict[str, list] = {way: [] for way in ways}
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder:
            experiment = {"data": _write(make(size), Path(folder))} | settings
            Path(folder, "my.yaml").write_text(yaml.safe_dump({"experiments": {"a": experiment}}))
            for way, arguments in ways.items():
                Path(folder, way).mkdir()
                cells[way].append(cpu_command(arguments, Path(folder, way)))
            least = cpu_command([sys.executable, "-c", BARE_FIT], folder)[0]
    for way, costs in cells.items():
        row(f"{name}, {way}, {sizes}", costs, "a bare fit", least)


def _write(arrays: dict, folder: Path) -> dict:
    """Write the arrays as they are and as a table, and give that table's `data`."""
    np.savez(folder / "data.npz", **arrays)
    x, u = arrays["states"], arrays["inputs"]
    states = [f"x{index}" for index in range(x.shape[2])]
    table = pd.DataFrame(x.reshape(-1, len(states)), columns=states).assign(
        u0=u.ravel(),
        run=np.arange(len(x)).repeat(x.shape[1]),
        time=np.ravel(arrays.get("time", np.tile(np.arange(x.shape[1]), len(x)))),
    )
    table.to_parquet(folder / "data.parquet", engine="fastparquet")
    roles = {"states": states, "inputs": ["u0"], "trajectory": "run", "time": "time"}
    return {"file": "data.parquet"} | roles


def _spring(rows: int, jitter: float = 0) -> dict:
    """A driven, hardening spring, in trials of 100 rows. Steps vary by the share `jitter`."""
    rng, count = np.random.default_rng(0), rows // 100
    steps = 0.2 * rng.uniform(1 - jitter, 1 + jitter, (count, 100))
    u = rng.uniform(-2, 2, (count, 20)).repeat(5, axis=1)
    x, (position, speed) = np.empty((count, 100, 2)), rng.normal(size=(2, count))
    for at in range(100):
        x[:, at, 0], x[:, at, 1], step = position, speed, steps[:, at] / 200
        for _ in range(200):
            speed = speed + step * (u[:, at] - 0.4 * speed - 1.5 * position - 0.6 * position**3)
            position = position + step * speed
    x += 0.01 * rng.normal(size=x.shape)
    return {"states": x, "inputs": u[..., None], "time": np.cumsum(steps, axis=1) - steps}


def interfaces() -> None:
    for name, shape, sizes in (
        ("1 state", (1, None), (1000, 100_000, 1_000_000)),
        ("2-step trajectories", (3, 3), (1000, 20_000, 200_000)),
    ):
        _three_ways(
            name,
            lambda size: dict(zip(("states", "inputs"), system(size, *shape), strict=True)),
            sizes,
            classes=[{"family": "linear"}, {"family": "sparse"}],
        )


def equations() -> None:
    _three_ways("given equations", _spring, SIZES, classes=[SPRING])
    _three_ways("a search for equations", _spring, SIZES, classes=[{"family": "equations"}])


def uneven() -> None:
    _three_ways("uneven times, the default classes", lambda size: _spring(size, 0.6), SIZES)


def first() -> None:
    """With empty caches of Numba and matplotlib, as after installing, and then again."""
    for name, arguments in {
        "the default run": SNAKEMAKE,
        "the tutorial, command": [DYNSRM, "run", "my.yaml"],
        "the tutorial, Python": [sys.executable, "-c", TUTORIAL],
    }.items():
        with tempfile.TemporaryDirectory() as folder:
            shutil.copy(ROOT / "examples" / "tank.csv", folder)
            cpu_command(["sh", "-c", '"$0" init tank.csv > my.yaml', DYNSRM], folder)
            caches = ["env", f"NUMBA_CACHE_DIR={folder}/numba", f"MPLCONFIGDIR={folder}/fonts"]
            cold = cpu_command([*caches, *arguments], folder)[0]
            shutil.rmtree(Path(folder, "results"))
            warm = cpu_command([*caches, *arguments], folder)[0]
        print(f"{name}: first {cold:.1f} s, second {warm:.1f} s: {cold / warm:.2f}×", flush=True)


def cores() -> None:
    """By the clock, so the machine must be idle. Both calls follow one that loads the workers."""
    import short_records

    import dynsrm

    for make in (short_records.stiction, short_records.carriage):
        data = make(np.random.default_rng(0))
        dynsrm.identify(*data, cores=2)
        (one, alone), (two, shared) = (
            timed(lambda: dynsrm.identify(*data, cores=count)) for count in (1, 2)
        )
        same = one.summary["test_risk"].equals(two.summary["test_risk"])
        print(
            f"{make.__name__}: {alone:.1f} s on one core, {alone / shared:.2f}× on two; same figures: {same}"
        )


def start() -> None:
    def least(*arguments) -> float:
        return min(cpu_command(arguments)[0] for _ in range(3))

    ratio = least(DYNSRM, "--help") / least(sys.executable, "-c", "import numpy")
    print(f"dynsrm --help: {ratio:.2f}× importing NumPy")
    floor = least(sys.executable, "-c", "import xarray, netCDF4")
    for family in CLASSES:
        model, ratios = str(ROOT / "tests" / "stored" / f"{family}.nc"), []
        for rows in (100, 10_000):
            program = f"import dynsrm, numpy as np; dynsrm.load({model!r}).predict(np.zeros({rows}), np.zeros(({rows}, 2)))"
            ratios.append(f"{least(sys.executable, '-c', program) / floor:.2f}× for {rows:,} rows")
        print(
            f"load and predict, {family}, against importing xarray and netCDF4: {', '.join(ratios)}"
        )
