"""dynsrm's entry on the scoreboard."""

import hashlib
import json
import os
import warnings
from pathlib import Path

import numpy as np
from scoreboard_problem import Problem, Recording, Simulator, from_rest

import dynsrm

# A free run overflows if it misses by this many times what the training mean does.
OVERFLOW = 100


def fingerprint(settings: dict) -> str:
    """Of the package's source and the settings: a kept result is reused only if both match."""
    digest = hashlib.sha256(json.dumps(settings, sort_keys=True).encode())
    for file in sorted(Path(dynsrm.__file__).parent.rglob("*.py")):
        digest.update(file.read_bytes())
    return digest.hexdigest()[:12]


def _arrays(recordings: list[Recording]) -> dict:
    inputs = {"inputs": [r.inputs for r in recordings]} if recordings[0].inputs.size else {}
    return {"states": [r.outputs for r in recordings], **inputs}


def _simulator(model: "dynsrm.Model") -> Simulator:
    def exactly(start: np.ndarray, inputs: np.ndarray) -> np.ndarray:
        return model.simulate(start, inputs if inputs.size else None, len(inputs) - len(start))

    def simulate(start: np.ndarray, inputs: np.ndarray) -> np.ndarray:
        try:
            return exactly(start, inputs)
        except dynsrm.InputError:
            return from_rest(exactly, model.warmup)(start, inputs)

    return simulate


def _cpu_seconds() -> float:
    return sum(os.times()[:4])


def run(problem: Problem, settings: dict, seed: int) -> dict:
    """The winner's errors, and each class's.

    The summary's own test errors pool the test sets and may start on other rows, so each class's
    model is scored again, as the peers are.
    """
    from dynsrm.report.cautions import cautions

    given = {"seed": seed, "dt": problem.dt, "feedthrough": problem.feedthrough}
    if problem.tests:
        given["test_data"] = _arrays([r for test in problem.tests.values() for r in test])
    # The cases' targets are stated for default settings.
    if not problem.own_error:
        given["warmup"] = problem.warmup
    identify, began = dynsrm.identify, _cpu_seconds()
    result = identify(**_arrays(problem.train), **given | settings)
    seconds = _cpu_seconds() - began
    with warnings.catch_warnings(action="ignore"):
        own_error = float(problem.own_error(result.model)) if problem.own_error else None
        scores = [problem.score(_simulator(m)) if m else {} for m in result.learned.models]
    columns = ["class", "validation_error", "fit_seconds", "status", "selected"]
    rows = zip(result.summary[columns].to_dict("records"), scores, strict=True)
    classes = [row | {"errors": errors} for row, errors in rows]
    winner = next(row for row in classes if row["selected"])
    mean = np.vstack([r.outputs for r in problem.train]).mean(axis=0)
    constant = problem.score(lambda _, inputs: mean)
    return {
        "errors": winner["errors"],
        "seconds": seconds,
        "winner": winner["class"],
        "own_error": own_error,
        "overflow": any(winner["errors"][test] > OVERFLOW * constant[test] for test in constant),
        "cautions": list(cautions(result)),
        "classes": classes,
    }
