"""Trajectories of any lengths, held end to end."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dynsrm.arrays import Array, complete
from dynsrm.errors import InputError
from dynsrm.settings import Record

PERIOD_TOLERANCE = 0.02
SECONDS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1, "min": 60, "h": 3600}


class Signals(Record):
    """What the columns are. `units` has an entry for each name that has one."""

    states: tuple[str, ...]
    inputs: tuple[str, ...] = ()
    units: dict[str, str] = {}
    period: float | None = None
    time_unit: str = ""
    # How the training file was read: its `time` and `trajectory` columns, and its thinning.
    columns: dict[str, str] = {}
    every: int = 1

    def label(self, name: str) -> str:
        """A signal's name with its unit."""
        return f"{name} [{self.units[name]}]" if name in self.units else name

    def require_same(self, other: "Signals", theirs: str, ours: str) -> None:
        """Refuse data with other signals, other units, or another sampling period."""
        if (len(other.states), len(other.inputs)) != (len(self.states), len(self.inputs)):
            raise InputError(
                f"{theirs} has {len(other.states)} states and {len(other.inputs)} inputs, but "
                f"{ours} has {len(self.states)} and {len(self.inputs)}. Give the same signals."
            )
        for name, their_name in zip(
            self.states + self.inputs, other.states + other.inputs, strict=True
        ):
            unit, their_unit = self.units.get(name), other.units.get(their_name)
            if unit and their_unit and unit.casefold() != their_unit.casefold():
                raise InputError(
                    f'{theirs} has "{their_name}" in {their_unit}, but {ours} in {unit}. '
                    "Convert it."
                )
        if self.period and other.period:
            known = self.time_unit in SECONDS and other.time_unit in SECONDS
            factor = SECONDS[other.time_unit] / SECONDS[self.time_unit] if known else 1
            if abs(factor * other.period / self.period - 1) > PERIOD_TOLERANCE:
                periods = [f"{s.period:.6g} {s.time_unit}".strip() for s in (other, self)]
                raise InputError(
                    f"{theirs} has the sampling period {periods[0]}, but {ours} has {periods[1]}. "
                    "Resample it, or thin it with `every`."
                )


def numbered(states: int, inputs: int, period: float | None = None) -> Signals:
    """Signals named x0, x1, … and u0, u1, …."""
    return Signals(
        states=tuple(f"x{index}" for index in range(states)),
        inputs=tuple(f"u{index}" for index in range(inputs)),
        period=period,
    )


@dataclass(frozen=True)
class Trajectories:
    """`states` is (rows, n) and `inputs` (rows, m); `lengths` counts each trajectory's rows.

    A trajectory is the unit of independence. A NaN cuts it into pieces, which no transition spans
    but which stay together in every split and bound. `inputs[r]` acts between rows r and r + 1.
    """

    states: Array
    inputs: Array
    lengths: Array
    signals: Signals
    independent: bool = False
    # Why they are, or are not, taken to be independent.
    dependence: str = ""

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
        if not others:
            return self
        fields = zip(
            *((part.states, part.inputs, part.lengths) for part in (self, *others)), strict=True
        )
        states, inputs, lengths = map(np.concatenate, fields)
        return Trajectories(states, inputs, lengths, self.signals)

    def ordered_as(self, signals: Signals) -> "Trajectories":
        """With the columns in the order of `signals`, where they have the same names."""
        data = self
        for key in ("states", "inputs"):
            ours, theirs = getattr(self.signals, key), getattr(signals, key)
            if ours != theirs and sorted(ours) == sorted(theirs):
                columns = getattr(self, key)[:, [ours.index(name) for name in theirs]]
                data = replace(
                    data, signals=data.signals.model_copy(update={key: theirs}), **{key: columns}
                )
        return data

    def trimmed(self) -> "Trajectories":
        """Without the NaN before each trajectory's first measurement and after its last."""
        if self.measured.all() and self.lengths.all():
            return self
        seen = np.cumsum(self.measured)
        before = np.append(0, seen)[self.starts]
        total = np.bincount(self.owner, self.measured, len(self))
        count = seen - before[self.owner]
        return self.keep((count > 0) & (self.measured | (count < total[self.owner])))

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
    def time(self) -> Array:
        """Each row's position in its trajectory."""
        return np.arange(len(self.states)) - self.starts[self.owner]

    @cached_property
    def measured(self) -> Array:
        """Whether each row has all its states."""
        return complete(self.states)

    @cached_property
    def age(self) -> Array:
        """How many unbroken transitions lead up to each row."""
        reached = self.measured & (self.time > 0)
        reached[1:] &= (self.measured & complete(self.inputs))[:-1]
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
        return replace(self, states=self.states[rows], inputs=self.inputs[rows], lengths=lengths)

    def keep(self, rows: Array) -> "Trajectories":
        """Only the `rows` that are true. They must be one stretch of each trajectory, or none."""
        lengths = np.bincount(self.owner[rows], minlength=len(self))
        chosen = as_slice(np.flatnonzero(rows))
        return replace(
            self,
            states=self.states[chosen],
            inputs=self.inputs[chosen],
            lengths=lengths[lengths > 0],
        )

    def without(self, rows: Array) -> "Trajectories":
        """Less the `rows` that are true. Those inside a trajectory leave a gap."""
        if not (rows[:-1] & ~rows[1:] & (self.time[1:] > 0)).any():
            return self.keep(~rows)
        return replace(self, states=np.where(rows[:, None], np.nan, self.states)).trimmed()


def as_slice(rows: Array) -> Array | slice:
    """Rising `rows` as a slice where they have no holes, so that indexing copies nothing."""
    if len(rows) and rows[-1] - rows[0] == len(rows) - 1:
        return slice(int(rows[0]), int(rows[-1]) + 1)
    return rows


def stretches(firsts: Array, lengths: Array) -> Array:
    """The rows of each stretch, end to end."""
    return np.arange(lengths.sum()) + np.repeat(firsts - np.cumsum(lengths) + lengths, lengths)
