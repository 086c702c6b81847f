"""Evidence that some stretch of values in [0, 1] had a conditional mean above a level.

For each start and bet λ, the product of (1 + λz)/(1 + λ·E[z | past]) is a martingale. While the
stretch's mean level is at most p it is, by AM–GM, at least the same product with p. Start k gets
the share 1/(k(k + 1)) of the failure probability, so Ville's inequality covers any length of time.
"""

import math

import numpy as np

from dynsrm.compute.arrays import Array

BETS = np.array([0.5, 2, 8, 32])


def _gains(values: Array, level: float) -> Array:
    return np.log1p(BETS * values[:, None]) - np.log1p(BETS * level)


def strongest_evidence(values: Array, level: float) -> float:
    """The logarithm of the most that any bet wins on any stretch of the `values`."""
    totals = _gains(values, level).cumsum(axis=0)
    return float((totals - np.minimum.accumulate(totals).clip(max=0)).max(initial=0))


def log_wealth(values: Array, level: float, before: Array, count: int) -> tuple[Array, Array]:
    """log M of each bet after each of the `values`, and the position where it last restarted.

    They follow `count` earlier values, which left log M at `before` (−∞ at first). A restart among
    those is −1.
    """
    gains = _gains(values, level)
    totals, numbers = gains.cumsum(axis=0), count + 1.0 + np.arange(len(values))[:, None]
    # Mₖ = max(Mₖ₋₁, 1/(k(k + 1)))·gainₖ, unrolled.
    fresh = -np.log(numbers * (numbers + 1)) - (totals - gains)
    best = np.maximum(np.maximum.accumulate(fresh), before)
    restarts = np.where(fresh >= best, np.arange(len(values))[:, None], -1)
    return totals + best, np.maximum.accumulate(restarts)


def log_threshold(failure: float) -> float:
    """With probability 1 − `failure`, log M only ever reaches this on stretches above the level."""
    return math.log(len(BETS) / failure)
