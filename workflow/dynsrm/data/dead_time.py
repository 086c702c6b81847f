"""Each input's dead time: the rows that pass before it begins to act.

For every delay, each output is regressed on a few filtered past values of all signals. With k
such values, that is exact for a linear plant of order k, so slow lags are not taken for a delay.
The Bayesian information criterion then compares delays, orders and filters.
"""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from dynsrm.compute.arrays import Array, complete
from dynsrm.data.scaling import moments
from dynsrm.data.segments import cut_segments
from dynsrm.data.trajectories import Trajectories, stretches

LONGEST, MOST_ROWS, MOST_SIGNALS = 1000, 8000, 40
ORDERS, POLES = (1, 2, 3, 4, 6), (0, 0.6, 0.85, 0.95, 0.985)
ROWS_PER_FEATURE = 5
# What a delay must gain in the criterion, beside the cost of naming it among all that were tried.
EVIDENCE = 8


def find_dead_times(data: Trajectories) -> tuple[int, ...]:
    """In rows. An input that shows no clear delay has 0."""
    n, m = data.states.shape[1], data.inputs.shape[1]
    if not m or n + m > MOST_SIGNALS or data.typical_length < 12:
        return (0,) * m
    rows = int(np.clip(20 * MOST_ROWS // (m * (n + m)), MOST_ROWS // 5, MOST_ROWS))
    segments = cut_segments(data, False, rows // 2, rows, min(data.typical_length, rows) // 2)
    values = np.hstack([segments.states, segments.inputs])
    centre, spread = moments(values)
    values = (values - centre) / np.where(spread > 0, spread, 1)
    return _dead_times(values.tobytes(), n, m, tuple(segments.lengths))


@lru_cache(maxsize=8)
def _dead_times(values: bytes, n: int, m: int, lengths: tuple[int, ...]) -> tuple[int, ...]:
    """Remembered, since class after class asks about the same data."""
    search, delays = (
        _Search(np.frombuffer(values).reshape(-1, n + m), n, np.array(lengths)),
        [0] * m,
    )
    # One input's wrong delay blurs the others', so each is looked at again after any has changed.
    settled = 0
    for turn in range(3 * m):
        before, delays[turn % m] = delays[turn % m], search.best(turn % m, delays)
        settled = settled + 1 if before == delays[turn % m] else 1
        if settled == m:
            break
    return tuple(delays)


def known_rows(inputs: Array, time: Array) -> Array:
    """How many rows with all their inputs lead up to each row, within its run."""
    rows, fresh = np.arange(len(time)), (time == 0) | ~np.roll(complete(inputs), 1)
    return rows - np.maximum.accumulate(np.where(fresh, rows, 0))


def delayed_inputs(inputs: Array, time: Array, delays: tuple[int, ...]) -> Array:
    """Each input as it acts. Before the first known row, it is taken to have had that value."""
    back = np.minimum(known_rows(inputs, time)[:, None], delays)
    shifted = np.take_along_axis(inputs, np.arange(len(time))[:, None] - back, axis=0)
    return np.where(np.isnan(inputs), np.nan, shifted)


def without_dead_time(data: Trajectories, delays: tuple[int, ...]) -> Trajectories:
    """With the inputs as they act, and without the readings that unknown inputs caused."""
    if not any(delays):
        return data
    known = known_rows(data.inputs, data.time)[:, None] >= max(delays)
    inputs = delayed_inputs(data.inputs, data.time, delays)
    return replace(data, states=np.where(known, data.states, np.nan), inputs=inputs)


class _Search:
    """The pieces lie end to end, each after a margin that repeats its first row."""

    def __init__(self, signals: Array, outputs: int, lengths: Array) -> None:
        self.n, self.longest = outputs, min(int(np.median(lengths)) // 3, LONGEST)
        margin = self.longest + max(ORDERS)
        time = stretches(0 * lengths - margin, lengths + margin)
        at = np.repeat(np.cumsum(lengths) - lengths, lengths + margin) + np.maximum(time, 0)
        values = signals[at].T
        self.length = int(np.ceil(len(at) / 256)) * 256
        self.time = np.pad(time, (0, self.length - len(at)), constant_values=-1)
        self.values = np.pad(values, ((0, 0), (0, self.length - len(at))))
        spectra = np.fft.rfft(values, self.length)
        shift = np.exp(-2j * np.pi * np.fft.rfftfreq(self.length))
        self.orders = [k for k in ORDERS if ROWS_PER_FEATURE * k * len(values) <= len(signals)]
        # For each pole, the (order, signals, rows) responses of Laguerre's filters.
        self.banks = []
        for pole in (p for p in POLES if self.orders and margin * (1 - p) >= 3):
            passes = ((shift - pole) / (1 - pole * shift)) ** np.arange(self.orders[-1])[:, None]
            filters = (1 - pole) * shift / (1 - pole * shift) * passes
            self.banks.append(np.fft.irfft(filters[:, None] * spectra, self.length))

    def best(self, chosen: int, delays: list[int]) -> int:
        """The delay of one input, given those of the others."""
        if not self.banks:
            return 0
        others = [(j, delay) for j, delay in enumerate(delays) if j != chosen]
        needed = EVIDENCE + 2 * np.log(self.longest)
        scores = self._scores(chosen, others, 0)[0]
        # The output that answers first decides.
        plausible = scores <= scores.min(axis=0) + needed
        scores = scores[: self.longest + 1 - plausible[::-1].argmax(axis=0).max()]
        delay = int(scores.sum(axis=1).argmin())
        if not delay or (scores[0] - scores[delay]).max() <= needed:
            return 0
        # The input may also act sooner, by another path.
        while delay:
            scores, without = self._scores(chosen, [*others, (chosen, delay)], delay)
            gains = (without - scores[: max(delay - 1, 1)]).max(axis=1)
            if gains.max() <= needed:
                break
            delay = int(gains.argmax())
        if not delay or self._foreseeable(chosen, delay):
            return 0
        # The evidence must not rest on inputs from before the record. A long delay needs more.
        scores = self._scores(chosen, others, delay)[0]
        return delay if (scores[0] - scores[delay]).max() > needed * np.clip(delay / 5, 1, 2) else 0

    def _foreseeable(self, chosen: int, delay: int) -> bool:
        """Whether the input's latest values give away the delayed one, as on a ramp or a sine."""
        values, rows = self.values[self.n + chosen], np.flatnonzero(self.time > delay)
        design = np.column_stack([values[rows], values[rows - 1], np.ones(len(rows))])
        errors = design @ np.linalg.lstsq(design, values[rows - delay])[0] - values[rows - delay]
        return delay > 1 and bool(np.mean(errors**2) < 1e-8)

    def _scores(
        self, chosen: int, given: list[tuple[int, int]], skipped: int
    ) -> tuple[Array, Array]:
        """Each output's criterion at each delay of the `chosen` input, and without that input.

        `given` holds other inputs with their delays. The first `skipped` rows do not count.
        """
        used = self.time >= skipped + min(max(ORDERS), self.longest)
        scores = np.min([self._criteria(bank, chosen, given, used) for bank in self.banks], axis=0)
        return np.minimum(scores[:-1], scores[-1]), scores[-1]

    def _criteria(
        self, bank: Array, chosen: int, given: list[tuple[int, int]], used: Array
    ) -> Array:
        """With one bank of filters, at the best order."""
        own, count, targets = bank[:, self.n + chosen], int(used.sum()), self.values[: self.n, used]
        others = [np.roll(bank[:, self.n + j], delay, axis=1) for j, delay in given]
        rest = np.concatenate([bank[:, : self.n], *(each[:, None] for each in others)], axis=1)
        width = rest.shape[1]
        design = np.vstack([np.ones(count), rest.reshape(-1, self.length)[:, used]])
        # Orthonormal rows, so that the first few span the regressors of each lower order.
        root = np.linalg.cholesky(design @ design.T + 1e-10 * count * np.eye(len(design)))
        basis = np.linalg.inv(root) @ design
        explained = basis @ targets.T

        def correlate(fixed: Array, moving: Array) -> Array:
            """(delays, fixed, moving) sums over the used rows."""
            padded = np.zeros((len(fixed), self.length))
            padded[:, used] = fixed
            products = np.fft.rfft(padded)[:, None] * np.fft.rfft(moving).conj()
            return np.fft.irfft(products, self.length)[..., : self.longest + 1].transpose(2, 0, 1)

        with_basis, with_targets = np.split(
            correlate(np.vstack([basis, targets]), own), [len(basis)], axis=1
        )
        squares = (own[:, None] * own).reshape(-1, self.length)
        grams = correlate(np.ones((1, count)), squares).reshape(-1, len(own), len(own))
        scores = []
        for order in self.orders:
            size = 1 + order * width
            shared = with_basis[:, :size, :order]
            gram = grams[:, :order, :order] - shared.mT @ shared + 1e-8 * count * np.eye(order)
            cross = with_targets[..., :order].mT - shared.mT @ explained[:size]
            left = (targets**2).sum(axis=1) - (explained[:size] ** 2).sum(axis=0)
            errors = np.vstack([left - (cross * np.linalg.solve(gram, cross)).sum(axis=1), left])
            parameters = size + order * (np.arange(len(errors)) <= self.longest)[:, None]
            scores.append(
                count * np.log(np.maximum(errors, 1e-7 * count)) + parameters * np.log(count)
            )
        return np.min(scores, axis=0)
