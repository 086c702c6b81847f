"""A band that adapts: each miss widens it, and each hit narrows it a little.

Each length of forecast has its own factor q. With the step η, after T forecasts and on any data,

    misses ≤ (1 − coverage)·T + log(q/q₀)/η
"""

import math

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.compute.compilation import CompiledLoop
from dynsrm.model.widths import Band, extended

# Every length of forecast up to this has a factor of its own. Longer ones share the next rung's.
DENSE_RUNGS, RUNG_RATIO = 20, 1.2
# η for forecasts of one row, and the least share of its start that a factor may reach.
FIRST_RATE, LEAST_SHARE = 0.3, 1e-6
# Long forecasts overlap, and so miss in bursts. η falls with this power of their length.
SLOWING = 0.7
# The rows of `ladder`, which has a column for each length that has its own factor.
LENGTH, RATE, FLOOR, LOG_FACTOR = range(4)
# The score of a forecast that no reading has tested yet, and of one that was never made.
UNTESTED, NOT_MADE = -1.0, -2.0


class LiveBand:
    """A forecast is made before every row, and is open until `horizon` rows have tested it."""

    def __init__(self, band: Band, horizon: int, coverage: float) -> None:
        rungs = DENSE_RUNGS * RUNG_RATIO ** np.arange(math.log(horizon, RUNG_RATIO))
        lengths = np.unique(np.r_[1 : DENSE_RUNGS + 1, rungs.round(), horizon].clip(max=horizon))
        first = np.log(band.factors[lengths.astype(int).clip(max=len(band.factors)) - 1])
        self.ladder = np.array(
            [lengths, FIRST_RATE / lengths**SLOWING, first + math.log(LEAST_SHARE), first]
        )
        self.issued, self.scores = np.zeros((horizon, len(lengths))), np.full(horizon, NOT_MADE)
        self._shape, self._level = extended(band.shape, horizon), 1 - coverage
        self._rungs = np.searchsorted(lengths, np.arange(horizon + 1)).tolist()
        self._close_row = _close_row.compiled
        nothing = np.full(self._shape.shape, np.nan)
        self.close_row(0, np.zeros_like(nothing), nothing, nothing)
        self.forget()

    def half_widths(self, steps: int) -> Array:
        within = min(steps, len(self._shape))
        widths = (
            math.exp(min(self.ladder[LOG_FACTOR, self._rungs[within]], 600)) * self._shape[:within]
        )
        if steps > within:
            return np.vstack([widths, np.full((steps - within, widths.shape[1]), np.inf)])
        return widths

    def close_row(self, row: int, stepped: Array, errors: Array, runs: Array) -> None:
        """Score the open forecasts on a row, adapt the factors of those that end, and age the rest.

        The forecast at position a was made a rows ago. `stepped` holds its next state and its
        prediction, and `errors` its errors, NaN where a reading was lost. `runs` gets the states.
        """
        own = (self._shape, self.ladder, self.issued, self.scores)
        self._close_row(row, self._level, stepped, errors, runs, *own)

    def forget(self) -> None:
        """Drop the open forecasts."""
        self.scores[:] = NOT_MADE


@CompiledLoop
def _close_row(
    row: int,
    level: float,
    stepped: Array,
    errors: Array,
    runs: Array,
    shape: Array,
    ladder: Array,
    issued: Array,
    scores: Array,
) -> None:
    horizon, size = len(scores), stepped.shape[1] - errors.shape[1]
    for rung in range(ladder.shape[1]):
        issued[row % horizon, rung] = ladder[LOG_FACTOR, rung]
    scores[0] = UNTESTED
    for age in range(horizon):
        for signal in range(errors.shape[1] if scores[age] != NOT_MADE else 0):
            if not np.isfinite(stepped[age, size + signal]):
                errors[age, signal] = np.inf
            excess = abs(errors[age, signal]) / shape[age, signal]
            if excess > scores[age]:
                scores[age] = excess
    for rung in range(ladder.shape[1]):
        age = int(ladder[LENGTH, rung]) - 1
        if scores[age] >= 0:
            inside = np.log(scores[age]) <= issued[(row - age) % horizon, rung]
            change = ladder[RATE, rung] * ((0.0 if inside else 1.0) - level)
            ladder[LOG_FACTOR, rung] = max(ladder[LOG_FACTOR, rung] + change, ladder[FLOOR, rung])
    for age in range(horizon - 1, 0, -1):
        scores[age] = scores[age - 1]
        for entry in range(size):
            runs[age, entry] = stepped[age - 1, entry]
