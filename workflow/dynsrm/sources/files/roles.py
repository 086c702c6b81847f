"""Guessing which columns hold the time, the runs and their groups, from names and values."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from dynsrm.compute.arrays import Array
from dynsrm.data.period import LONGEST, SHORTEST
from dynsrm.data.signals import seconds_in
from dynsrm.errors import InputError
from dynsrm.sources.files import cells, dates
from dynsrm.sources.files.clock import COUNTDOWN, named_as_time, time_unit_of
from dynsrm.sources.files.misreadings import names_signals
from dynsrm.sources.files.table import Table

NUMBERED = r"([ _.-]?(id|no\.?|nr\.?|number|name|#))?"
TRAJECTORY = r"(run|trial|traj|trajectory|episode|experiment|batch|id)" + NUMBERED
GROUP = r"(group|subject|patient|participant|animal|day|session|rig|site|operator)" + NUMBERED
INPUT = r"(?-i:u\d*|u[A-Z_\[].*|U\d*)|.*(input|command|cmd|control|pump|throttle).*"
COUNTER = r"index|sample|step|row|record|column\d+"


def values_of(table: Table, index: int) -> Array:
    """A column's numbers. A stray word does not hide a signal: reading the file will name it."""
    column = table.columns[index]
    if column.dtype.kind in "mMc" or dates.looks_dated(table, index):
        return np.full(len(table), np.nan)
    try:
        return cells.numbers(table, index)
    except InputError:
        text = cells.as_text(column).str.removesuffix(cells.cell_unit(table, index))
        text = text.str.lower().replace(cells.SWITCHES).str.replace(",", ".")
        values = pd.to_numeric(text, errors="coerce").to_numpy(float)
        mostly = 2 * np.isfinite(values).sum() > (~cells.is_missing(text)).sum()
        return np.where(np.isfinite(values) & mostly, values, np.nan)


def time_steps(table: Table, index: int) -> Array | None:
    """From each row to the next, with the sign that most have. None if they cannot be read."""
    try:
        steps = np.diff(dates.times(table, index, None, None)[0])
    except InputError:
        return None
    return -steps if (steps < 0).sum() > (steps > 0).sum() else steps


def clocks(table: Table, counters: bool = True) -> list[int]:
    """The columns that keep time, the likeliest first. `counters` are whole numbers in a row."""
    named, inputs = named_as_time(table), table.named_like(INPUT)
    numbering, ranks = table.named_like(COUNTER), {}
    for index, column in enumerate(table.columns):
        dated, unit = dates.looks_dated(table, index), time_unit_of(table, index)
        declared = dated or index in named
        unit = "" if index in numbering else unit
        if not declared and (index in inputs or (unit and not seconds_in(unit))):
            continue
        if (steps := time_steps(table, index)) is None:
            if declared:
                ranks[index] = (True, True, True, 0.5)
            continue
        # Where the format keeps the runs apart, their time does not start again within one.
        restarts = not _inside(table).all() and (steps[_inside(table)] < 0).any()
        steps = steps[np.isfinite(steps)]
        if not (steps > 0).any() or np.mean(steps >= 0) <= 0.7:
            continue
        ratios = steps / np.median(steps[steps > 0])
        onward = ratios[ratios >= 0]
        # A state may ramp too, so without a name only stamps in whole ticks or seconds may jitter.
        jitters = bool(unit) or (column.dtype.kind in "iu" and index == 0 and (onward > 0).all())
        even = np.abs(onward - 1) <= (LONGEST - 1 if jitters else 0.01)
        # A speed may fall evenly through 0. Read as a time, it would reverse the rows.
        if not declared and not unit and np.median(np.diff(values := values_of(table, index))) < 0:
            even &= np.nanmin(values) >= 0
        counts = not declared and not unit and np.median(steps) == 1
        if declared or (len(onward) > 2 and even.mean() >= 0.8 and (counters or not counts)):
            evenness = float(np.mean(np.abs(ratios - 1) <= 1 - SHORTEST))
            ranks[index] = (declared or bool(unit), not counts, not restarts, round(evenness, 1))
    return sorted(ranks, key=lambda index: ranks[index], reverse=True)


def time_column(table: Table, candidates: Sequence[int]) -> int | None:
    """Of the `clocks`, the first that is no countdown, and says more than the rows' order."""
    countdowns, counters = table.named_like(COUNTDOWN), table.named_like(COUNTER)
    for index in candidates:
        plain = index in counters and (np.diff(values_of(table, index))[_inside(table)] == 1).all()
        if index not in countdowns and not plain:
            return index
    return None


def trajectory_column(table: Table, time: int | None, used: Sequence[int] = ()) -> int | None:
    """Labels that have a run's name, or that change just where the time or the signals jump."""
    named, inside = table.named_like(TRAJECTORY), _inside(table)
    steps = None if time is None else time_steps(table, time)
    restarts = breaks = np.zeros(len(inside), bool)
    if steps is not None and (steps > 0).any():
        restarts = (steps < 0) & inside
        breaks = restarts | (steps > LONGEST * np.median(steps[steps > 0]))
    ranks = {}
    for index in sorted(set(range(len(table.columns))) - {time, *used}):
        if index not in named and (not _may_label(table, index) or names_signals(table, index)):
            continue
        codes, labels = pd.factorize(table.columns[index])
        changes = (np.diff(codes) != 0) & inside
        if 2 * len(labels) > len(table) or not (changes.any() or index in named):
            continue
        at_restarts = not (restarts & ~changes).any()
        once_each = changes.sum() < len(labels) * (1 + (~inside).sum())
        if index in named or (
            at_restarts
            and (restarts.any() or once_each)
            and (breaks[changes].mean() >= 0.9 or _counts_jumps(table, index, changes, once_each))
        ):
            ranks[index] = (
                at_restarts,
                index in named,
                once_each,
                _counts(table, index),
                len(labels),
            )
    return max(ranks, key=lambda index: ranks[index], default=None)


def group_column(table: Table, runs: Array, used: Sequence[int | None]) -> int | None:
    """Labels that stay the same within each of the `runs`, and that several runs share."""
    named, inside = table.named_like(GROUP), np.diff(runs) == 0
    for index in [*named, *range(len(table.columns))]:
        if index in used or (index not in named and np.isfinite(values_of(table, index)).any()):
            continue
        codes, labels = pd.factorize(table.columns[index])
        shared = 1 < len(labels) <= (~inside).sum()
        if shared and codes.min() >= 0 and not np.diff(codes)[inside].any():
            return index
    return None


def _inside(table: Table) -> Array:
    """Whether each step stays within a trajectory that the format keeps apart."""
    return np.diff(table.owner) == 0


def _may_label(table: Table, index: int) -> bool:
    """Text or whole numbers, with no unit and no input's name."""
    if cells.unit(table, index) or index in table.named_like(INPUT):
        return False
    column = table.columns[index]
    return bool((column == column.round()).all()) if column.dtype.kind == "f" else True


def _counts(table: Table, index: int) -> bool:
    """Whether the labels are text, or count from 0 or 1."""
    column = table.columns[index]
    if column.dtype.kind not in "fiu":
        return bool(np.isnan(values_of(table, index)).all())
    return bool(column.min() in (0, 1) and np.ptp(column) < len(pd.unique(column)))


def _counts_jumps(table: Table, index: int, changes: Array, once_each: bool) -> bool:
    """Whether a signal jumps at each new label. After a step of an input it would keep moving."""
    if not (once_each and changes.sum() > 1 and _counts(table, index)):
        return False
    after = np.roll(changes, 1)
    for other in set(range(len(table.columns))) - {index}:
        moves = pd.Series(np.abs(np.diff(values_of(table, other))))
        moving = moves[~changes].median() > 0
        if moving and moves[changes].median() > 3 * max(moves[after].median(), moves.median()):
            return True
    return False
