"""From a table's columns to trajectories."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dynsrm.compute.arrays import Array, complete
from dynsrm.data.signals import PERIOD_TOLERANCE, Signals, seconds_in, split_unit
from dynsrm.data.timing import bridged_if_needed, on_times
from dynsrm.data.trajectories import Trajectories
from dynsrm.errors import InputError
from dynsrm.sources.files import cells, dates, misreadings
from dynsrm.sources.files.clock import require_rising, time_unit_of
from dynsrm.sources.files.notes import Note
from dynsrm.sources.files.ordering import Order, grouped, in_time, one_row_an_instant
from dynsrm.sources.files.reading import Reading
from dynsrm.sources.files.table import Table
from dynsrm.sources.files.thinning import rows_since_anchor, thinned

ROLES = ("time", "trajectory", "group")


@dataclass(frozen=True)
class Recording:
    """`rows` holds each row's place in the table, or −1 for a NaN row that marks a gap."""

    data: Trajectories
    rows: Array
    notes: tuple[Note, ...]


def recording(table: Table, reading: Reading) -> Recording:
    """Grouped by trajectory, with a row of NaN at each gap in time. `every` is not applied yet."""
    found, names = _columns(table, reading)
    measured = found["states"] + found["inputs"]
    columns = [_signal(table, index, reading) for index in measured]
    # Runs are often numbered afresh for each subject, so the two labels together name a run.
    labelled = [index for key in ("group", "trajectory") for index in found.get(key, ())]
    misreadings.refuse_long_format(table, measured, labelled, list(names))
    if "time" in found:
        clock = found["time"][0]
        order, times, columns, time_unit = _timed(table, reading, clock, labelled, columns)
        period, gaps = None, order.rows[:0]
    else:
        order, period, time_unit = grouped(table, labelled), reading.dt, table.time_unit
        period = period or table.defaults.get("dt")
        misreadings.refuse_falling_stamps(table, list(names))
        gaps = _lost_samples(table, order)

    rows, owner = order.rows, order.owner
    if len(gaps):
        # A gap has the place of the row after it.
        rows, owner = np.insert(rows, gaps, rows[gaps]), np.insert(owner, gaps, owner[gaps])
    if labelled or order.notes or len(gaps):
        columns = [column[rows] for column in columns]
    count = len(found["states"])
    states = np.column_stack(columns[:count])
    inputs = np.column_stack(columns[count:] or [states[:, :0]])
    units = {names[index]: cells.unit(table, index) for index in measured}
    signals = Signals(
        states=tuple(names[index] for index in found["states"]),
        inputs=tuple(names[index] for index in found["inputs"]),
        units={name: unit for name, unit in units.items() if unit},
        period=period,
        time_unit=time_unit,
        columns={key: names[found[key][0]] for key in ROLES if key in found},
    )
    lengths = np.diff(np.searchsorted(owner, np.arange(owner[-1] + 2)))
    places, sources = table.places(rows)
    data = Trajectories(states, inputs, lengths, signals, places=places, sources=sources)
    for column in found.get("group", ()):
        codes, labels = cells.labels(table, column)
        data = replace(data, groups=codes[rows[data.starts]], group_labels=labels)
    inserted = gaps + np.arange(len(gaps))
    states[inserted], inputs[inserted], rows[inserted] = np.nan, np.nan, -1
    if "time" in found:
        data = on_times(data, times[rows])
        rows = rows_with_gaps(data, rows)
        _require_dt(table, clock, reading.dt, data.signals)
    empty = table.empty_rows("Empty, and " + ("skipped" if "time" in found else "taken as lost"))
    return Recording(data, rows, table.notes + empty + order.notes)


def rows_with_gaps(data: Trajectories, rows: Array) -> Array:
    """The table's `rows`, with −1 wherever `data` mark a gap in time."""
    placed = np.full(len(data.states), -1)
    placed[~np.isnan(data.elapsed)] = rows[rows >= 0]
    return placed


def usable(table: Table, reading: Reading) -> tuple[Trajectories, tuple[Note, ...]]:
    """The table's trajectories, thinned and trimmed, and a count of each row that is not used."""
    read = recording(table, reading)
    data, rows, notes = read.data, read.rows, read.notes
    if reading.every > 1:
        data, kept = thinned(data, reading.every, rows_since_anchor(data, rows < 0, reading.every))
        between = np.delete(rows, kept)
        notes += table.note(f"Thinned out by `every: {reading.every}`", between[between >= 0])
        rows = rows[kept]
    data = bridged_if_needed(data)
    if data.measured.all() and data.lengths.min() > 1 and not np.isnan(data.inputs).any():
        return data, notes
    unused = (rows >= 0) & (data.age == 0) & (np.append(data.age[1:], 0) == 0)
    if data.signals.bridged:
        # No reading shows what the rows after the last one did.
        unused |= (rows >= 0) & ~data.within_readings
    if table.lengths is not None and len(table.lengths) > 1:
        # In a batch, NaN after a trajectory's last reading is padding.
        filled = ~(np.isnan(data.states).all(axis=1) & np.isnan(data.inputs).all(axis=1))
        last = np.maximum.reduceat(np.where(filled, data.time, -1), data.starts)
        unused &= data.time <= last[data.owner]
    notes += table.note("Left out for a missing state", rows[unused & ~data.scored])
    notes += table.note("Left out, with a gap on either side", rows[unused & data.scored])
    # The last input acts on nothing, and is often left out.
    cut = ~unused & data.passable & ~complete(data.inputs) & np.append(data.passable[1:], False)
    cut[data.starts + data.lengths - 1] = False
    notes += table.note("A missing input cuts the trajectory", rows[cut])
    return data.trimmed(), notes


def _columns(table: Table, reading: Reading) -> tuple[dict[str, list[int]], dict[int, str]]:
    """The positions of each key's columns, and each used column's name."""

    def given(key: str) -> Any:
        value = getattr(reading, key)
        return table.defaults.get(key) if value is None else value

    if not given("states"):
        raise InputError(
            f"{table.path}: choose `states` among its columns: {', '.join(table.headings[:30])}."
        )
    wanted = {key: list(given(key) or ()) for key in ("states", "inputs")}
    wanted |= {key: [given(key)] for key in ROLES if given(key) is not None}
    found = {
        key: [table.find(column, key) for column in columns] for key, columns in wanted.items()
    }
    if reading.states is None:
        others = [index for key in found if key != "states" for index in found[key]]
        wanted["states"] = found["states"] = [
            index for index in found["states"] if index not in others
        ]
    return found, _names(table, wanted, found)


def _timed(
    table: Table, reading: Reading, column: int, labelled: list[int], signals: list[Array]
) -> tuple[Order, Array, list[Array], str]:
    """The rows' order, the table's times and its `signals`, and the unit of time."""
    times, dated = dates.times(table, column, reading.decimal, reading.time_format)
    if np.isnan(times).all():
        raise table.fault(0, column, "the whole column is empty. Choose another.")
    order, times = in_time(table, labelled, times, dated, signals)
    order, signals = one_row_an_instant(table, order, times, signals)
    require_rising(table, column, times[order.rows], order.rows, order.owner)
    return order, times, signals, "s" if dated else time_unit_of(table, column)


def _lost_samples(table: Table, order: Order) -> Array:
    """Where rows of empty cells belong in `order`. With no time to tell, they are lost samples."""
    if table.empty_before is None:
        return order.rows[:0]
    if 2 * np.count_nonzero(table.empty_before) > len(table) > 3:
        raise InputError(
            f"{table.path}: most rows follow a row of empty cells, as "
            f"{table.row(int(np.argmax(table.empty_before > 0)))} does. Those may be spacers or "
            "lost samples. Remove them, or name a `time` column."
        )
    inside = np.diff(order.owner, prepend=-1) == 0
    return np.repeat(np.arange(len(order.rows)), table.empty_before[order.rows] * inside)


def _signal(table: Table, index: int, reading: Reading) -> Array:
    values = cells.numbers(table, index, reading.decimal)
    values = cells.without_placeholders(table, index, values, reading.missing, reading.readings)
    if np.isnan(values).all():
        raise table.fault(0, index, "the whole column is empty. Choose another.")
    return values


def _names(
    table: Table, wanted: dict[str, list[Any]], found: dict[str, list[int]]
) -> dict[int, str]:
    """Each used column's name, spelled as in the config. No column may serve twice."""
    names: dict[int, str] = {}
    for key, indices in found.items():
        for column, index in zip(wanted[key], indices, strict=True):
            if key == "group" and index in found.get("trajectory", ()):
                continue
            if index in names:
                raise InputError(
                    f'{table.path}: the column "{table.headings[index]}" is listed twice, the '
                    f"second time under `{key}`. Remove one."
                )
            full = column if isinstance(column, str) else table.headings[index]
            bare = full if full == split_unit(table.headings[index])[0] else split_unit(full)[0]
            free = (name for name in (bare, full, f"column{index}") if name not in names.values())
            names[index] = next(free)
    return names


def _require_dt(table: Table, column: int, dt: float | None, signals: Signals) -> None:
    """`dt` must be the period, in its own unit or in seconds."""
    period, factors = signals.period, (1, seconds_in(signals.time_unit) or 1)
    if dt and period and all(abs(period * f / dt - 1) > PERIOD_TOLERANCE for f in factors):
        raise InputError(
            f'{table.path}: `dt` is {dt:g}, but the column "{table.headings[column]}" '
            f"steps by {period:g}. Remove `dt` or `time`."
        )
