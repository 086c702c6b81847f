"""The scoreboard's peers. Each returns its errors and the CPU seconds of its fit, or None where
it does not take such data."""

import json
import subprocess
import tempfile
import time
from collections.abc import Callable
from itertools import product
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scoreboard_problem import Problem, Recording, Simulator, at_most, from_rest, hold_out

LAGS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96)
RIDGES = (1e-12, 1e-6, 1e-3)
ARX_ROWS, VALIDATION_ROWS = 40_000, 8000


class Standard:
    """A problem's signals with mean 0 and spread 1 over its training data."""

    def __init__(self, problem: Problem) -> None:
        outputs, inputs, _ = map(np.vstack, zip(*problem.train, strict=True))
        self.moments = [(x.mean(0), np.where(x.std(0), x.std(0), 1)) for x in (outputs, inputs)]
        self.whole = [Recording.of(*self.of(r.outputs, r.inputs)) for r in problem.train]
        self.part, held = hold_out(self.whole, 1 / 4)
        self.held = at_most(held, VALIDATION_ROWS)

    def of(self, *signals: np.ndarray) -> list[np.ndarray]:
        return [(x - mean) / size for x, (mean, size) in zip(signals, self.moments, strict=True)]

    def restore(self, outputs: np.ndarray) -> np.ndarray:
        mean, size = self.moments[0]
        return mean + size * outputs


def _timed(problem: Problem, fit: Callable[[], Simulator]) -> dict:
    began = time.process_time()
    simulate = fit()
    return {"seconds": time.process_time() - began, "errors": problem.score(simulate)}


def _lagged(signals: np.ndarray, lags: int, first: int, lead: int = 0) -> np.ndarray:
    """For each row from `first`, the `lags` rows before it and `lead` more, oldest first."""
    windows = sliding_window_view(signals[first - lags : len(signals) - 1 + lead], lags + lead, 0)
    return windows.transpose(0, 2, 1).reshape(len(windows), -1)


def _arx_fits(data: list[Recording], past: int, lags: int, lead: int) -> list[Simulator]:
    """Least squares on `past` outputs and `lags` inputs, for each of the ridges."""

    def forcing(inputs: np.ndarray, first: int) -> np.ndarray:
        return np.column_stack([_lagged(inputs, lags, first, lead), np.ones(len(inputs) - first)])

    def simulator(ridge: float) -> Simulator:
        weights = np.linalg.solve(gram + ridge * np.eye(len(gram)), moments)
        feedback, gains = np.split(weights, [past * weights.shape[1]])

        def simulate(start: np.ndarray, inputs: np.ndarray) -> np.ndarray:
            run = np.vstack([start, forcing(inputs, len(start)) @ gains])
            for t in range(len(start), len(run)):
                run[t] += run[t - past : t].ravel() @ feedback
            return run

        return from_rest(simulate, lags)

    x = np.vstack([np.hstack([_lagged(y, past, lags), forcing(u, lags)]) for y, u, _ in data])
    gram, moments = x.T @ x / len(x), x.T @ np.vstack([y[lags:] for y, _, _ in data]) / len(x)
    return [simulator(ridge) for ridge in RIDGES]


def arx(problem: Problem) -> dict:
    """Output lags, input lags and a ridge are picked by a validation free run."""
    standard, lead = Standard(problem), int(problem.feedthrough)
    part, whole = (at_most(data, ARX_ROWS) for data in (standard.part, standard.whole))
    validation = Problem(part, {"": standard.held}, problem.warmup)
    longest = min(r.length for r in part) // 2
    grid = [
        (past, lags)
        for past, lags in product(LAGS, LAGS)
        if past <= lags <= longest and (past == lags or (past in (1, 2, 4) and part[0].inputs.size))
    ]

    def fit() -> Simulator:
        _, orders, ridge = min(
            (validation.score(simulate)[""], orders, ridge)
            for orders in grid
            for ridge, simulate in enumerate(_arx_fits(part, *orders, lead))
        )
        simulate = _arx_fits(whole, *orders, lead)[ridge]
        return lambda start, inputs: standard.restore(simulate(*standard.of(start, inputs)))

    return _timed(problem, fit)


def sysidentpy(problem: Problem) -> dict | None:
    """It takes one output and one recording: so a model for each output, on the longest."""
    import rivals

    outputs, inputs, _ = max(problem.train, key=lambda r: r.length)
    if not inputs.size:
        return None

    def fit() -> Simulator:
        models = [rivals.narx(y[:, None], inputs, problem.feedthrough) for y in outputs.T]
        return lambda start, u: np.hstack([m(start[:, [i]], u) for i, m in enumerate(models)])

    return _timed(problem, fit)


def kernel_narx(problem: Problem) -> dict | None:
    import rivals

    (outputs, inputs, _), *others = problem.train
    if others or outputs.shape[1] != 1 or inputs.shape[1] != 1:
        return None
    return _timed(problem, lambda: rivals.kernel_narx(outputs, inputs, problem.feedthrough))


def jax_sysid(problem: Problem, environment: Path, rows: int, seed: int) -> dict:
    """Each fit sees at most `rows` rows. Of the test outputs, the child is sent the warm-up."""
    standard = Standard(problem)
    tests = [r for recordings in problem.tests.values() for r in recordings]
    data = {
        "part": at_most(standard.part, rows),
        "held": standard.held,
        "whole": at_most(standard.whole, rows),
        "test": [standard.of(r.outputs[: problem.warmup], r.inputs) for r in tests],
    }
    job = {"warmup": problem.warmup, "feedthrough": problem.feedthrough, "seed": seed} | {
        key: [(y.tolist(), u.tolist() if u.size else [[0.0]] * len(u)) for y, u, *_ in recordings]
        for key, recordings in data.items()
    }
    with tempfile.TemporaryDirectory() as folder:
        files = Path(folder, "job.json"), Path(folder, "runs.json")
        files[0].write_text(json.dumps(job))
        script = Path(__file__).with_name("scoreboard_jax.py")
        python = environment / "bin" / "python"
        subprocess.run([python, script, *files], check=True, stdout=subprocess.DEVNULL)
        answer = json.loads(files[1].read_text())
    runs = iter(answer["runs"])
    errors = problem.score(lambda *_: standard.restore(np.array(next(runs))))
    return {"seconds": answer["seconds"], "errors": errors}


DETERMINISTIC = {"ARX": arx, "SysIdentPy": sysidentpy, "kernel-NARX": kernel_narx}
