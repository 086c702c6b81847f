"""Straight lines between readings, where a rough value is better than none."""

from dataclasses import replace

import numpy as np

from dynsrm.data.trajectories import Trajectories


def interpolated(data: Trajectories, causal: bool = False) -> Trajectories:
    """Bridged data with every state filled in. Beyond its readings a state keeps the nearest.

    With `causal` it keeps each reading until the next. One that a piece never reads takes its mean.
    No score or bound may rest on these values.
    """
    if not data.signals.bridged or data.measured.all():
        return data
    states, rows, time = data.states.copy(), np.arange(len(data.states)), data.elapsed
    firsts = rows - data.age
    piece = np.cumsum(data.age == 0) - 1
    ends = firsts + np.bincount(piece)[piece]
    for column in states.T:
        read = ~np.isnan(column)
        before = np.maximum.accumulate(np.where(read, rows, -1))
        after = np.minimum.accumulate(np.where(read, rows, len(rows))[::-1])[::-1]
        has_before, has_after = before >= firsts, after < ends
        before = np.where(has_before, before, np.where(has_after, after, rows))
        after = np.where(has_after, after, before)
        span = time[after] - time[before]
        share = (time - time[before]) / np.where((span > 0) & (not causal), span, np.inf)
        line = column[before] + share * (column[after] - column[before])
        column[:] = np.where(np.isnan(line), column[read].mean() if read.any() else 0, line)
    return replace(data, states=states)
