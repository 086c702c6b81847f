"""Learning which runs are hard, so that easy ones get narrow tubes."""

import math
from dataclasses import replace

import numpy as np

from dynsrm.certification.calibration import Calibration, rising_widths
from dynsrm.compute.arrays import Array, complete
from dynsrm.data.circle import Circles
from dynsrm.data.scaling import Scaling
from dynsrm.data.segments import evenly
from dynsrm.data.trajectories import Trajectories
from dynsrm.model.free_runs import FreeRuns, run_freely
from dynsrm.model.widths import Difficulty, Novelty, extended, monomials

FEWEST_RUNS, MOST_RUNS, MOST_ROWS = 10, 2000, 20_000
HIGHEST_DEGREE, MOST_TERMS, ROWS_PER_TERM = 4, 200, 7
# The measures of novelty rise together, and a few dozen runs must weigh them.
RIDGE = 0.3
# The scaled tube must promise this share of the plain one's width, or less, to be used.
WORTHWHILE = 0.85


def tube_scores(runs: FreeRuns, shape: Array) -> Array:
    """A run must stay within each signal's width, and its whole error within the widest."""
    with np.errstate(over="ignore"):
        overall = np.linalg.norm(runs.errors, axis=1) / shape.max(axis=1)[runs.lead]
    return np.maximum(runs.excess(shape).max(axis=1), overall)


def scaled_scores(runs: FreeRuns, difficulty: Difficulty) -> tuple[Array, Array]:
    """For each error: its size relative to its run's tube, and that tube's summed widths."""
    factors, widths = runs.of_predictions(difficulty.factors), difficulty.widths
    return runs.excess(widths).max(axis=1) / factors, factors * widths.sum(axis=1)[runs.lead]


def learn_difficulty(calibration: Calibration, shape: Array) -> Difficulty | None:
    """Regress the logarithm of the errors on novelty. None where that would narrow little."""
    model, data = calibration.model, calibration.data
    firsts = np.flatnonzero(calibration.held & (data.age == model.warmup))
    runs = run_freely(model, data, evenly(firsts, MOST_RUNS), len(shape))
    scores, whole = tube_scores(runs, shape), complete(data.states) & complete(data.inputs)
    if min(len(runs.runs), whole.sum() // 2) < FEWEST_RUNS or not np.isfinite(scores).all():
        return None
    # Novelty is beside the rows that the model was fitted to, where those are at hand.
    fitted_rows = whole & ~calibration.held
    rows = np.flatnonzero(fitted_rows if fitted_rows.any() else whole)
    degree = _degree(data, min(len(rows), MOST_ROWS))
    fit = _regression(runs, scores, _novelty(data, rows, degree), shape)
    squares = runs.squares / runs.of_predictions(fit.factors)[:, None] ** 2
    widths = rising_widths(np.sqrt(runs.by_lead(squares)), model.region.sizes[: shape.shape[1]])
    fit = replace(fit, widths=extended(widths, len(shape)))

    def width(scores: Array, widths: Array) -> float:
        needed = np.sort(runs.worst(scores))
        return float(needed[-1 - len(needed) // 10 :].mean() * widths.sum())

    if not width(*scaled_scores(runs, fit)) < WORTHWHILE * width(scores, shape[runs.lead]):
        return None
    # The certified model is fitted to the held rows too.
    return replace(fit, **vars(_novelty(data, np.flatnonzero(whole), degree)))


def _regression(runs: FreeRuns, scores: Array, novelty: Novelty, shape: Array) -> Difficulty:
    measures = runs.of_predictions(novelty)
    means = runs.by_lead(measures)
    centred, logs = measures - means[runs.lead], np.log(np.maximum(scores, 1e-3))
    gram = centred.T @ centred
    gram += np.diag(RIDGE * gram.diagonal() + 1e-9 * len(centred))
    weights = np.linalg.solve(gram, (logs - runs.by_lead(logs)[runs.lead]) @ centred)
    offsets = np.pad(means @ weights, (0, len(shape) - len(means)), "edge")
    limits = np.quantile(centred @ weights, [0.1, 1])
    return Difficulty(
        **vars(novelty), weights=weights, offsets=offsets, limits=limits, widths=shape
    )


def _degree(data: Trajectories, rows: int) -> int:
    width, most = (
        data.states.shape[1] + data.inputs.shape[1],
        min(MOST_TERMS, rows // ROWS_PER_TERM),
    )
    return max(sum(math.comb(width + d, d) <= most for d in range(1, HIGHEST_DEGREE + 1)), 1)


def _novelty(data: Trajectories, rows: Array, degree: int) -> Novelty:
    rows = evenly(rows, MOST_ROWS)
    data = replace(data, states=Circles.of(data.signals).wrap(data.states))
    scaling = Scaling.of(data)
    points = scaling.standardise(np.hstack([data.states[rows], data.inputs[rows]]))
    whitening = _inverse_root(points)
    return Novelty(
        origin=scaling.centre / scaling.spread @ whitening,
        whitening=whitening / scaling.spread[:, None],
        degree=np.array([degree]),
        leverage=_inverse_root(monomials(points @ whitening, degree)),
        pace=scaling.spread[: data.states.shape[1]],
    )


def _inverse_root(points: Array) -> Array:
    variances, axes = np.linalg.eigh(points.T @ points / len(points))
    return axes / np.sqrt(np.maximum(variances, 0) + 1e-8 * max(variances[-1], 1))
