"""A linear model with hidden states, which a Kalman filter infers from the measurements."""

import math
from collections.abc import Iterator
from itertools import islice

import numpy as np

from dynsrm.compute.arrays import Array, complete
from dynsrm.compute.programs import Recursion
from dynsrm.compute.symbols import is_traced
from dynsrm.data.trajectories import Trajectories, stretches
from dynsrm.dynamics.protocol import Dynamics

# The gain is held once it changes by less than this share in a row, or after so many rows.
SETTLED, MOST_GAINS = 1e-4, 300


class LinearFilter(Dynamics):
    """(x⁺, y) = `system`·(x, u, 1) + a noise whose covariance is `noise`.

    The filter starts from `prior`, a mean above a covariance, and again after a missing value.
    Its gains do not depend on the data, so all runs share them, and a row costs size² only.

    With a `shift`, one more input comes last: a level, which moves x⁺ by (level − ½)·shift·x.
    The gains stay those of a level of ½.
    """

    order = memory = math.inf

    def __init__(
        self, system: Array, prior: Array, noise: Array, shift: Array | None = None
    ) -> None:
        self.prior, self.noise, self.size = prior, noise, prior.shape[1]
        self.outputs, self.inputs = len(system) - self.size, system.shape[1] - self.size - 1
        self.transition, self.readout = system[: self.size], system[self.size :]
        self.shift, self._plain = shift, self.inputs
        self.inputs += shift is not None
        # The most rows that were asked for so far, and their updates.
        self._known: tuple[int, list[Array]] = (0, [])

    def output(self, state: Array, inputs: Array) -> Array:
        return read_out(self.readout, state, inputs[:, : self._plain])

    def step(self, state: Array, inputs: Array, outputs: Array) -> Array:
        return self._next(self.transition, state, inputs)

    def _next(self, matrix: Array, state: Array, row: Array) -> Array:
        """matrix·(x, row, 1), and what a level at the row's end adds."""
        values = np.hstack([state, row])[:, : matrix.shape[1] - 1]
        following = values @ matrix[:, :-1].T + matrix[:, -1]
        if self.shift is None:
            return following
        return following + (row[:, -1:] - 0.5) * (state @ self.shift.T)

    def start(self, measured: Array, inputs: Array) -> Array:
        rows = np.concatenate([measured, inputs], axis=2)
        runs, length, width = rows.shape
        if is_traced(rows):
            state, updates = self.prior[:1], self._first_updates(length)
            for time in range(length):
                update = updates[min(time, len(updates) - 1)]
                state = self._next(update, state, rows[:, time])
            return state
        lengths = np.cumprod(~np.isnan(rows[:, ::-1]).any(axis=2), axis=1).sum(axis=1)
        ends = length * np.arange(1, runs + 1)
        return self._filter(rows.reshape(-1, width), ends - lengths, lengths)[0]

    def predict(self, data: Trajectories, rows: Array) -> Array:
        signals = np.hstack([data.states, data.inputs])
        firsts = np.flatnonzero((data.time == 0) | ~np.roll(complete(signals), 1))
        return self._filter(signals, firsts, np.diff(firsts, append=len(signals)))[1][rows]

    def _filter(self, rows: Array, firsts: Array, lengths: Array) -> tuple[Array, Array]:
        """The state after each stretch of the `rows`, and the prediction of each row in one."""
        states = np.tile(self.prior[0], (len(firsts), 1))
        predictions = np.empty((len(rows), self.outputs))
        updates = self._first_updates(int(lengths.max(initial=0)))

        def observe(state: Array, row: Array, update: Array) -> tuple[Array, Array]:
            following = self._next(update, state, row)
            return following, self.output(state, row[:, self.outputs :])

        for time, update in enumerate(updates):
            going = np.flatnonzero(lengths > time)
            at = firsts[going] + time
            states[going], predictions[at] = observe(states[going], rows[at], update)
        left = np.maximum(lengths - len(updates), 0)
        if left.any():
            at, widths = stretches(firsts + len(updates), left), (rows.shape[1], self.outputs)
            settled = Recursion(lambda x, row: observe(x, row, updates[-1]), self.size, *widths)
            states, predictions[at] = settled.run(states, rows[at], left)
        return states, predictions

    def _first_updates(self, rows: int) -> list[Array]:
        known, rows = self._known, min(rows, MOST_GAINS)
        if rows > known[0]:
            self._known = known = rows, list(islice(self._updates(), rows))
        return known[1][:rows]

    def _updates(self) -> Iterator[Array]:
        """For each row until the gain settles, the matrix of x⁺ in (x, y, u, 1)."""
        size, covariance, previous = self.size, self.prior[1:], np.zeros(1)
        both = np.vstack([self.transition, self.readout])[:, :size]
        while True:
            joint = both @ covariance @ both.T + self.noise
            gain = np.linalg.solve(joint[size:, size:], joint[size:, :size]).T
            closed = self.transition - gain @ self.readout
            yield np.hstack([closed[:, :size], gain, closed[:, size:]])
            if np.abs(gain - previous).max() <= SETTLED * np.abs(gain).max():
                return
            # Joseph's form, which rounding cannot make indefinite.
            mix, previous = np.hstack([np.eye(size), -gain]), gain
            covariance = closed[:, :size] @ covariance @ closed[:, :size].T
            covariance = (covariance + covariance.T) / 2 + mix @ self.noise @ mix.T


def read_out(readout: Array, state: Array, inputs: Array) -> Array:
    """readout·(x, u, 1). Inputs that act on the next row only may still be unknown."""
    size = state.shape[1]
    used = np.hstack([state, inputs]) if readout[:, size:-1].any() else state
    return used @ readout[:, : used.shape[1]].T + readout[:, -1]
