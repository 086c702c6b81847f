"""The live band, the alarm and the tubes on the scoreboard's real recordings.

Usage: python benchmarks/service_real.py DATA_FOLDER [test] [FOLDER_FOR_MODELS]

Each model is learned and certified on at most 50,000 training rows, with `effort: quick`, and then
watches the longest test recording.
Without `test`, the last third of the training data stands in for that.
"""

import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
from scoreboard_problem import at_most
from scoreboard_sets import RECORDINGS, recording
from service import compare_tubes, forecast_errors

import dynsrm

FEWEST_ROWS, MOST_ROWS, MOST_TRAINING_ROWS = 400, 10_000, 50_000


def model_of(problem, file: Path):
    if not file.exists():
        train = at_most(problem.train, MOST_TRAINING_ROWS)
        inputs = [r.inputs for r in train] if train[0].inputs.size else None
        settings = {"dt": problem.dt, "feedthrough": problem.feedthrough, "effort": "quick"}
        dynsrm.identify([r.outputs for r in train], inputs, **settings).model.save(file)
    return dynsrm.load(file)


def band(model, run, steps: int) -> str:
    """The fixed band has each signal's and step's RMSE, times the factor that holds 95%."""
    errors, widths = forecast_errors(model, run.outputs, run.inputs, steps)
    shape = np.sqrt((errors**2).mean(axis=0))
    fixed = shape * np.quantile((errors / shape).max(axis=(1, 2)), 0.95)
    inside = (errors <= widths).all(axis=(1, 2)).mean()
    return f"{inside:.1%} at {(widths.mean(axis=(0, 1)) / fixed.mean(axis=0)).mean():.2f}×"


def tube(model) -> str:
    claim = next((c for c in model.certificates if c["kind"] == "sequential_tube"), None)
    return f"{claim['exit_rate']:.1%} over {claim['horizon']}" if claim else "none"


def changes(run) -> list:
    """As recorded; and from the middle on, with a gain of 1.5 at the inputs or at the sensors.

    For the first, the logged inputs swing that much less about their mean than those that acted.
    """
    gain = np.where(np.arange(run.length) < run.length // 2, 1, 1.5)[:, None]
    mean = run.inputs.mean(axis=0)
    pushed = run._replace(inputs=mean + (run.inputs - mean) / gain) if run.inputs.size else None
    return [run, pushed, run._replace(outputs=gain * run.outputs)]


def alarm(model, run) -> str:
    live = model.live()
    for row, states in enumerate(run.outputs):
        live.update(states, run.inputs[row] if run.inputs.size else None)
    return f"{live.alarm.kind} at {live.alarm.until / run.length:.0%}" if live.alarm else "silent"


def main(data: Path, split: str, folder: Path) -> None:
    print(
        "recording | rows | exit rate | 1 step | 10 steps | as recorded | input gain | sensor gain"
    )
    for name in RECORDINGS:
        problem = recording(name, data, development=split != "test")
        runs = [run for test in problem.tests.values() for run in test]
        run, file = max(runs, key=lambda r: r.length), folder / f"{name}_{split}.nc"
        if name == "char_trajectories":
            print(name, compare_tubes(model_of(problem, file), [r.outputs for r in runs]))
        if run.length >= FEWEST_ROWS:
            model, run = model_of(problem, file), run.rows(0, MOST_ROWS)
            cells = [tube(model), band(model, run, 1), band(model, run, 10)]
            cells += [alarm(model, each) if each else "no inputs" for each in changes(run)]
            print(name, run.length, *cells, sep=" | ", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    data, split, folder = [
        *sys.argv[1:],
        *("", "development", tempfile.mkdtemp())[len(sys.argv) - 1 :],
    ]
    main(Path(data), split, Path(folder))
