"""Any dynamics, on states of which some are angles."""

from dataclasses import replace

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.data.angles import lifted, unwrapped
from dynsrm.data.circle import Circles
from dynsrm.data.signals import Signals
from dynsrm.data.trajectories import Trajectories
from dynsrm.dynamics.protocol import Dynamics, Wrapper


class _Angular(Wrapper):
    def __init__(self, inner: Dynamics, signals: Signals) -> None:
        super().__init__(inner)
        self.signals, self.circles = signals, Circles.of(signals)
        # The signal that each number of the inner state holds, or −1.
        self._held = inner.per_state(np.arange(inner.outputs + inner.inputs), -1)

    def _declared(self, data: Trajectories) -> Trajectories:
        return data.with_signals(states=self.signals.states, angles=self.signals.angles)


class Lifted(_Angular):
    """`inner` sees a cosine and a sine for each angle. A state of one row holds the angle."""

    def __init__(self, inner: Dynamics, signals: Signals) -> None:
        super().__init__(inner, signals)
        self.outputs = len(signals.states)
        self._one_row = np.array_equal(self._held, np.arange(inner.outputs))
        self.size = self.outputs if self._one_row else inner.size

    def _inward(self, state: Array) -> Array:
        return self.circles.lift(state) if self._one_row else state

    def _outward(self, state: Array) -> Array:
        return self.circles.lower(state) if self._one_row else state

    def output(self, state: Array, inputs: Array) -> Array:
        return self.circles.lower(self.inner.output(self._inward(state), inputs))

    def step(self, state: Array, inputs: Array, outputs: Array) -> Array:
        remembered = self.circles.lift(outputs)
        return self._outward(self.inner.step(self._inward(state), inputs, remembered))

    def start(self, measured: Array, inputs: Array) -> Array:
        return self._outward(self.inner.start(self.circles.lift(measured), inputs))

    def predict(self, data: Trajectories, rows: Array) -> Array:
        return self.circles.lower(self.inner.predict(lifted(self._declared(data)), rows))

    def per_state(self, per_signal: Array, hidden: float) -> Array:
        if self._one_row:
            return per_signal[: self.outputs]
        states = np.append(per_signal[: self.outputs], np.zeros(len(self.circles.columns)))
        states[self.circles.columns] = states[self.outputs :] = hidden
        return self.inner.per_state(np.append(states, per_signal[self.outputs :]), hidden)


class Unwrapped(_Angular):
    """`inner` sees each angle go on through its turns, and must be periodic in it."""

    def __init__(self, inner: Dynamics, signals: Signals) -> None:
        super().__init__(inner, signals)
        holds = self._held[:, None] == self.circles.columns
        known = holds.any(axis=0)
        # All lags of an angle move by the whole turns that bring the first into its range.
        self._firsts, self._holds = holds.argmax(axis=0)[known], holds[:, known].T.astype(float)
        low, turn = self.circles.low[known], self.circles.turn[known]
        self._own = replace(self.circles, columns=np.arange(known.sum()), low=low, turn=turn)

    def _recentred(self, state: Array) -> Array:
        if not len(self._firsts):
            return state
        angles = state[:, self._firsts]
        return state + (self._own.wrap(angles) - angles) @ self._holds

    def _near(self, values: Array, others: Array) -> Array:
        """`values`, with each angle in the turn that is nearest to the other's. NaN moves none."""
        apart = values - others
        shift = self.circles.shortest(apart) - apart
        return values + np.where(np.isnan(shift), 0, shift)

    def output(self, state: Array, inputs: Array) -> Array:
        return self.circles.wrap(self.inner.output(state, inputs))

    def step(self, state: Array, inputs: Array, outputs: Array) -> Array:
        outputs = self._near(outputs, self.inner.output(state, inputs))
        return self._recentred(self.inner.step(state, inputs, outputs))

    def advance(self, state: Array, inputs: Array) -> tuple[Array, Array]:
        following, outputs = self.inner.advance(state, inputs)
        return self._recentred(following), self.circles.wrap(outputs)

    def start(self, measured: Array, inputs: Array) -> Array:
        rows = [last := measured[:, 0]]
        for time in range(1, measured.shape[1]):
            rows.append(self._near(measured[:, time], last))
            last = np.where(np.isnan(rows[-1]), last, rows[-1])
        return self._recentred(self.inner.start(np.stack(rows, axis=1), inputs))

    def predict(self, data: Trajectories, rows: Array) -> Array:
        return self.circles.wrap(self.inner.predict(unwrapped(self._declared(data)), rows))
