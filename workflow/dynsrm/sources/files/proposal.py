"""A guess at the role of every column of some files, with a reason for each that is left out."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from dynsrm.compute.arrays import Array
from dynsrm.data.signals import matches
from dynsrm.sources.files import dates, roles
from dynsrm.sources.files.misreadings import names_signals
from dynsrm.sources.files.reading import Reading
from dynsrm.sources.files.table import Table
from dynsrm.sources.files.thinning import usual_spacing

SETPOINT = r"ref|referen\w*|.*set[ _-]?point.*|sp|target"
FEW_READINGS = 20


@dataclass
class Proposal:
    """Columns by position. `offered_group` may be a group, but only the user can know."""

    time: int | None
    trajectory: int | None
    group: int | None = None
    offered_group: int | None = None
    states: list[int] = field(default_factory=list)
    inputs: list[int] = field(default_factory=list)
    every: int = 1
    left_out: dict[int, str] = field(default_factory=dict)


def pooled(tables: Sequence[Table]) -> tuple[Table, dict[str, str]]:
    """The columns that all the tables have, end to end; and why each other one is left out."""
    first = tables[0]
    if len(tables) == 1:
        return first, {}
    absent = {
        heading: f"is not in {lacking.path.name}"
        for heading in dict.fromkeys(heading for table in tables for heading in table.headings)
        if (lacking := next((t for t in tables if not matches(heading, t.headings)), None))
    }
    shared = [at for at, heading in enumerate(first.headings) if heading not in absent]
    if not shared:
        return first, {}

    def column(table: Table, at: int) -> pd.Series:
        found = matches(first.headings[at], table.headings)
        return pd.Series(table.columns[at if at in found else found[0]])

    return replace(
        first,
        headings=[first.headings[at] for at in shared],
        columns=[pd.concat([column(table, at) for table in tables]).to_numpy() for at in shared],
        lengths=np.concatenate([np.bincount(table.owner) for table in tables]),
        defaults={} if absent else first.defaults,
        lines=None,
        empty_before=None,
    ), absent


def propose(table: Table, reading: Reading) -> Proposal:
    """The roles that `reading` or the file itself gives are kept."""
    given = {
        key: table.find(column, key)
        for key in ("time", "trajectory", "group")
        if (column := getattr(reading, key)) is not None
    }
    clocks = [index for index in roles.clocks(table) if index not in given.values()]
    time = given.get("time", table.defaults.get("time", roles.time_column(table, clocks)))
    trajectory = given.get("trajectory", roles.trajectory_column(table, time, [*given.values()]))
    labels = table.owner if trajectory is None else pd.factorize(table.columns[trajectory])[0]
    runs = np.append(0, np.cumsum((np.diff(labels) != 0) | (np.diff(table.owner) != 0)))
    interleaved = 2 * runs[-1] > len(table)
    guess = None if interleaved else roles.group_column(table, runs, [time, trajectory])
    group = given.get("group", guess)
    proposal = Proposal(time, trajectory)
    # Where the runs are numbered afresh for each group, only the group tells them apart.
    recur = runs[-1] >= len(pd.unique(table.owner * len(table) + labels))
    if "group" in given or group in table.named_like(roles.GROUP) or recur:
        proposal.group = group
    else:
        proposal.offered_group = group

    signals = {}
    for index in sorted(set(range(len(table.columns))) - {time, trajectory, proposal.group}):
        values = roles.values_of(table, index)
        if reason := _no_signal(table, index, values, time, clocks):
            proposal.left_out[index] = reason
        else:
            signals[index] = values
    _assign(table, proposal, signals, runs)
    return proposal


def _no_signal(
    table: Table, index: int, values: Array, time: int | None, clocks: Sequence[int]
) -> str:
    known = np.isfinite(values)
    if time is not None and index in (dates.date_and_clock(table, time) or ()):
        return "is read together with `time`"
    if index in clocks or (len(table) > 2 and (np.diff(values) == 1).all()):
        return "keeps time, or counts the rows"
    if index in table.named_like(f"{roles.TRAJECTORY}|{roles.GROUP}") or names_signals(
        table, index
    ):
        return "holds labels, by its name"
    if not known.any():
        return (
            "is empty" if pd.isna(table.columns[index]).all() else "holds text, or no real numbers"
        )
    if known.sum() == 1:
        return "has one value"
    if not np.ptp(values[known]):
        return f"is always {values[known][0]:g}"
    if known.sum() <= min(len(table) / 2, FEW_READINGS) and not usual_spacing(known):
        return f"has readings on only {known.sum():,} rows, at uneven intervals"
    return ""


def _assign(table: Table, proposal: Proposal, signals: dict[int, Array], runs: Array) -> None:
    """Inputs are named so, or switch between two values, or stay the same during each run."""
    named, setpoints = table.named_like(roles.INPUT), table.named_like(SETPOINT)
    inside = np.diff(runs) == 0
    inputs = [
        index
        for index, values in signals.items()
        if index not in setpoints
        and (
            index in named
            or (len(table) > 4 and pd.Series(values).nunique() == 2)
            or (2 * inside.sum() > len(table) and not np.diff(values)[inside].any())
        )
    ]
    states = [index for index in signals if index not in (*inputs, *setpoints)]
    if "inputs" in table.defaults:
        states, inputs = table.defaults["states"], table.defaults["inputs"]
    elif own := [index for index in table.defaults.get("states", ()) if index in signals]:
        # The other arrays of the file are no states, once the user has chosen one.
        states = [index for index in own if index in states] or own
        inputs = [index for index in inputs if index not in states]
    elif not states:
        states, inputs = list(signals), []
    proposal.states, proposal.inputs = states, inputs
    for index in signals:
        proposal.left_out[index] = (
            "looks like a setpoint, which acts only through the input"
            if index in setpoints
            else "is not in the chosen `variable`"
        )
    for index in (*states, *inputs):
        proposal.left_out.pop(index, None)
    # Thinning lets maps compete. It is proposed only where it costs no reading of a state.
    read = [np.isfinite(signals[index]) for index in states if index in signals]
    spacings = {usual_spacing(known) for known in (*read, np.all(read, axis=0))} if read else set()
    proposal.every = (spacings.pop() if len(spacings) == 1 else None) or 1
