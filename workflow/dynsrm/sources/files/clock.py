"""A time column's name and unit, its period, and its gaps."""

import re

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.data.signals import seconds_in, split_unit
from dynsrm.data.trajectories import as_slice
from dynsrm.errors import InputError
from dynsrm.sources.files import cells
from dynsrm.sources.files.table import Table

# A step outside this range, in medians, is not one sampling period.
SHORTEST, LONGEST = 0.5, 1.5
# So many of those in a row are another sampling rate, and no gaps.
ANOTHER_RATE = 10
# Numbers of steps over which the mean period must stay the same.
WINDOWS = (16, 128, 1024)
TIME = (
    r"((?-i:t)|[a-z]*time|tempo|zeit|temps|date|datum|timestamp|elapsed|seconds|millis|micros"
    r"|tout|x_value|year)([ _./-].*)?"
)
COUNTDOWN = r".*(remain|left|countdown|to[ _]go).*"


def time_unit_of(table: Table, index: int) -> str:
    """From `t [s]`, `t_ms`, `Time/s` or `millis`, or from the cells."""
    last_word = re.split(r"[ _/]", table.headings[index])[-1]
    alone = last_word == table.headings[index]
    named = seconds_in(last_word) and not (alone and len(last_word) < 2)
    return cells.unit(table, index) or (last_word if named else "")


def named_as_time(table: Table) -> list[int]:
    """`T` alone may be a temperature, and `t [°C]` is one. A countdown is no time."""
    named = sorted(set(table.named_like(TIME)) - set(table.named_like(COUNTDOWN)))
    units = {index: split_unit(table.headings[index])[1] for index in named}
    return [i for i in named if not re.fullmatch(r"[°º].*|K|deg ?[CF]|[CF]", units[i])]


def check_time(
    table: Table, column: int, times: Array, rows: Array, owner: Array
) -> tuple[float | None, Array]:
    """The sampling period, and the positions of the rows that follow a gap.

    `times` and `owner` are grouped by trajectory, and `rows` holds each one's row in the table.
    """
    before = np.flatnonzero(np.diff(owner) == 0)
    after, steps = before + 1, np.diff(times)[as_slice(before)]
    if (steps <= 0).any():
        at = int(np.argmax(steps <= 0))
        what = "repeats that of" if steps[at] == 0 else "runs backwards from"
        cure = (
            "If another run starts here, name the column of runs under `trajectory`, or choose one "
            "run with `rows`. If a stamp is wrong, correct it. If the stamps are too coarse, give "
            "`dt` in place of `time`."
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
    if (changed := _at_another_rate(steps, ordinary)).any():
        raise _mixed_rates(table, column, steps, changed, rows[before], rows[after])
    mean = float(steps[ordinary].mean())
    return float(f"{median if abs(mean / median - 1) < 0.005 else mean:.9g}"), after[~ordinary]


def _at_another_rate(steps: Array, ordinary: Array) -> Array:
    """The steps in stretches whose mean period differs from the usual one by more than jitter."""

    def covered(odd: Array, width: int, stride: int, size: int) -> Array:
        starts = stride * np.flatnonzero(odd)
        edges = np.bincount(starts, minlength=size + 1) - np.bincount(
            starts + width, None, size + 1
        )
        return np.cumsum(edges[:-1]) > 0

    changed = np.zeros(len(steps), bool)
    if np.count_nonzero(~ordinary) >= ANOTHER_RATE:
        counts = np.append(0, np.cumsum(ordinary))
        runs = counts[ANOTHER_RATE:] == counts[:-ANOTHER_RATE]
        changed = covered(runs, ANOTHER_RATE, 1, len(steps))
    regular = steps if ordinary.all() else steps[ordinary]
    # A change of rate adds next to nothing to the differences between neighbouring steps.
    jitter = np.linalg.norm(np.diff(regular)) / np.sqrt(2 * len(regular))
    sums = np.append(0, np.cumsum(regular))
    for width in (width for width in WINDOWS if 2 * width <= len(regular)):
        stride = width // 4
        local = (sums[width::stride] - sums[:-width:stride]) / width
        # The median window of two equally long stretches would straddle both.
        quartiles = np.quantile(local, (0.5, 0.25, 0.75), method="lower")
        usual = max(quartiles, key=lambda q: np.count_nonzero(np.abs(local - q) < 0.03 * q))
        allowed = (0.03 + 1.5 / width) * usual + 5 * jitter / np.sqrt(width)
        if (odd := np.abs(local - usual) > allowed).any():
            changed[ordinary] |= covered(odd, width, stride, len(regular))
            break
    return changed


def _mixed_rates(
    table: Table, column: int, steps: Array, changed: Array, before: Array, after: Array
) -> InputError:
    edges = np.flatnonzero(np.diff(changed, prepend=True, append=True)).reshape(-1, 2)
    cure = "Resample to one period."
    if len(edges) and (table.lengths is None or len(table.lengths) == 1):
        start, end = edges[np.argmax(np.diff(edges))]
        rows = table.first_row + np.append(before[start:end], after[start:end])
        cure = (
            "Resample to one period, or use the longest stretch that steps by "
            f"{np.median(steps[start:end]):.6g}, with `rows: [{rows.min()}, {rows.max() + 1}]`."
        )
    problem = f"the period varies, and is {np.median(steps[changed]):.6g} from about here on."
    return table.fault(before[changed.argmax()], column, f"{problem} {cure}")
