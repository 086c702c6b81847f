"""Checking a time column."""

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.data.trajectories import as_slice
from dynsrm.errors import InputError
from dynsrm.sources.files.table import Table

# A step outside this range, in medians, is not one sampling period.
SHORTEST, LONGEST = 0.5, 1.5


def check_time(
    table: Table, column: int, times: Array, rows: Array, owner: Array
) -> tuple[float | None, Array]:
    """The sampling period, and the positions of the rows that follow a gap.

    `times` and `owner` are grouped by trajectory, and `rows` holds each one's row in the table.
    """
    known = np.flatnonzero(np.isfinite(times))
    chosen = as_slice(known)
    inside = as_slice(np.flatnonzero(np.diff(owner[chosen]) == 0))
    before, after, steps = known[:-1][inside], known[1:][inside], np.diff(times[chosen])[inside]
    if (steps <= 0).any():
        at = int(np.argmax(steps <= 0))
        what = "repeats that of" if steps[at] == 0 else "runs backwards from"
        cure = (
            "Sort the rows by time, remove repeats, or name the column of runs under `trajectory`."
        )
        raise table.fault(
            rows[after[at]], column, f"time {what} {table.row(rows[before[at]])}. {cure}"
        )
    if not len(steps):
        return None, after
    if steps.max() <= 1.001 * steps.min():
        return float(f"{steps.mean():.9g}"), after[:0]
    median = float(np.quantile(steps, 0.5, method="lower"))
    ordinary = (steps >= SHORTEST * median * (1 - 1e-9)) & (steps <= LONGEST * median * (1 + 1e-9))
    # Coarse stamps of a steady clock take two step sizes, and never stray from a straight line.
    steady = np.ptp(np.cumsum(steps - steps.mean())) <= 1.5 * steps.min()
    if steady and (~ordinary).sum() >= max(10, len(steps) / 10):
        return float(f"{steps.mean():.6g}"), after[:0]

    # Jitter averages out over a trajectory. Another sampling period does not.
    owners = owner[after]
    counts = np.bincount(owners)
    regular = np.bincount(owners, ordinary)
    means = np.bincount(owners, steps * ordinary) / np.maximum(regular, 1)
    allowed = (0.02 + 1 / np.maximum(regular, 1)) * median
    odd = (counts >= 4) & (
        (regular == 0) | (np.abs(means - np.median(means[regular > 0])) > allowed)
    )
    if odd.any():
        at = int(np.argmax(odd[owners]))
        raise InputError(
            f"{table.path}: the trajectory from {table.row(rows[before[at]])} is sampled every "
            f"{np.median(steps[owners == owners[at]]):.6g}, and others every {median:.6g}. "
            "Resample to one period."
        )
    mean = float(steps[ordinary].mean())
    return float(f"{median if abs(mean / median - 1) < 0.005 else mean:.9g}"), after[~ordinary]
