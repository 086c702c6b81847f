"""Trajectories as a regression problem: lagged features, and the state that follows."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dynsrm.compute.arrays import Array, complete
from dynsrm.data.segments import evenly
from dynsrm.data.trajectories import Trajectories, as_slice


@dataclass(frozen=True)
class Lags:
    """Which samples predict row t.

    The features are x[t−1], …, x[t−history], then u[t] with `feedthrough`, then u[t−1], …,
    u[t−history].
    """

    history: int = 1
    feedthrough: bool = False

    @cached_property
    def of_states(self) -> Array:
        return np.arange(1, self.history + 1)

    @cached_property
    def of_inputs(self) -> Array:
        return np.arange(0 if self.feedthrough else 1, self.history + 1)

    def count(self, states: int, inputs: int) -> int:
        """The number of features."""
        return states * len(self.of_states) + inputs * len(self.of_inputs)

    def spread_out(self, per_signal: Array, states: int) -> Array:
        """A value for each state and input, repeated for each feature."""
        of_states = np.tile(per_signal[:states], len(self.of_states))
        return np.concatenate([of_states, np.tile(per_signal[states:], len(self.of_inputs))])

    def with_features(self, data: Trajectories) -> Array:
        """The rows whose features are all measured."""
        acts = complete(data.inputs)
        full = data.passable & acts & (data.age >= self.history - 1)
        usable = np.roll(full, 1) & (data.time > 0)
        return np.flatnonzero(usable & acts if self.feedthrough else usable)

    def features(self, states: Array, inputs: Array, rows: Array) -> Array:
        """The (rows, features) array that predicts `rows`."""
        lagged = [
            values.take(rows[:, None] - lags, axis=0).reshape(
                len(rows), len(lags) * values.shape[1]
            )
            for values, lags in ((states, self.of_states), (inputs, self.of_inputs))
        ]
        return np.hstack(lagged) if inputs.shape[1] else lagged[0]


@dataclass(frozen=True)
class Samples:
    """One sample for each row of `data` that is measured, and whose features are.

    Where the data are `bridged`, one reading is enough, and features and targets hold NaN.
    """

    data: Trajectories
    lags: Lags
    # Marks the rows that may be targets. All may, by default.
    among: Array | None = None

    @cached_property
    def rows(self) -> Array:
        rows = self.lags.with_features(self.data)
        rows = rows[self.data.scored[rows]]
        return rows if self.among is None else rows[self.among[rows]]

    @cached_property
    def features(self) -> Array:
        if self.width == self.outputs:
            return self.data.states[as_slice(self.rows - 1)]
        return self.lags.features(self.data.states, self.data.inputs, self.rows)

    @cached_property
    def targets(self) -> Array:
        return self.data.states[as_slice(self.rows)]

    @property
    def outputs(self) -> int:
        return self.data.states.shape[1]

    @property
    def width(self) -> int:
        """The number of features."""
        return self.lags.count(self.outputs, self.data.inputs.shape[1])

    @cached_property
    def trajectory(self) -> Array:
        """Each sample's trajectory, counting only those that have samples."""
        return np.unique(self.data.owner[self.rows], return_inverse=True)[1]

    @cached_property
    def weights(self) -> Array:
        """Weights that sum to 1: equal for independent trajectories, else equal for all steps."""
        if not self.data.independent:
            return np.full(len(self.rows), 1 / len(self.rows))
        counts = np.bincount(self.trajectory)
        return 1 / (len(counts) * counts[self.trajectory])

    def thinned(self, most: int) -> "Samples":
        """At most that many, from all over."""
        if len(self.rows) <= most:
            return self
        among = np.zeros(len(self.data.states), bool)
        among[evenly(self.rows, most)] = True
        return replace(self, among=among)

    def per_trajectory(self, values: Array) -> Array:
        """The mean of one value for each sample, within each trajectory."""
        return np.bincount(self.trajectory, values) / np.bincount(self.trajectory)
