"""Training data cut into segments, for training on free runs."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.data.trajectories import Trajectories, stretches


@dataclass(frozen=True)
class Segments:
    """Unbroken stretches of those `lengths`, end to end. They began at the data's rows `firsts`."""

    states: Array
    inputs: Array
    lengths: Array
    firsts: Array
    # Which of the states were read, if the others are filled in.
    read: Array | None = None

    @classmethod
    def of(cls, states: Array, inputs: Array, firsts: Array, lengths: Array) -> "Segments":
        rows = stretches(firsts, lengths)
        # A piece's last inputs may be missing, where they act on nothing.
        return cls(states[rows], np.nan_to_num(inputs[rows]), lengths, firsts)

    @cached_property
    def edges(self) -> Array:
        """Segment b has the rows from `edges[b]` to before `edges[b + 1]`."""
        return np.append(0, np.cumsum(self.lengths))

    @cached_property
    def time(self) -> Array:
        """Each row's position in its segment."""
        return stretches(0 * self.lengths, self.lengths)

    @cached_property
    def drive(self) -> Array:
        """The inputs, and a column of ones."""
        return np.column_stack([self.inputs, np.ones(len(self.inputs))])

    def same_rows(self, other: "Segments") -> bool:
        same_firsts = np.array_equal(self.firsts, other.firsts)
        return same_firsts and np.array_equal(self.lengths, other.lengths)

    def followed_by(self, other: "Segments") -> "Segments":
        names = ("states", "inputs", "lengths", "firsts")
        return Segments(*(np.concatenate([getattr(self, k), getattr(other, k)]) for k in names))

    def keep(self, chosen: Array) -> "Segments":
        rows = np.repeat(chosen, self.lengths)
        read = None if self.read is None else self.read[rows]
        return Segments(
            self.states[rows], self.inputs[rows], self.lengths[chosen], self.firsts[chosen], read
        )

    def as_read_in(self, data: Trajectories) -> "Segments":
        """Knowing which of its states are readings of `data`."""
        return replace(self, read=~np.isnan(data.states[stretches(self.firsts, self.lengths)]))

    def thinned(self, rows: int) -> "Segments":
        """Some from all over, with about that many `rows` at most."""
        count = len(self.lengths)
        chosen = evenly(np.arange(count), count * rows // len(self.states))
        return self.keep(np.isin(np.arange(count), chosen))


def evenly(items: Array, most: int) -> Array:
    """At most `most` of the `items`, spread over them all."""
    return items[np.linspace(0, len(items) - 1, min(max(most, 1), len(items))).round().astype(int)]


def cut_segments(
    data: Trajectories, feedthrough: bool, rows: int, most_rows: int, shortest: int = 1
) -> Segments:
    """Segments of about `rows` rows, from all over the pieces that have at least `shortest`."""
    firsts, lengths = predictable_pieces(data, feedthrough)
    firsts, lengths = firsts[lengths >= shortest], lengths[lengths >= shortest]
    counts = np.clip(np.round(lengths / rows).astype(int), 1, lengths // shortest)
    piece, part = np.repeat(np.arange(len(counts)), counts), stretches(0 * counts, counts)
    chosen = evenly(np.arange(len(piece)), round(most_rows * len(piece) / lengths.sum()))
    piece, part = piece[chosen], part[chosen]
    begins, ends = ((part + k) * lengths[piece] // counts[piece] for k in (0, 1))
    return Segments.of(data.states, data.inputs, firsts[piece] + begins, ends - begins)


def predictable_pieces(data: Trajectories, feedthrough: bool) -> tuple[Array, Array]:
    """The unbroken pieces' first rows and lengths. With `feedthrough` a row needs its inputs."""
    firsts, lengths = data.pieces
    return firsts, lengths - (feedthrough & np.isnan(data.inputs[firsts + lengths - 1]).any(axis=1))
