"""Fitting linear models of rising order, until more states no longer help."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.data.segments import Segments, cut_segments
from dynsrm.data.trajectories import Trajectories
from dynsrm.errors import FitError
from dynsrm.families.linear_state_space.noise import PROCESS_NOISES, tune_noise
from dynsrm.families.linear_state_space.refinement import Fit
from dynsrm.families.linear_state_space.sections import Sections
from dynsrm.solvers.realisation import Realisations, longest_window, realise
from dynsrm.solvers.solution import Solution

SEARCH_STEPS, POLISH_STEPS = 12, 30
SEARCH_VALUES = 8000
# The Jacobian of the last fit holds this many numbers at most.
MOST_VALUES = 12_000_000
# A higher order must lower the expected squared error by this share. So many may fail in a row.
GAIN, MISSES = 0.02, 2
# An unstable model is taken if the best stable one has this many times its squared error, on
# runs over which it grows by the exponential of `GROWTH`.
UNSTABLE_FACTOR, GROWTH, SHORTEST = 3, 3, 6


@dataclass(frozen=True)
class Runs:
    """The free runs to fit: of about `steps` rows, by models whose poles lie within `radius`."""

    data: Trajectories
    feedthrough: bool
    steps: int
    radius: float = 1.0

    def segments(self, values: int) -> Segments:
        rows = max(values // self.data.states.shape[1], 1)
        return cut_segments(self.data, self.feedthrough, min(self.steps, max(rows // 4, 500)), rows)

    def fit(self, matrices: tuple[Array, Array], segments: Segments) -> Solution[Fit]:
        sections = Sections.of(*matrices, self.radius, self.feedthrough)
        return Fit.started(sections, segments).refined(SEARCH_STEPS)


def solve_linear(runs: Runs, lowest: int, highest: int) -> Solution[Fit]:
    """The model of an order from `lowest` to `highest` that should do best on new data."""
    starts = _Starts(runs)
    runs = _allowing_growth(runs, starts, highest)
    best, least, misses = None, math.inf, 0
    for order in _orders(lowest, highest):
        segments = runs.segments(max(SEARCH_VALUES, 400 * order))
        solution = _best_start(runs, starts, order, segments)
        fit = solution.value
        if not np.isfinite(solution.objective):
            continue
        error = 0.0
        if lowest < highest:
            error = tune_noise(fit.sections.system, *fit.run(), segments, PROCESS_NOISES[1:2])[1]
            error += max(fit.optimism(), 0)
        misses = 0 if error < (1 - GAIN) * least else misses + 1
        if not misses:
            best, least = fit, error
        if misses > MISSES or fit.sections.order < order or least < 1e-16:
            break
    if best is None:
        raise FitError("its free runs overflow on the training data.")
    whole = runs.segments(MOST_VALUES // len(best.sections.free))
    if not np.array_equal(whole.edges, best.segments.edges):
        best = Fit.started(best.sections, whole)
    return best.refined(POLISH_STEPS)


def _orders(lowest: int, highest: int) -> Iterator[int]:
    order = lowest
    while order < highest:
        yield order
        order += 1 if order < 6 else 2 * max(order // 6, 1)
    yield highest


class _Starts:
    """First guesses, from windows of several lengths. Each window is analysed once."""

    def __init__(self, runs: Runs) -> None:
        self.runs, self.longest = runs, longest_window(runs.data)
        self._known: dict[int, Realisations] = {}

    def of_order(self, order: int) -> list[tuple[Array, Array]]:
        least = 2 ** math.ceil(math.log2(2 * order / self.runs.data.states.shape[1]))
        windows = {
            int(min(w, self.longest))
            for w in (max(least, 2), max(2 * least, 16), max(2 * least, 64))
        }
        for window in windows - set(self._known):
            self._known[window] = realise(self.runs.data, window, 200, self.runs.feedthrough)
        order = min(order, max(self._known[window].highest for window in windows))
        found = (self._known[window] for window in sorted(windows))
        return [each.of_order(order) for each in found if each.highest >= order]


def _best_start(runs: Runs, starts: _Starts, order: int, segments: Segments) -> Solution[Fit]:
    fits = [
        Fit.started(Sections.of(*matrices, runs.radius, runs.feedthrough), segments)
        for matrices in starts.of_order(order)
    ]
    errors = [np.nan_to_num(np.var(fit.run()[0], axis=0).sum(), nan=np.inf) for fit in fits]
    return fits[int(np.argmin(errors))].refined(SEARCH_STEPS)


def _allowing_growth(runs: Runs, starts: _Starts, highest: int) -> Runs:
    """Short runs and a wider disc, if only an unstable model explains the data."""
    order = min(runs.data.states.shape[1] + 2, highest)
    matrices = starts.of_order(order)[-1]
    largest = np.abs(np.linalg.eigvals(matrices[0][:, : len(matrices[0])])).max()
    length = min(runs.steps, runs.data.typical_length)
    if length * np.log(largest + 1e-100) < 0.1:
        return runs
    steps = int(np.clip(GROWTH / np.log(largest), min(SHORTEST, length), length))
    growing = Runs(runs.data, runs.feedthrough, steps, largest**2)
    segments = growing.segments(SEARCH_VALUES // 4)
    stable, unstable = (each.fit(matrices, segments).objective for each in (runs, growing))
    return growing if stable > UNSTABLE_FACTOR * unstable else runs
