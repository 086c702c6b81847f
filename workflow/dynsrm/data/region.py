"""The region of the state space that the training data covered."""

from dataclasses import dataclass, replace

import numpy as np

from dynsrm.compute.arrays import Array, blocks
from dynsrm.data.angles import arcs, unwrapped
from dynsrm.data.circle import Circles
from dynsrm.data.closed_loop import constraints
from dynsrm.data.interpolation import interpolated
from dynsrm.data.trajectories import Trajectories

# How far past the training data a point may lie, as a share of their range along a direction.
MARGIN = 0.15
# The least margin, as a share of a signal's magnitude.
ROUNDING = 1e-9
# The least margin about a constraint, as a share of the input's deviation.
SLACK = 0.01
MOST_ROWS_FOR_AXES = 100_000


@dataclass(frozen=True)
class Region:
    """The training range along each of the (states, directions) `axes`, and of each input.

    The axes are the states themselves and their principal directions, so that an unseen
    combination of familiar values is outside too.

    Where the other signals determined an input, `ties` has a column for that relation: weights for
    the states and the inputs, and then the two limits of their weighted sum.
    """

    axes: Array
    low: Array
    high: Array
    ties: Array | None = None
    # The ranges within which angles are compared. Each begins where training had no readings.
    circles: Circles | None = None

    @classmethod
    def of(cls, data: Trajectories) -> "Region":
        circles = arcs(data) if data.signals.angles else None
        data = interpolated(unwrapped(data))
        data = replace(data, states=circles.wrap(data.states)) if circles else data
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
        margin = MARGIN * (high - low) + ROUNDING * np.maximum(np.abs(low), np.abs(high))
        margin[len(spread) : axes.shape[1]] += 1e-6
        return cls(axes, low - margin, high + margin, _ties(data), circles)

    @property
    def _limits(self) -> tuple[Array, Array]:
        """Along each state, then each input."""
        principal = slice(*self.axes.shape)
        return np.delete(self.low, principal), np.delete(self.high, principal)

    @property
    def ranges(self) -> Array:
        """The training range of each state, then each input. A constant signal's is exactly 0.

        An angle's counts as half a turn at most, which is the most that it can be missed by.
        """
        low, high = self._limits
        varies = high - low > 3 * ROUNDING * np.abs(high)
        ranges = np.where(varies, (high - low) / (1 + 2 * MARGIN), 0)
        if self.circles:
            np.minimum.at(ranges, self.circles.columns, self.circles.turn / 2)
        return ranges

    @property
    def sizes(self) -> Array:
        """A positive yardstick for each state, then each input: the region's width along it.

        A constant signal has no width to go by. It takes its value or the widest state's width.
        """
        low, high = self._limits
        widest = (high - low)[: len(self.axes)].max()
        fallback = np.maximum(np.abs(high), widest)
        return np.where(self.ranges > 0, high - low, np.where(fallback > 0, fallback, 1))

    def with_constants(self, states: Array, rows: Array) -> Array:
        """`states`, with the training value of each constant one in the marked `rows`."""
        n = len(self.axes)
        constant = self.ranges[:n] == 0
        if not constant.any():
            return states
        return np.where(rows[:, None] & constant, (self.low[:n] + self.high[:n]) / 2, states)

    def excludes(self, states: Array, inputs: Array | None = None) -> Array:
        """Whether each state, its input, or the two together are outside. A NaN is not."""
        count, n = self.axes.shape[1], len(self.axes)
        with np.errstate(invalid="ignore", over="ignore"):
            states = self.circles.wrap(states) if self.circles else states
            outside = _beyond(states @ self.axes, self.low[:count], self.high[:count])
            if inputs is not None:
                outside = outside | _beyond(inputs, self.low[count:], self.high[count:])
            if inputs is not None and self.ties is not None:
                sums = states @ self.ties[:n] + inputs @ self.ties[n:-2]
                outside = outside | _beyond(sums, self.ties[-2], self.ties[-1])
        return np.asarray(outside | np.isinf(states).any(axis=-1))


def _beyond(values: Array, low: Array, high: Array) -> Array:
    return np.asarray(((values < low) | (values > high)).any(axis=-1))


def _ties(data: Trajectories) -> Array | None:
    weights, n = constraints(data), data.states.shape[1]
    weights = weights[:, weights.any(axis=0)]
    if not weights.size:
        return None
    sums = data.states @ weights[:n] + data.inputs @ weights[n:]
    low, high = np.fmin.reduce(sums), np.fmax.reduce(sums)
    # The relation is thin beside the model's own errors, so its margin is its whole range.
    margin = high - low + SLACK
    return np.vstack([weights, low - margin, high + margin])
