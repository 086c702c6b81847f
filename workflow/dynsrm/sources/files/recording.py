"""From a table's columns to trajectories."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from dynsrm.compute.arrays import Array
from dynsrm.data.signals import PERIOD_TOLERANCE, SECONDS, Signals, split_unit
from dynsrm.data.trajectories import Trajectories
from dynsrm.errors import InputError
from dynsrm.sources.files import cells, dates
from dynsrm.sources.files.clock import check_time
from dynsrm.sources.files.reading import Reading
from dynsrm.sources.files.table import Table


@dataclass(frozen=True)
class Recording:
    """`rows` holds each row's place in the table, or −1 for the NaN row that marks a gap."""

    data: Trajectories
    rows: Array


def recording(table: Table, reading: Reading) -> Recording:
    """Grouped by trajectory, with a row of NaN at each gap in time. `every` is not applied yet."""

    def given(key: str) -> Any:
        value = getattr(reading, key)
        return table.defaults.get(key) if value is None else value

    if not given("states"):
        raise InputError(
            f"{table.path}: choose `states` among its columns: {', '.join(table.headings[:30])}."
        )
    wanted = {key: list(given(key) or ()) for key in ("states", "inputs")}
    wanted |= {
        key: [given(key)] for key in ("time", "trajectory", "group") if given(key) is not None
    }
    found = {
        key: [table.find(column, key) for column in columns] for key, columns in wanted.items()
    }
    if reading.states is None:
        others = [index for key in found if key != "states" for index in found[key]]
        wanted["states"] = found["states"] = [
            index for index in found["states"] if index not in others
        ]
    names = _names(table, wanted, found)

    # Runs are often numbered afresh for each subject, so the two labels together name a run.
    labelled = [index for key in ("group", "trajectory") for index in found.get(key, ())]
    rows, owner = _grouped(table, labelled)
    measured = found["states"] + found["inputs"]
    order = rows if labelled else slice(None)
    columns = [_signal(table, index, reading)[order] for index in measured]
    count = len(found["states"])
    states = np.column_stack(columns[:count])
    inputs = np.column_stack(columns[count:] or [states[:, :0]])
    period, time_unit = given("dt"), table.time_unit
    for column in found.get("time", ()):
        times, dated = dates.times(table, column, reading.decimal, reading.time_format)
        untimed = np.flatnonzero(np.isnan(times[order]))
        states[untimed] = inputs[untimed] = np.nan
        period, gaps = check_time(table, column, times[order], rows, owner)
        time_unit = "s" if dated else _time_unit(table.headings[column])
        if reading.dt and period and not _agrees(reading.dt, period, time_unit):
            raise InputError(
                f'{table.path}: `dt` is {reading.dt:g}, but the column "{table.headings[column]}" '
                f"steps by {period:g}. Remove `dt` or `time`."
            )
        if len(gaps):
            states, inputs = (
                np.insert(values, gaps, np.nan, axis=0) for values in (states, inputs)
            )
            rows, owner = np.insert(rows, gaps, -1), np.insert(owner, gaps, owner[gaps])

    units = {names[index]: split_unit(table.headings[index])[1] for index in measured}
    signals = Signals(
        states=tuple(names[index] for index in found["states"]),
        inputs=tuple(names[index] for index in found["inputs"]),
        units={name: unit for name, unit in units.items() if unit},
        period=period,
        time_unit=time_unit,
        columns={key: names[found[key][0]] for key in ("time", "trajectory") if key in found},
    )
    lengths = np.diff(np.searchsorted(owner, np.arange(owner[-1] + 2)))
    # A gap has the place of the row after it.
    places, sources = table.places(np.where(rows < 0, np.roll(rows, -1), rows))
    data = Trajectories(states, inputs, lengths, signals, places=places, sources=sources)
    for column in found.get("group", ()):
        codes, labels = cells.labels(table, column)
        data = replace(data, groups=codes[rows[data.starts]], group_labels=labels)
    return Recording(data, rows)


def _signal(table: Table, index: int, reading: Reading) -> Array:
    values = cells.numbers(table, index, reading.decimal)
    values = cells.without_placeholders(table, index, values, reading.missing)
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
            free = (
                name
                for name in (split_unit(full)[0], full, f"column{index}")
                if name not in names.values()
            )
            names[index] = next(free)
    return names


def _grouped(table: Table, label_columns: list[int]) -> tuple[Array, Array]:
    """The table's rows, trajectory by trajectory, and the trajectory of each."""
    lengths = [len(table)] if table.lengths is None else table.lengths
    owner = np.repeat(np.arange(len(lengths)), lengths)
    if not label_columns:
        return np.arange(len(table)), owner
    for column in label_columns:
        codes, found = cells.labels(table, column)
        owner = pd.factorize(owner * len(found) + codes)[0]
    rows = np.argsort(owner, kind="stable")
    return rows, owner[rows]


def _agrees(dt: float, period: float, unit: str) -> bool:
    """Whether `dt` is the `period`, in its own unit or in seconds."""
    return any(
        abs(period * factor / dt - 1) <= PERIOD_TOLERANCE for factor in (1, SECONDS.get(unit, 1))
    )


def _time_unit(heading: str) -> str:
    suffix = re.search(r"_(ns|us|ms|s|min|h)$", heading)
    return split_unit(heading)[1] or (suffix[1] if suffix else "")


def thinned(data: Trajectories, every: int, counted: Array) -> tuple[Trajectories, Array]:
    """The states where `counted` is a multiple of `every`, and their rows. Inputs are averaged."""
    kept = np.flatnonzero(counted % every == 0)
    inputs = np.add.reduceat(data.inputs, kept) / np.diff(kept, append=len(counted))[:, None]
    period = data.signals.period
    signals = data.signals.model_copy(
        update={"period": period and float(f"{period * every:.9g}"), "every": every}
    )
    lengths = np.bincount(data.owner[kept], minlength=len(data))
    places = None if data.places is None else data.places[kept]
    return replace(
        data,
        states=data.states[kept],
        inputs=inputs,
        lengths=lengths,
        signals=signals,
        places=places,
    ), kept
