"""Which wrong readings would explain a surprising row.

After a glitch the system goes on as if it had not happened: an additive outlier. After a step, an
impact or a large disturbance it goes on from the new state: an innovation outlier. So each
explanation puts other values in place of some readings, and must make the surprise go away.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.data.forecaster import ORDINARY, Forecaster

SURPRISE = 8.0
LONGEST_BURST = 3
# An explanation may leave this share of the surprise.
LEFT = 0.25


@dataclass(frozen=True)
class Surprises:
    """The rows around each surprising one: `lags` before it, and `LONGEST_BURST` after.

    `values` and `wild` are (surprises, rows, signals), and `ages` (surprises, rows).
    """

    forecaster: Forecaster
    values: Array
    ages: Array
    wild: Array

    def unbroken(self, ahead: int) -> Array:
        return self.ages[:, self.forecaster.lags + ahead] > ahead

    def forecast(self, values: Array, ahead: int) -> tuple[Array, Array]:
        """Of the row `ahead` of the surprising one, with no error where the piece has ended."""
        row = self.forecaster.lags + ahead
        ages = self.ages[:, row] * self.unbroken(ahead)
        return self.forecaster.forecast(values[:, ahead : row + 1], ages)

    def size(self, values: Array, ahead: int) -> Array:
        return np.asarray(self.forecast(values, ahead)[1].max(axis=1))


@dataclass(frozen=True)
class Explanation:
    """For each surprise: the values as they would be, and whether that `holds`.

    It is `confirmed` if the readings also spoil the forecast of the row after them, and `exact`
    if the new values are as good as readings.
    """

    values: Array
    holds: Array
    confirmed: Array
    exact: Array


def explanations(inputs: bool) -> Iterator[Callable[[Surprises], Explanation]]:
    """The most specific first."""
    if inputs:
        yield from (partial(_wrong_input, lag=lag) for lag in (1, 0))
    yield from (partial(_wrong_states, rows=rows) for rows in range(1, LONGEST_BURST + 1))
    if inputs:
        yield partial(_wrong_states, rows=1, with_inputs=True)
    yield _wrong_first_row


def _wrong_states(seen: Surprises, rows: int, with_inputs: bool = False) -> Explanation:
    now, n = seen.forecaster.lags, seen.forecaster.states
    values, holds = seen.values.copy(), np.ones(len(seen.values), bool)
    if with_inputs:
        values[:, now, n:] = np.where(
            seen.wild[:, now, n:], _smoothed(seen, now), values[:, now, n:]
        )
    else:
        # A state may answer a rare pulse of an input, of which the fit knows nothing.
        holds &= ~seen.wild[:, now - 1 : now + 1, n:].any(axis=(1, 2))
    first = seen.size(values, 0)
    for ahead in range(rows):
        expected, errors = seen.forecast(values, ahead)
        wrong = errors > SURPRISE
        values[:, now + ahead, :n][wrong] = expected[wrong]
        # A small surprise is not part of a far larger glitch that follows it.
        holds &= wrong.any(axis=1) & (LEFT**2 * errors.max(axis=1) < first)
    before, after = seen.size(seen.values, rows), seen.size(values, rows)
    echoes = before > np.maximum(SURPRISE, LEFT**2 * first)
    confirmed = echoes & (after <= np.maximum(LEFT * before, ORDINARY))
    exact = after < ORDINARY
    if rows == 1 and not with_inputs:
        holds &= confirmed | (exact & (seen.size(values, 2) < ORDINARY))
    else:
        holds &= confirmed
    return Explanation(values, holds, confirmed, exact & seen.unbroken(rows))


def _wrong_input(seen: Surprises, lag: int) -> Explanation:
    """An input leaps for one row, and the states do not answer."""
    row, n = seen.forecaster.lags - lag, seen.forecaster.states
    values, smoothed = seen.values.copy(), _smoothed(seen, row)
    each = np.arange(len(values))
    channel = np.nan_to_num(np.abs(smoothed - values[:, row, n:])).argmax(axis=1)
    values[each, row, n + channel] = smoothed[each, channel]
    after = np.maximum(seen.size(values, 0), seen.size(values, 1))
    exact = after < ORDINARY
    wild = seen.wild[each, row, n + channel]
    holds = exact | (
        wild & (after < LEFT * np.maximum(*(seen.size(seen.values, i) for i in (0, 1))))
    )
    return Explanation(values, holds, np.zeros(len(values), bool), exact)


def _smoothed(seen: Surprises, row: int) -> Array:
    """The inputs of `row`, brought between those of its neighbours in the piece."""
    inputs = seen.values[:, :, seen.forecaster.states :]
    before = np.where(seen.ages[:, row, None] > 0, inputs[:, max(row - 1, 0)], np.nan)
    after = np.where(seen.ages[:, row + 1, None] > 0, inputs[:, row + 1], np.nan)
    if row == 0:
        before = after
    return np.asarray(np.clip(inputs[:, row], np.fmin(before, after), np.fmax(before, after)))


def _wrong_first_row(seen: Surprises) -> Explanation:
    """Nothing forecasts a piece's first row, so its glitch shows as a surprise at the second."""
    now, n = seen.forecaster.lags, seen.forecaster.states
    values, never = seen.values.copy(), np.zeros(len(seen.values), bool)
    values[:, now - 1, :n] = np.nan
    younger = np.ones(len(values), int)
    errors = seen.forecaster.forecast(values[:, 1 : now + 2], younger)[1].max(axis=1)
    holds = (seen.ages[:, now] == 1) & seen.unbroken(1) & (errors < ORDINARY)
    return Explanation(values, holds, never, never)
