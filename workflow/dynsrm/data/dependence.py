"""Recognising trajectories that are pieces of one recording.

One piece begins where another was heading, and no other does. Among many independent trajectories
that also happens by chance, so each sign is weighed against what chance gives.
"""

import math

import numpy as np

from dynsrm.compute.arrays import Array, blocks
from dynsrm.data.anchors import resolution
from dynsrm.data.angles import lifted
from dynsrm.data.interpolation import interpolated
from dynsrm.data.scaling import Scaling
from dynsrm.data.trajectories import Trajectories

# How often each sign may appear in independent trajectories, and the matching normal quantile.
LEVEL, QUANTILE = 1e-4, 3.72
FEW_LEVEL = 0.003
MOST_ENDS = 1000
RIVALS = 30
MOST_ROWS = 20_000


def looks_cut(data: Trajectories, few: int = 0) -> bool:
    """Whether trajectories continue one another, in the order given or in any other.

    A group begins with its first trajectory and ends with its last, whatever happens between.
    The last `few` are also tested on their own, with all the others' starts to compare with.
    """
    if data.unit_count < 3:
        return False
    data = interpolated(lifted(data))
    n = data.states.shape[1]
    scaling = Scaling.of(data)
    centre, spread = scaling.centre[:n], scaling.spread[:n]
    first = data.starts[np.unique(data.units, return_index=True)[1]]
    last = (data.starts + data.lengths - 1)[::-1][np.unique(data.units[::-1], return_index=True)[1]]
    lags = min(max(int(np.median(data.age[last])) - 1, 1), 3 if n <= 30 else 1)

    def standard(rows: Array) -> Array:
        return (data.states[rows] - centre) / spread

    def past(rows: Array) -> Array:
        earlier = [rows - np.minimum(lag, data.age[rows]) for lag in range(lags)]
        driving = (
            np.nan_to_num((data.inputs[r] - scaling.centre[n:]) / scaling.spread[n:])
            for r in earlier
        )
        return np.column_stack([*map(standard, earlier), *driving, np.ones(len(rows))])

    # Where a trajectory is heading is a linear prediction, fitted inside the trajectories.
    inner = np.flatnonzero(data.age >= lags)
    inner = inner[:: 1 + len(inner) // MOST_ROWS]
    headings = past(last) @ np.linalg.lstsq(past(inner - 1), standard(inner))[0]
    starts, ends = standard(first), standard(last)
    step = float(np.quantile(np.linalg.norm(standard(inner) - standard(inner - 1), axis=1), 0.9))
    precision = max(float(np.linalg.norm(resolution(data.states) / spread)), 1e-7)
    return (
        _in_order(headings, starts)
        or (few > 1 and _last_in_order(headings, starts, few))
        or _in_order(headings[::-1], starts[::-1])
        or any(_matched(points, starts, step, precision) for points in (headings, ends))
    )


def _in_order(headings: Array, starts: Array) -> bool:
    """Is the next trajectory's start nearer than others' starts? By chance its rank is uniform."""
    count = len(starts)

    def distances(shift: int) -> Array:
        return np.linalg.norm(headings - np.roll(starts, -shift, axis=0), axis=1)[:-1]

    shifts = np.unique(np.linspace(2, count - 1, RIVALS).astype(int))
    own = distances(1)
    ranks = np.mean([np.sign(distances(shift) - own) for shift in shifts], axis=0)
    variance = (len(shifts) + 2) / (3 * len(shifts))
    return bool(ranks.mean() > QUANTILE * math.sqrt(variance / len(ranks)))


def _last_in_order(headings: Array, starts: Array, count: int) -> bool:
    """Fisher's combination of those ranks among all starts. So few need a looser level."""
    from scipy.special import gammainccinv

    evidence = 0.0
    for index in range(len(starts) - count, len(starts) - 1):
        distances = np.delete(np.linalg.norm(starts - headings[index], axis=1), index)
        evidence -= math.log(np.mean(distances <= distances[index]))
    return bool(evidence > gammainccinv(count - 1, FEW_LEVEL))


def _matched(headings: Array, starts: Array, step: float, precision: float) -> bool:
    """Is the nearest start much nearer than the second nearest?

    By chance, log(second ÷ nearest) is at most exponential with mean 1, which it is on a curve.
    """
    from scipy.special import gammainccinv

    chosen = np.arange(0, len(headings), 1 + len(headings) // MOST_ENDS)
    evidence = np.zeros(len(starts))
    lengths = (starts**2).sum(axis=1)
    for part in blocks(len(chosen), len(starts), cells=2**21):
        points = headings[chosen[part]]
        squares = lengths - 2 * points @ starts.T + (points**2).sum(axis=1)[:, None]
        squares[np.arange(len(points)), chosen[part]] = np.inf
        nearest, second = np.sqrt(
            np.maximum(np.partition(squares, 1, axis=1)[:, :2], precision**2)
        ).T
        # A start continues one trajectory at most, however many end near it.
        np.maximum.at(
            evidence, squares.argmin(axis=1), np.log(second / nearest) * (nearest <= step)
        )
    many = evidence.sum() > gammainccinv(len(chosen), LEVEL)
    return bool(many or evidence.max() > math.log(len(chosen) / LEVEL))
