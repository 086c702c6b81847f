"""Anchors: runs of changes in the readings that are too long to repeat by chance."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dynsrm.compute.arrays import Array, blocks
from dynsrm.data.trajectories import Trajectories

MOST_ROWS_FOR_RESOLUTION = 20_000
# The bits in a change of fine readings, and those that a match must hold beyond chance's.
FINE_BITS, SPARE_BITS = 10, 12
# An anchor of coarse readings is this much longer than the longest run that repeats by chance.
MARGIN, FEWEST_COARSE = 1.5, 4
BASE = 0x9E3779B97F4A7C15


def resolution(states: Array) -> Array:
    """The least difference between two readings of each state, or 0 for a constant one."""
    least = np.zeros(states.shape[1])
    for index, column in enumerate(states[:MOST_ROWS_FOR_RESOLUTION].T):
        levels, counts = np.unique(column[~np.isnan(column)], return_counts=True)
        # A few values off the grid, such as mended ones, do not make the readings finer.
        if 10 * (counts == 1).sum() < counts.sum() and (counts > 1).sum() > 1:
            levels = levels[counts > 1]
        if len(levels) > 1:
            least[index] = np.diff(levels).min()
    return least


def row_hashes(values: Array) -> Array:
    """A number for each row, equal for equal rows."""
    factors = (
        np.random.default_rng(0).integers(2**63, size=values.shape[1], dtype=np.uint64) * 2 + 1
    )
    hashes = np.empty(len(values), np.uint64)
    for rows in blocks(*values.shape):
        bits = np.ascontiguousarray(values[rows] + 0.0).view(np.uint64)
        mixed = (bits ^ (bits >> 32)) * factors
        hashes[rows] = (mixed ^ (mixed >> 29)).sum(axis=1)
    return hashes


@dataclass(frozen=True)
class Anchors:
    """Rows at rest prove nothing, so runs are counted in changes of the states."""

    data: Trajectories

    @cached_property
    def states(self) -> Array:
        return row_hashes(self.data.states)

    @cached_property
    def inputs(self) -> Array:
        """Fine states need no help, and so match even where the inputs were saved differently."""
        return row_hashes(self.data.inputs[:, : 0 if self._fine_length else None])

    @cached_property
    def changes(self) -> Array:
        return np.flatnonzero((self.states != np.roll(self.states, 1)) & (self.data.age > 0))

    @cached_property
    def length(self) -> int:
        """How many changes make an anchor.

        A run that repeats by chance soon parts from its twin, and a copy never does. So the
        longest run that goes on in two ways measures chance, whatever the system and its inputs.
        """
        if self._fine_length:
            return self._fine_length
        count = 1
        while self._branches(count):
            count += 1 + count // 4
        return max(math.ceil(MARGIN * count) + 1, FEWEST_COARSE)

    def runs(self, count: int) -> tuple[Array, Array]:
        """The first row and the hash of each unbroken run of `count` changes."""
        firsts = self._firsts(count)
        return self.changes[firsts], self._keys(firsts, count)

    @cached_property
    def _fine_length(self) -> int:
        """The last digits of fine readings are independent, so their bits add up. 0 if coarse."""
        states = self.data.states[:MOST_ROWS_FOR_RESOLUTION]
        bits = [
            math.log2(np.median(steps[steps > 0]) / unit)
            for steps, unit in zip(
                np.abs(np.diff(states, axis=0)).T, resolution(states), strict=True
            )
            if unit and (steps > 0).any()
        ]
        wanted = math.log2(len(self.data.states) * len(self.data)) + SPARE_BITS
        fine = sum(count for count in bits if count > FINE_BITS)
        return max(math.ceil(wanted / fine) - 1, 1) if fine else 0

    def _branches(self, count: int) -> bool:
        """Whether some run of `count` changes is followed, or preceded, in two ways."""
        firsts = self._firsts(count + 1)
        longer = _distinct(self._keys(firsts, count + 1))
        return any(_distinct(self._keys(firsts + shift, count)) < longer for shift in (0, 1))

    def _firsts(self, count: int) -> Array:
        pieces = self.changes - self.data.age[self.changes]
        return np.flatnonzero(pieces[: max(len(pieces) - count + 1, 0)] == pieces[count - 1 :])

    def _keys(self, firsts: Array, count: int) -> Array:
        sums, inverses = self._rolling
        return np.asarray((sums[2 * (firsts + count) - 1] - sums[2 * firsts]) * inverses[firsts])

    @cached_property
    def _rolling(self) -> tuple[Array, Array]:
        """A polynomial hash modulo 2⁶⁴, of each change and then the wait for the next."""
        rows, base = self.changes, np.uint64(BASE)
        mixed = (self.states[rows - 1] * base + self.inputs[rows - 1]) * base + self.states[rows]
        waits = np.diff(rows, append=0).astype(np.uint64)
        terms = np.column_stack([mixed ^ (mixed >> 31), waits]).ravel()
        terms *= np.full(len(terms), base).cumprod()
        inverses = np.full(len(rows), pow(BASE, -2, 2**64), np.uint64).cumprod()
        return np.append(np.uint64(0), terms.cumsum()), inverses


def _distinct(keys: Array) -> int:
    return int(np.count_nonzero(np.diff(np.sort(keys))))
