"""A steady clock that skipped many samples, put back on its grid so that maps can compete."""

from dataclasses import replace

import numpy as np

from dynsrm.data.period import ANOTHER_RATE, find_period
from dynsrm.data.trajectories import Trajectories, stretches

# With more steps than this share that skip samples, little is left of the grid.
MOST_SKIPPING = 0.25
# How far, in periods, a step may be from a whole number of them.
OFF_GRID = 0.3


def with_skipped_rows(data: Trajectories) -> Trajectories:
    """Uneven `data` with a row without readings for each skipped sample, if that makes them even.

    Such a row keeps the inputs of the row before it.
    """
    if not data.signals.uneven:
        return data
    periods = data.steps / (data.signals.period or 1)
    counts = periods.round().astype(int)
    skipping = np.append(0, np.cumsum(counts > 1))
    if (
        counts.min() < 1
        or np.abs(periods - counts).max() > OFF_GRID
        or not 0 < skipping[-1] <= MOST_SKIPPING * data.transitions
        or counts.sum() > 2 * len(counts)
        or (skipping[ANOTHER_RATE:] - skipping[:-ANOTHER_RATE] == ANOTHER_RATE).any()
    ):
        return data
    rows, late = np.repeat(np.arange(len(counts)), counts), stretches(0 * counts, counts)
    stamps = data.elapsed[rows] + late * (data.steps / counts)[rows]
    period, _, uneven = find_period(stamps[~np.isnan(stamps)], data.owner[rows][~np.isnan(stamps)])
    if uneven:
        return data
    remark = f"{np.count_nonzero(late):,} skipped samples count as rows without a reading."
    return replace(
        data.taken(rows),
        states=np.where(late[:, None] > 0, np.nan, data.states[rows]),
        stamps=stamps,
        remarks=(*data.remarks, remark),
    ).with_signals(period=period, uneven=False)
