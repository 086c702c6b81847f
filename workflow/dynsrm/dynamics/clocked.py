"""Models in continuous time, which follow each step for as long as it lasts.

Timed dynamics take two more columns after a row's inputs: the time to the next row, and the time
since the trajectory began. Both count sampling periods.
"""

from dataclasses import replace

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.data.trajectories import Trajectories
from dynsrm.dynamics.protocol import Dynamics, Wrapper

CLOCK_COLUMNS = 2


def with_clock(data: Trajectories) -> Trajectories:
    """`data` as timed dynamics take them."""
    clock = np.column_stack([data.steps, data.elapsed]) / (data.signals.period or 1)
    return replace(data, inputs=np.hstack([data.inputs, clock]))


class Nominal(Wrapper):
    """Timed dynamics, for steps of one period. The first row that `start` gets is at time 0."""

    def __init__(self, inner: Dynamics) -> None:
        super().__init__(inner)
        self.inputs -= CLOCK_COLUMNS

    def _timed(self, inputs: Array) -> Array:
        return np.hstack([inputs, np.tile([1.0, 0.0], (len(inputs), 1))])

    def output(self, state: Array, inputs: Array) -> Array:
        return self.inner.output(state, self._timed(inputs))

    def step(self, state: Array, inputs: Array, outputs: Array) -> Array:
        return self.inner.step(state, self._timed(inputs), outputs)

    def advance(self, state: Array, inputs: Array) -> tuple[Array, Array]:
        return self.inner.advance(state, self._timed(inputs))

    def start(self, measured: Array, inputs: Array) -> Array:
        return self.start_at(measured, inputs, np.zeros((len(inputs), 1)))

    def start_at(self, measured: Array, inputs: Array, first: Array) -> Array:
        time = first + np.arange(inputs.shape[1])
        clock = np.stack([np.ones_like(time), time], axis=2)
        return self.inner.start(measured, np.concatenate([inputs, clock], axis=2))

    def predict(self, data: Trajectories, rows: Array) -> Array:
        return self.inner.predict(with_clock(data), rows)

    def per_state(self, per_signal: Array, hidden: float) -> Array:
        return self.inner.per_state(np.append(per_signal, [hidden] * CLOCK_COLUMNS), hidden)


class KeepsTime(Wrapper):
    """Timed dynamics that depend on the time itself. The state ends with it."""

    def __init__(self, inner: Dynamics) -> None:
        super().__init__(inner)
        self.size += 1

    def _split(self, state: Array, inputs: Array) -> tuple[Array, Array]:
        return state[:, :-1], np.hstack([inputs[:, :-1], state[:, -1:]])

    def output(self, state: Array, inputs: Array) -> Array:
        return self.inner.output(*self._split(state, inputs))

    def step(self, state: Array, inputs: Array, outputs: Array) -> Array:
        following = self.inner.step(*self._split(state, inputs), outputs)
        return np.hstack([following, state[:, -1:] + inputs[:, -2:-1]])

    def start(self, measured: Array, inputs: Array) -> Array:
        time = inputs[:, -1, -1:] + inputs[:, -1, -2:-1]
        return np.hstack([self.inner.start(measured, inputs), time])

    def predict(self, data: Trajectories, rows: Array) -> Array:
        return self.inner.predict(data, rows)

    def per_state(self, per_signal: Array, hidden: float) -> Array:
        return np.append(self.inner.per_state(per_signal, hidden), hidden)


class Clocked(Wrapper):
    """`inner` steps by one period. On data whose times matter, `timed` takes its place."""

    def __init__(self, inner: Dynamics, timed: Dynamics) -> None:
        super().__init__(inner)
        self.timed = timed

    def advance(self, state: Array, inputs: Array) -> tuple[Array, Array]:
        return self.inner.advance(state, inputs)

    def start_at(self, measured: Array, inputs: Array, first: Array) -> Array:
        return self.inner.start_at(measured, inputs, first)

    def on(self, data: Trajectories) -> tuple[Dynamics, Trajectories]:
        if isinstance(self.timed, KeepsTime) or (data.signals.uneven and data.stamps is not None):
            return self.timed, with_clock(data)
        return self.inner, data

    def predict(self, data: Trajectories, rows: Array) -> Array:
        dynamics, data = self.on(data)
        return dynamics.predict(data, rows)
