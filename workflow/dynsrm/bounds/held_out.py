"""Bounds from test data that played no part in making the model."""

import math
from collections.abc import Callable

import numpy as np
from scipy.special import betaincinv, logsumexp

from dynsrm.compute.arrays import Array

BETS = np.array([0.99, 0.8, 0.4, 0.2, 0.1, 0.05])


def _least_rejected(log_wealth: Callable[[float], float], failure: float) -> float:
    """The least mean at which the rising `log_wealth` reaches log(1/failure), rounded up; or 1."""
    low, high = 0.0, 1.0
    while high - low > 1e-9 * high:
        middle = (low + high) / 2
        low, high = (low, middle) if log_wealth(middle) >= -math.log(failure) else (middle, high)
    return high


def _check_range(values: Array) -> None:
    if not ((values >= 0) & (values <= 1)).all():
        raise ValueError("The values must lie in [0, 1].")


def mean_bound(values: Array, failure: float) -> float:
    """Waudby-Smith and Ramdas's betting bound on the mean of independent `values` in [0, 1].

    Their order must be unrelated to their size.
    """
    _check_range(values)
    counts = np.arange(2, len(values) + 2)
    means = (1 / 2 + np.cumsum(values)) / counts
    variances = (1 / 4 + np.cumsum((values - means) ** 2)) / counts
    bets = np.sqrt(-2 * math.log(failure) / (len(values) * np.append(1 / 4, variances[:-1])))

    def log_wealth(mean: float) -> float:
        return float(np.log1p(np.minimum(bets, 0.99 / (1 - mean)) * (mean - values)).cumsum().max())

    return _least_rejected(log_wealth, failure)


def sequential_bound(values: Array, failure: float) -> float:
    """A bound on the average of E[value | the past], for any dependent `values` in [0, 1].

    The bets are constant: those of `mean_bound` vary, and fail when the conditional mean does.
    """
    _check_range(values)
    losses = np.array([np.log1p(-bet * values).sum() for bet in BETS])

    def log_wealth(mean: float) -> float:
        return float(logsumexp(losses - len(values) * np.log1p(-BETS * mean))) - math.log(len(BETS))

    return _least_rejected(log_wealth, failure)


def proportion_bound(hits: int, trials: int, failure: float) -> float:
    """Clopper and Pearson's upper bound on a probability."""
    return 1.0 if hits == trials else float(betaincinv(hits + 1, trials - hits, 1 - failure))


def tolerance_rank(count: int, coverage: float, failure: float) -> int | None:
    """Wilks: the least rank, from 1, whose score bounds the share `coverage` of future scores."""
    ranks = np.arange(max(1, math.floor(count * coverage) - count // 2), count + 1)
    # The share below the r-th of m scores follows Beta(r, m − r + 1).
    enough = betaincinv(ranks, count - ranks + 1, failure) >= coverage * (1 - 1e-12)
    return int(ranks[enough][0]) if enough.any() else None


def fewest_for(coverage: float, failure: float) -> int:
    """How many scores it takes for their largest to bound that share."""
    return math.ceil(math.log(failure) / math.log(coverage) - 1e-9)
