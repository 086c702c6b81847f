"""Recordings that are sampled much faster than their states move."""

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.data.scaling import moments
from dynsrm.data.segments import evenly, predictable_pieces
from dynsrm.data.trajectories import Trajectories, stretches

STRIDES = (32, 24, 16, 12, 8, 6, 4, 3)
# What must be left of the data, and of a typical trajectory.
FEWEST_ROWS, SHORTEST = 1400, 100
# A straight line over two strides may miss by this share of a state's spread, and of its noise.
CURVATURE, NOISE = 0.005, 0.3
MOST_ROWS = 20_000


def oversampling(data: Trajectories) -> int:
    """The largest stride at which the states are still smooth, or 1."""
    most = min(data.transitions // FEWEST_ROWS, data.typical_length // SHORTEST)
    spread = moments(data.states)[1]
    for stride in (stride for stride in STRIDES if stride <= most):
        rows = evenly(np.flatnonzero(data.age >= 2 * stride), MOST_ROWS) - stride
        noise, miss = (
            np.mean(
                ((data.states[rows - k] + data.states[rows + k]) / 2 - data.states[rows]) ** 2, 0
            )
            for k in (1, stride)
        )
        if (miss <= (1 + NOISE**2) * noise + (CURVATURE * spread) ** 2).all():
            return stride
    return 1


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
