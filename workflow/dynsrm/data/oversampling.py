"""Recordings that are sampled much faster than their states move."""

from itertools import takewhile

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.data.scaling import moments
from dynsrm.data.segments import evenly, predictable_pieces
from dynsrm.data.trajectories import Trajectories, stretches

STRIDES = (3, 4, 6, 8, 12, 16, 24, 32)
# What must be left of the data, and of a typical trajectory.
FEWEST_ROWS, SHORTEST = 1400, 100
# A straight line over two strides may miss by this share of a state's spread, and of its noise.
CURVATURE, NOISE = 0.005, 0.3
# A miss of this share of the spread over two rows is no sensor's noise: the state itself jumps.
ROUGH = 0.5
MOST_ROWS = 20_000


def oversampling(data: Trajectories) -> int:
    """The largest stride up to which the states are smooth, or 1."""
    most = min(data.transitions // FEWEST_ROWS, data.typical_length // SHORTEST)
    spread = moments(data.states)[1]

    def is_smooth(stride: int) -> bool:
        rows = evenly(np.flatnonzero(data.age >= 2 * stride), MOST_ROWS) - stride
        noise, miss = (
            np.mean(
                ((data.states[rows - k] + data.states[rows + k]) / 2 - data.states[rows]) ** 2, 0
            )
            for k in (1, stride)
        )
        straight = miss <= (1 + NOISE**2) * noise + (CURVATURE * spread) ** 2
        return bool((straight & (noise <= (ROUGH * spread) ** 2)).all())

    # Each shorter stride must pass too, since a wave looks flat at a multiple of its period.
    return max(takewhile(is_smooth, (stride for stride in STRIDES if stride <= most)), default=1)


def strided(data: Trajectories, stride: int, feedthrough: bool) -> tuple[Trajectories, Array]:
    """Every `stride`-th row of each piece, with the mean input until the next; and those rows."""
    firsts, lengths = predictable_pieces(data, feedthrough)
    firsts, counts = firsts[lengths > stride], (lengths[lengths > stride] - 1) // stride + 1
    rows = np.repeat(firsts, counts) + stride * stretches(0 * counts, counts)
    # The last row's inputs act on nothing further, so they need no mean.
    spans = np.minimum(
        np.arange(stride), np.repeat(rows[np.cumsum(counts) - 1], counts)[:, None] - rows[:, None]
    )
    inputs = data.inputs[rows[:, None] + spans].mean(axis=1)
    return Trajectories(data.states[rows], inputs, counts, data.signals), rows
