"""The region of the state space that the training data covered."""

from dataclasses import dataclass

import numpy as np

from dynsrm.compute.arrays import Array, blocks
from dynsrm.data.trajectories import Trajectories

# How far past the training data a point may lie, as a share of their range along a direction.
MARGIN = 0.15
MOST_ROWS_FOR_AXES = 100_000


@dataclass(frozen=True)
class Region:
    """The training range along each of the (states, directions) `axes`, and of each input.

    The axes are the states themselves and their principal directions, so that an unseen
    combination of familiar values is outside too.
    """

    axes: Array
    low: Array
    high: Array

    @classmethod
    def of(cls, data: Trajectories) -> "Region":
        some = data.states[:: 1 + len(data.states) // MOST_ROWS_FOR_AXES]
        some = some[np.isfinite(some).all(axis=1)]
        spread = np.where(np.ptp(some, axis=0) > 0, some.std(axis=0), 1)
        standard = (some - some.mean(axis=0)) / spread
        principal = np.linalg.eigh(standard.T @ standard)[1] / spread[:, None]
        axes = np.column_stack([np.eye(len(spread)), principal])
        low = np.full(axes.shape[1] + data.inputs.shape[1], np.inf)
        high = -low
        for rows in blocks(len(data.states), len(low), cells=2**20):
            values = np.column_stack([data.states[rows] @ axes, data.inputs[rows]])
            low, high = np.fmin(low, np.fmin.reduce(values)), np.fmax(high, np.fmax.reduce(values))
        margin = MARGIN * (high - low) + 1e-9 * np.maximum(np.abs(low), np.abs(high))
        margin[len(spread) : axes.shape[1]] += 1e-6
        return cls(axes, low - margin, high + margin)

    @property
    def sizes(self) -> Array:
        """The width of the region along each state, then each input."""
        widths = self.high - self.low
        return np.concatenate([widths[: len(self.axes)], widths[self.axes.shape[1] :]])

    def excludes(self, states: Array, inputs: Array | None = None) -> Array:
        """Whether each state, or its input, is outside. A missing value is not."""
        count = self.axes.shape[1]
        with np.errstate(invalid="ignore", over="ignore"):
            values = states @ self.axes
        outside = ((values < self.low[:count]) | (values > self.high[:count])).any(axis=-1)
        if inputs is not None:
            outside = outside | ((inputs < self.low[count:]) | (inputs > self.high[count:])).any(
                axis=-1
            )
        return np.asarray(outside | np.isinf(states).any(axis=-1))
