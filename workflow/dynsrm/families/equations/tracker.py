"""A fitted system as a model. An extended Kalman filter infers its state from the first rows."""

import math
from dataclasses import dataclass

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.compute.integrators import Field
from dynsrm.compute.programs import Recursion
from dynsrm.data.trajectories import Trajectories
from dynsrm.dynamics.protocol import Dynamics
from dynsrm.families.equations.system import System

# Relative to a state's size: the step of a difference quotient, and the variance of ignorance.
INCREMENT, IGNORANCE = 1e-5, 1e4


@dataclass(frozen=True)
class Belief:
    """What the filter knows before any row. A state with a value in `initial` has it at time 0."""

    mean: Array
    covariance: Array
    initial: Array
    # (2, states): the least and the largest values.
    limits: Array
    # (2, signals): a reading's variance is the first row, plus the second times its square.
    sensor: Array
    # Each state's variance per unit of time or, in a map, per row.
    process: Array


class Tracker(Dynamics):
    """Timed dynamics. The first `history` rows of a run are taken as they were read."""

    memory = math.inf

    def __init__(self, system: System, belief: Belief, period: float, history: int) -> None:
        self.system, self.belief, self.history = system, belief, history
        self.size, self.outputs = len(system.states), len(system.outputs)
        self.inputs = len(system.inputs) + 2
        self.order = 1 if len(set(system.direct.values())) == self.size else math.inf
        self._units = np.append(np.ones(len(system.inputs)), [period, period])
        self._prior = np.concatenate([belief.mean, belief.covariance.ravel(), [0]])
        width = self.outputs + self.inputs
        self._filter = Recursion(self._observe, len(self._prior), width, self.size)

    def output(self, state: Array, inputs: Array) -> Array:
        return self.system.read(state, inputs * self._units)

    def step(self, state: Array, inputs: Array, outputs: Array) -> Array:
        return self.system.advance(state, inputs * self._units)

    def start(self, measured: Array, inputs: Array) -> Array:
        rows = np.concatenate([measured, inputs], axis=2)
        return self._filter.fold(self._prior, rows)[:, : self.size]

    def predict(self, data: Trajectories, rows: Array) -> Array:
        priors = np.tile(self._prior, (len(data), 1))
        states = self._filter.run(priors, np.hstack([data.states, data.inputs]), data.lengths)[1]
        return self.output(states[rows], data.inputs[rows])

    def per_state(self, per_signal: Array, hidden: float) -> Array:
        values = np.full(self.size, float(hidden))
        for signal, state in self.system.direct.items():
            if self.system.outputs[signal] == self.system.states[state]:
                values[self.system.rows_of(state)] = per_signal[signal]
        return values

    def _observe(self, carried: Array, row: Array) -> tuple[Array, Array]:
        """From the mean, covariance and age before a row: those after it, and that first mean."""
        size, measured, fixed = self.size, row[:, : self.outputs], row[:, self.outputs :]
        fixed = fixed * self._units
        carried = np.where(np.isnan(carried.sum(axis=1, keepdims=True)), self._prior, carried)
        before, age = carried[:, :size], carried[:, -1:]
        covariance = carried[:, size:-1].reshape(-1, size, size)
        if (given := ~np.isnan(self.belief.initial)).any():
            begins = np.logical_and(age <= 0, fixed[:, -1:] <= 0)
            before = np.where(np.logical_and(begins, given), self.belief.initial, before)
            covariance = np.where(
                begins[:, None], covariance * np.outer(~given, ~given), covariance
            )
        state, covariance = self._correct(before, covariance, measured, fixed, age < self.history)
        following, jacobian = self._linearised(self.system.advance, state, fixed)
        noise = np.diag(self.belief.process)
        if not self.system.is_map:
            noise = noise * (fixed[:, -2:-1, None] / 2)
            covariance = covariance + noise
        covariance = jacobian @ covariance @ jacobian.mT + noise
        covariance = (covariance + covariance.mT) / 2
        # A missing input ends the run, even one that these equations do not read.
        age = age + 1 + 0 * fixed.sum(axis=1, keepdims=True)
        return np.hstack([following, covariance.reshape(-1, size * size), age]), before

    def _linearised(self, function: Field, state: Array, fixed: Array) -> tuple[Array, Array]:
        count = self.size + 1
        increments = INCREMENT * (abs(state) + 0.01 * self.system.accuracy.sizes)
        points = state[:, None] + increments[:, None] * np.eye(count, self.size, -1)
        repeated = (fixed[:, None] + np.zeros((count, 1))).reshape(-1, self.inputs)
        values = function(points.reshape(-1, self.size), repeated)
        values = values.reshape(-1, count, values.shape[1])
        return values[:, 0], (values[:, 1:] - values[:, :1]).mT / increments[:, None]

    def _correct(
        self, state: Array, covariance: Array, measured: Array, fixed: Array, fresh: Array
    ) -> tuple[Array, Array]:
        """One sensor after another, in Joseph's form, which stays positive for exact sensors."""
        axes, missing = np.eye(self.size), np.isnan(measured)
        measured = np.where(missing, 0, measured)
        for at, own in self.system.direct.items():
            taken = np.where(missing[:, at, None], 0, fresh)
            error = measured[:, at, None] - self.system.read(state, fixed)[:, at, None]
            state = state + np.where(taken, error, 0) * axes[own]
            wide = IGNORANCE * self.system.accuracy.sizes[own] ** 2 * np.diag(axes[own])
            covariance = covariance + taken[:, None] * wide
        variances = self.belief.sensor[0] + self.belief.sensor[1] * measured * measured
        for at in range(self.outputs):
            predicted, sensors = self._linearised(self.system.read, state, fixed)
            sensor, variance = sensors[:, at, None], variances[:, at, None, None]
            cross = covariance @ sensor.mT
            gain = np.where(missing[:, at, None, None], 0, cross / (sensor @ cross + variance))
            state = state + gain[:, :, 0] * (measured - predicted)[:, at, None]
            kept = axes - gain * sensor
            covariance = kept @ covariance @ kept.mT + variance * gain * gain.mT
        low, high = self.belief.limits
        return np.minimum(np.maximum(state, low), high), covariance
