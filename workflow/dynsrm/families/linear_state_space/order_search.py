"""Fitting linear models of rising order, until more states no longer help."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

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

MOST_ORDER = 120
SEARCH_STEPS, POLISH_STEPS = 10, 15
# The readings that the search fits at low orders.
SEARCH_VALUES = 5000
# The Jacobian of the last fit holds this many numbers at most.
MOST_VALUES = 12_000_000
# A higher order must lower the expected squared error by this share. So many may fail in a row.
GAIN, MISSES = 0.05, 2
# A high order is passed over if the next one's guess has this share of its guess's squared error.
OUTDONE = 0.75
# A mode fades if a run lasts this many of its time constants.
FADING = 5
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
        """With about that many readings, from at least a few places."""
        rows = max(values // self.data.states.shape[1], 1)
        steps = (
            self.steps
            if self.data.transitions <= rows
            else min(self.steps, max(rows // max(min(len(self.data), 12), 5), 300))
        )
        return cut_segments(self.data, self.feedthrough, steps, rows)

    def started(self, guess: tuple[Array, Array], segments: Segments) -> Fit:
        return Fit.started(Sections.of(*guess, self.radius, self.feedthrough), segments)


class LinearSearch:
    """`runs` are shortened, and their disc widened, if only an unstable model explains the data."""

    def __init__(self, runs: Runs) -> None:
        self.runs, self._longest = runs, longest_window(runs.data)
        self._realisations: dict[int, Realisations] = {}
        self._first_fits: dict[int, Fit] = {}
        self._allow_growth()

    def guesses(self, order: int) -> list[tuple[Array, Array]]:
        """From windows of several lengths. They have fewer states if the data show no more."""
        data = self.runs.data
        least = 2 ** max(math.ceil(math.log2(2 * order / data.states.shape[1])), 1)
        long = 64 if data.states.shape[1] + data.inputs.shape[1] <= 4 else 32
        windows = {min(w, self._longest) for w in (least, max(2 * least, 16), max(2 * least, long))}
        for window in windows - set(self._realisations):
            self._realisations[window] = realise(data, window, MOST_ORDER, self.runs.feedthrough)
        found = [self._realisations[window] for window in sorted(windows)]
        order = min(order, max(each.highest for each in found))
        return [each.of_order(order) for each in found if each.highest >= order]

    def first_fit(self, order: int) -> Fit:
        """The best of the guesses, not yet refined."""
        if order not in self._first_fits:
            segments = self.runs.segments(
                SEARCH_VALUES * (1 if order <= 12 else 2 if order <= 48 else 6)
            )
            fits = (self.runs.started(guess, segments) for guess in self.guesses(order))
            self._first_fits[order] = min(fits, key=_variance)
        return self._first_fits[order]

    def refined(self, first: Fit) -> Fit:
        """A mode that outlasts the runs often just follows a drift, so it has to earn its place."""
        fit, radius = (
            first.refined(SEARCH_STEPS).value,
            math.exp(-FADING / first.segments.lengths.max()),
        )
        if self.runs.radius > 1 or fit.sections.largest_pole <= radius:
            return fit
        fading = self.confined(first, radius)
        return fading if fading.error <= fit.error + min(fit.optimism, fit.error) else fit

    def confined(self, fit: Fit, radius: float) -> Fit:
        """Refined anew, with its poles within that `radius`."""
        system, order = fit.sections.system[:, :-1], fit.sections.order
        start = replace(self.runs, radius=radius).started(
            (system[:order], system[order:]), fit.segments
        )
        return start.refined(SEARCH_STEPS).value

    def best(self, lowest: int, highest: int, warmup: int) -> Fit:
        """Of the order whose free runs, after `warmup` rows, should do best on new data."""
        best, least, misses = None, math.inf, 0
        orders = list(rising_orders(lowest, highest))
        for order, following in zip(orders, [*orders[1:], highest], strict=True):
            first = self.first_fit(order)
            if order > 6 and _variance(self.first_fit(following)) < OUTDONE * _variance(first):
                continue
            if best and best.on(first.segments) is not best:
                best = best.on(first.segments).refined(3).value
                least = _expected_error(best, warmup)
            fit = self.refined(first)
            error = fit.error
            if lowest < highest and error < (1 - GAIN) * least:
                error = _expected_error(fit, warmup)
            misses = 0 if error < (1 - GAIN) * least else misses + 1
            if not misses:
                best, least = fit, error
            # High orders lie far apart and cost much, so fewer of them may fail.
            if misses > MISSES - (order > 12) or fit.sections.order < order or least < 1e-16:
                break
        if best is None:
            raise FitError("its free runs overflow on the training data.")
        return best

    def polished(self, fit: Fit, readings: int | None) -> Solution[Fit]:
        """On that many `readings`, or else on as many as fit in memory."""
        whole = self.runs.segments(readings or MOST_VALUES // len(fit.sections.free))
        return fit.on(whole).refined(POLISH_STEPS)

    def _allow_growth(self) -> None:
        runs = self.runs
        guess = self.guesses(runs.data.states.shape[1] + 2)[-1]
        largest = np.abs(np.linalg.eigvals(guess[0][:, : len(guess[0])])).max()
        length = min(runs.steps, runs.data.typical_length)
        if length * np.log(largest + 1e-100) < 0.1:
            return
        steps = int(np.clip(GROWTH / np.log(largest), min(SHORTEST, length), length))
        growing = replace(runs, steps=steps, radius=largest**2)
        segments = growing.segments(SEARCH_VALUES // 2)
        stable, unstable = (
            each.started(guess, segments).refined(SEARCH_STEPS).objective
            for each in (runs, growing)
        )
        if stable > UNSTABLE_FACTOR * unstable:
            self.runs = growing


def _expected_error(fit: Fit, warmup: int) -> float:
    """On new data, where a filter has to find the start."""
    given = fit.sections.system, *fit.run(), fit.segments, warmup, PROCESS_NOISES[1:2]
    return tune_noise(*given)[1] + fit.optimism


def _variance(fit: Fit) -> float:
    """Of the residuals. Their mean does not count, since a guess has no offset."""
    return float(np.nan_to_num(np.var(fit.run()[0], axis=0).sum(), nan=np.inf, posinf=np.inf))


def rising_orders(lowest: int, highest: int) -> Iterator[int]:
    order = lowest
    while order < highest:
        yield order
        order += 1 if order < 6 else 2 * (order // 6)
    yield highest
