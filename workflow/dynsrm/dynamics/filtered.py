"""A model with hidden states, which an extended Kalman filter infers from the measurements."""

import math
from typing import Protocol

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.compute.programs import Recursion
from dynsrm.data.trajectories import Trajectories
from dynsrm.dynamics.protocol import Dynamics


class HiddenStates(Protocol):
    """x⁺ = transition(x, u) and y = readout·(x, u, 1), read by sensors with (2, n) `limits`."""

    @property
    def readout(self) -> Array: ...

    @property
    def limits(self) -> Array: ...

    def transition(self, state: Array, inputs: Array) -> Array: ...

    def jacobian(self, state: Array, inputs: Array) -> Array:
        """The (runs, size, size) derivatives of `transition` in the state."""


class Filtered(Dynamics):
    """The filter starts from `prior`, a mean above a covariance, and again after a missing value.

    `noise` holds the process's variance, relative to that covariance, and then each sensor's.
    """

    order = memory = math.inf

    def __init__(self, system: HiddenStates, prior: Array, noise: Array) -> None:
        self.system, self.prior, self.noise = system, prior, noise
        self.size, self.outputs = prior.shape[1], len(system.readout)
        self.inputs = system.readout.shape[1] - self.size - 1
        self._filter = Recursion(self._observe, prior.size, self.outputs + self.inputs, self.size)

    def _unlimited(self, state: Array, inputs: Array) -> Array:
        readout = self.system.readout
        # Inputs that act on the next row only may still be unknown.
        used = np.hstack([state, inputs]) if readout[:, self.size : -1].any() else state
        return used @ readout[:, : used.shape[1]].T + readout[:, -1]

    def output(self, state: Array, inputs: Array) -> Array:
        low, high = self.system.limits
        return np.minimum(np.maximum(self._unlimited(state, inputs), low), high)

    def step(self, state: Array, inputs: Array, outputs: Array) -> Array:
        return self.system.transition(state, inputs)

    def start(self, measured: Array, inputs: Array) -> Array:
        rows = np.concatenate([measured, inputs], axis=2)
        return self._filter.fold(self.prior.ravel(), rows)[:, : self.size]

    def predict(self, data: Trajectories, rows: Array) -> Array:
        return self.track(data.states, data.inputs, data.lengths)[rows]

    def track(self, measured: Array, inputs: Array, lengths: Array) -> Array:
        """Each row's prediction from the rows before it, in runs of those `lengths`."""
        priors = np.tile(self.prior.ravel(), (len(lengths), 1))
        states = self._filter.run(priors, np.hstack([measured, inputs]), lengths)[1]
        return self.output(states, inputs)

    def _observe(self, belief: Array, row: Array) -> tuple[Array, Array]:
        """From the mean and covariance before a row: those before the next, and that first mean."""
        size, measured, inputs = self.size, row[:, : self.outputs], row[:, self.outputs :]
        state, covariance = self._correct(
            belief[:, :size], belief[:, size:].reshape(-1, size, size), measured, inputs
        )
        jacobian = self.system.jacobian(state, inputs)
        covariance = jacobian @ covariance @ jacobian.mT + self.noise[0] * self.prior[1:]
        # Rounding must not make it lopsided.
        across, down = np.sort(np.indices((size, size)).reshape(2, -1), axis=0)
        following = np.hstack([self.system.transition(state, inputs), covariance[:, down, across]])
        lost = np.isnan(row.sum(axis=1, keepdims=True))
        return np.where(lost, self.prior.ravel(), following), belief[:, :size]

    def _correct(
        self, state: Array, covariance: Array, measured: Array, inputs: Array
    ) -> tuple[Array, Array]:
        """One sensor after another. A reading at its limit only says that the truth is beyond."""
        sensors = self.system.readout[:, : self.size]
        errors = measured - self._unlimited(state, inputs)
        for at, (low, high) in enumerate(self.system.limits.T):
            reading, error = measured[:, at, None], errors[:, at, None]
            cross = covariance @ sensors[at]
            gain = cross / (cross @ sensors[at, :, None] + self.noise[1 + at])
            if np.isfinite([low, high]).any():
                above = np.logical_and(reading >= high, error < 0)
                below = np.logical_and(reading <= low, error > 0)
                gain = np.where(np.logical_or(above, below), 0, gain)
            change = gain * error
            state, covariance = state + change, covariance - gain[:, :, None] * cross[:, None]
            if at + 1 < self.outputs:
                errors = errors - change @ sensors.T
        return state, covariance
