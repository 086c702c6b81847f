"""Trajectories of any lengths, held end to end."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dynsrm.arrays import Array
from dynsrm.errors import InputError
from dynsrm.settings import Record

PERIOD_TOLERANCE = 0.02


class Signals(Record):
    """What the columns are. `units` has an entry for each name that has one."""

    states: tuple[str, ...]
    inputs: tuple[str, ...] = ()
    units: dict[str, str] = {}
    period: float | None = None
    time_unit: str = ""

    def label(self, name: str) -> str:
        """A signal's name with its unit."""
        return f"{name} [{self.units[name]}]" if name in self.units else name

    def require_period(self, period: float | None, theirs: str, ours: str) -> None:
        """Refuse data that were sampled at another rate: one step would mean another time."""
        if period and self.period and abs(period / self.period - 1) > PERIOD_TOLERANCE:
            raise InputError(
                f"{theirs} is sampled every {period:.6g}, but {ours} every {self.period:.6g}. "
                "Resample to one period, in the same unit of time."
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

    def followed_by(self, other: "Trajectories") -> "Trajectories":
        pairs = (
            (self.states, other.states),
            (self.inputs, other.inputs),
            (self.lengths, other.lengths),
        )
        states, inputs, lengths = (np.concatenate(pair) for pair in pairs)
        return Trajectories(states, inputs, lengths, self.signals)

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
        return np.asarray(np.isfinite(self.states).all(axis=1))

    @cached_property
    def age(self) -> Array:
        """How many unbroken transitions lead up to each row."""
        reached = self.measured & (self.time > 0)
        reached[1:] &= (self.measured & np.isfinite(self.inputs).all(axis=1))[:-1]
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
        rows = np.arange(lengths.sum()) + np.repeat(firsts - np.cumsum(lengths) + lengths, lengths)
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


def as_slice(rows: Array) -> Array | slice:
    """Rising `rows` as a slice where they have no holes, so that indexing copies nothing."""
    if len(rows) and rows[-1] - rows[0] == len(rows) - 1:
        return slice(int(rows[0]), int(rows[-1]) + 1)
    return rows
