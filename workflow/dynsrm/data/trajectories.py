"""Trajectories of any lengths, held end to end."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from dynsrm.compute.arrays import Array, complete
from dynsrm.data.circle import Circles
from dynsrm.data.signals import Signals, positions
from dynsrm.errors import InputError


@dataclass(frozen=True)
class Trajectories:
    """`states` is (rows, n) and `inputs` (rows, m); `lengths` counts each trajectory's rows.

    A trajectory is the unit of independence. A NaN cuts it into pieces, which no transition spans
    but which stay together in every split and bound. `inputs[r]` acts between rows r and r + 1.
    Where the signals are `bridged`, a missing reading does not cut, and only a gap or input does.
    """

    states: Array
    inputs: Array
    lengths: Array
    signals: Signals
    independent: bool = False
    # Why they are, or are not, taken to be independent.
    dependence: str = ""
    # A number for each trajectory. Those that share one are one unit of independence.
    groups: Array | None = None
    # The user's label for each of those numbers, by which data from two sources share groups.
    group_labels: tuple[str, ...] = ()
    # What was left out or mended on the way here, in sentences for the report.
    remarks: tuple[str, ...] = ()
    # How many rows had a glitch taken out. What rests on untouched data needs this to be 0.
    glitches: int = 0
    # Each row's (position in `sources`, number). A source reads like "log.csv, line".
    # With no sources, it is the row's (trajectory, row) in the caller's arrays.
    places: Array | None = None
    sources: tuple[str, ...] = ()
    # Each row's time since its trajectory began, unless its position and the period give that.
    # A row that only marks a gap in time has NaN.
    stamps: Array | None = None

    def place(self, row: int) -> str:
        """Where the user finds a row."""
        source, number = (
            (self.owner[row], self.time[row]) if self.places is None else self.places[row]
        )
        if self.places is None or not self.sources:
            return f"trajectory {source}, row {number}"
        return f"{self.sources[source]} {number}"

    @classmethod
    def from_batch(cls, states: Array, inputs: Array, signals: Signals) -> "Trajectories":
        """From (trajectories, time, ·) arrays."""
        count, length, _ = states.shape
        return cls(
            states.reshape(count * length, states.shape[2]),
            inputs.reshape(count * length, inputs.shape[2]),
            np.full(count, length),
            signals,
        )

    def followed_by(self, *others: "Trajectories") -> "Trajectories":
        """End to end, with the first one's signals. Groups that share a label become one."""
        if not others:
            return self
        parts = (self, *others)
        fields = zip(*((part.states, part.inputs, part.lengths) for part in parts), strict=True)
        states, inputs, lengths = map(np.concatenate, fields)
        remarks = tuple(dict.fromkeys(remark for part in parts for remark in part.remarks))
        joined = Trajectories(states, inputs, lengths, self.signals, remarks=remarks)
        if any(part.stamps is not None for part in parts):
            joined = replace(joined, stamps=np.concatenate([part.elapsed for part in parts]))
        return replace(joined, **_joined_groups(parts), **_joined_places(parts))

    def ordered_as(self, signals: Signals, what: str) -> "Trajectories":
        """With the columns in the order of `signals`, where they have the same names."""
        swapped = set(self.signals.states) & set(signals.inputs)
        # Columns without a header are named by their place, which may differ.
        if swapped := {name for name in swapped if not name.startswith("column")}:
            raise InputError(
                f'{what} has "{min(swapped)}" as a state, but it was an input before. Choose '
                "`states` and `inputs` by name."
            )
        data = self
        for key in ("states", "inputs"):
            ours, theirs = getattr(self.signals, key), getattr(signals, key)
            if (
                ours != theirs
                and len(ours) == len(theirs)
                and (order := positions(theirs, ours, what))
            ):
                renamed = data.signals.model_copy(update={key: tuple(ours[i] for i in order)})
                data = replace(data, signals=renamed, **{key: getattr(self, key)[:, order]})
        return data

    def trimmed(self) -> "Trajectories":
        """Without the NaN before each trajectory's first measurement and after its last."""
        return self if self.scored.all() and self.lengths.all() else self.keep(self.within_readings)

    @property
    def within_readings(self) -> Array:
        """In bridged data, the inputs before the first reading count too: they caused it."""
        opens = self.scored
        if self.signals.bridged and self.signals.inputs:
            opens = opens | complete(self.inputs)
        begun, count = (self.count_within(marks) for marks in (opens, self.scored))
        total = np.bincount(self.owner, self.scored, len(self))
        return (begun > 0) & (self.scored | (count < total[self.owner]))

    def count_within(self, marks: Array) -> Array:
        """How many rows of its trajectory are marked, up to and with each row."""
        seen = np.cumsum(marks)
        return seen - np.append(0, seen)[self.starts][self.owner]

    def with_signals(self, **changes: Any) -> "Trajectories":
        return replace(self, signals=self.signals.model_copy(update=changes))

    @property
    def in_pieces(self) -> "Trajectories":
        """As a map is fitted to them: every missing reading cuts."""
        return self.with_signals(bridged=False) if self.signals.bridged else self

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def starts(self) -> Array:
        """Each trajectory's first row."""
        return np.cumsum(self.lengths) - self.lengths

    @cached_property
    def owner(self) -> Array:
        """Each row's trajectory."""
        return np.repeat(np.arange(len(self)), self.lengths)

    @cached_property
    def units(self) -> Array:
        """Each trajectory's unit of independence, numbered from 0 in order of appearance."""
        if self.groups is None:
            return np.arange(len(self))
        _, firsts, codes = np.unique(self.groups, return_index=True, return_inverse=True)
        return np.argsort(np.argsort(firsts))[codes]

    @property
    def unit_count(self) -> int:
        return int(self.units.max(initial=-1)) + 1

    @cached_property
    def time(self) -> Array:
        """Each row's position in its trajectory."""
        return np.arange(len(self.states)) - self.starts[self.owner]

    @cached_property
    def measured(self) -> Array:
        """Whether each row has all its states."""
        return complete(self.states)

    @cached_property
    def scored(self) -> Array:
        """Whether each row has the readings that it takes to score a prediction of it."""
        if not self.signals.bridged:
            return self.measured
        return np.asarray(~np.isnan(self.states).all(axis=1))

    @cached_property
    def passable(self) -> Array:
        """Whether a run can go through each row, given its inputs."""
        return ~np.isnan(self.elapsed) if self.signals.bridged else self.measured

    @cached_property
    def elapsed(self) -> Array:
        """Each row's time since its trajectory began, which a subset remembers. No period is 1."""
        return self.time * (self.signals.period or 1.0) if self.stamps is None else self.stamps

    @cached_property
    def steps(self) -> Array:
        """The time from each row to the next. It is one period after a trajectory's last."""
        steps = np.full(len(self.states), self.signals.period or 1.0)
        if self.signals.uneven and self.stamps is not None:
            own = np.diff(self.stamps)
            np.copyto(steps[:-1], own, where=(self.time[1:] > 0) & ~np.isnan(own))
        return steps

    def errors(self, predicted: Array, rows: Array | slice) -> Array:
        """How far `predicted` is from the readings in `rows`, in the user's units.

        An angle's error goes the short way round, and a missing reading gives 0.
        """
        readings = self.states[rows]
        errors = Circles.of(self.signals).shortest(predicted - readings)
        if self.signals.bridged:
            errors[np.isnan(readings)] = 0
        return errors

    @cached_property
    def age(self) -> Array:
        """How many unbroken transitions lead up to each row."""
        reached = self.passable & (self.time > 0)
        reached[1:] &= (self.passable & complete(self.inputs))[:-1]
        rows = np.arange(len(reached))
        return rows - np.maximum.accumulate(np.where(reached, 0, rows))

    @cached_property
    def pieces(self) -> tuple[Array, Array]:
        """The first row and the length of each unbroken piece with a transition."""
        last = np.flatnonzero((self.age > 0) & (np.append(self.age[1:], 0) == 0))
        return last - self.age[last], self.age[last] + 1

    @property
    def transitions(self) -> int:
        return int(np.count_nonzero(self.age))

    @property
    def cuts(self) -> int:
        """How often a gap or a missing value splits a trajectory."""
        firsts = self.pieces[0]
        return len(firsts) - len(np.unique(self.owner[firsts]))

    @property
    def typical_length(self) -> int:
        """The median number of rows in a piece, each piece weighted by its rows."""
        lengths = np.sort(self.pieces[1])
        return int(lengths[np.searchsorted(np.cumsum(lengths), lengths.sum() / 2)])

    def windows(self, firsts: Array, lengths: Array) -> "Trajectories":
        """A trajectory for each stretch of `lengths` rows from `firsts`. They may overlap."""
        rows = stretches(firsts, lengths)
        return self._subset(rows, lengths, self.owner[firsts])

    def keep(self, rows: Array) -> "Trajectories":
        """Only the `rows` that are true. They must be one stretch of each trajectory, or none."""
        lengths = np.bincount(self.owner[rows], minlength=len(self))
        return self._subset(as_slice(np.flatnonzero(rows)), lengths[lengths > 0], lengths > 0)

    def taken(self, rows: Array) -> "Trajectories":
        """The same trajectories, made of copies of the `rows`, which never fall."""
        lengths = np.bincount(self.owner[rows], minlength=len(self))
        return replace(self._subset(rows, lengths, np.arange(len(self))), stamps=self.elapsed[rows])

    def _subset(self, rows: Array | slice, lengths: Array, owners: Array) -> "Trajectories":
        time = self.time[rows]
        late = time[(np.cumsum(lengths) - lengths)[lengths > 0]].any()
        own = time * (self.signals.period or 1.0) if late else None
        return replace(
            self,
            stamps=own if self.stamps is None else self.stamps[rows],
            states=self.states[rows],
            inputs=self.inputs[rows],
            lengths=lengths,
            groups=None if self.groups is None else self.groups[owners],
            places=None if self.places is None else self.places[rows],
        )


def why_altered(train: Trajectories) -> str | None:
    """Why a claim that rests on the training data as they were drawn cannot be made."""
    if not train.glitches:
        return None
    return (
        f"It needs the training data as they were measured, and {train.glitches:,} of their rows "
        "had a glitch taken out. Correct those rows, or set `glitches: keep` if they are real."
    )


def _joined_groups(parts: Sequence[Trajectories]) -> dict[str, Any]:
    """Groups without labels, and trajectories without a group, stay apart from all others."""
    if all(part.groups is None for part in parts):
        return {}
    codes: dict[str, int] = {}
    groups = []
    for part in parts:
        own = np.arange(len(part)) if part.groups is None else part.groups
        unlabelled = range(len(codes), len(codes) + own.max(initial=-1) + 1)
        labels = part.group_labels or [f"unlabelled {code}" for code in unlabelled]
        groups.append(np.array([codes.setdefault(x, len(codes)) for x in labels], int)[own])
    return {"groups": np.concatenate(groups), "group_labels": tuple(codes)}


def _joined_places(parts: Sequence[Trajectories]) -> dict[str, Any]:
    places: list[Array] = []
    sources: list[str] = []
    for part in parts:
        if part.places is None:
            return {}
        places.append(part.places + np.array([len(sources), 0], part.places.dtype))
        sources += part.sources
    return {"places": np.concatenate(places), "sources": tuple(sources)}


def as_slice(rows: Array) -> Array | slice:
    """Rising `rows` as a slice where they have no holes, so that indexing copies nothing."""
    if len(rows) and rows[-1] - rows[0] == len(rows) - 1:
        return slice(int(rows[0]), int(rows[-1]) + 1)
    return rows


def stretches(firsts: Array, lengths: Array) -> Array:
    """The rows of each stretch, end to end."""
    return np.arange(lengths.sum()) + np.repeat(firsts - np.cumsum(lengths) + lengths, lengths)
