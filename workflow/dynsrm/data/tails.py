"""Whether errors are too large to be the extremes of a heavy tail."""

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.data.explanations import SURPRISE

# The chance of a false alarm in a signal whose errors have a power-law tail.
LEVEL = 0.002
# The tail is the largest errors: this share of them, and this many at least.
TAIL_SHARE, TAIL_COUNT = 0.03, 10
# However heavy the tail, an error that passes all others by this factor is not part of it.
CONFIRMED_GAP, GAP = 5, 30


def beyond_the_tail(sizes: Array, confirmed: Array, errors: Array) -> Array:
    """Which suspects' `sizes` are too large to be among the honest `errors`.

    A suspect that fails joins those errors, so a heavy tail takes its own members back. One that
    the next row has `confirmed` cannot be a disturbance, and needs less.
    """
    count = min(max(round(TAIL_SHARE * len(errors)), TAIL_COUNT) + 1, len(errors))
    honest = _largest(errors, count)
    # Where real steps abound, two in a row or one at a trial's end look like a glitch.
    real = honest * (honest > SURPRISE)
    beyond = sizes > 2 * np.where(confirmed, real[min(TAIL_COUNT, count - 1)], real[0])
    while beyond.any():
        tail = _largest(np.append(honest, sizes[~beyond]), count).clip(0.5)
        # Steps of one size make a tail that is heavy but ends.
        ended = max(_limit(tail[: TAIL_COUNT + 1], LEVEL), 3 * tail[0])
        limit = min(_limit(tail, LEVEL * beyond.sum()), ended)
        gap = np.where(confirmed, CONFIRMED_GAP, GAP) * tail[0]
        failed = beyond & (sizes <= np.minimum(limit, gap))
        if not failed.any():
            break
        beyond &= ~failed
    return np.asarray(beyond)


def _largest(values: Array, count: int) -> Array:
    return np.sort(np.partition(values, -count)[-count:])[::-1]


def _limit(tail: Array, level: float) -> float:
    """What a sample with this falling Pareto tail passes `level` times, by Hill's estimate."""
    count, excess = len(tail) - 1, np.log(tail[:-1] / tail[-1]).sum()
    return float(tail[-1] * np.exp(min(excess * ((count / level) ** (1 / count) - 1), 200)))
