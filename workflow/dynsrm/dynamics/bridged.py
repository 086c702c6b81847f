"""A model of past rows, on data in which readings are missing."""

import math

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.compute.programs import Recursion
from dynsrm.data.trajectories import Trajectories
from dynsrm.dynamics.protocol import Dynamics, Wrapper


class Bridged(Wrapper):
    """Where a reading is missing, the model's own prediction stands in for it.

    `usual` has a value for each state and input, which a state has until it is first read. The
    k-th reading moves a prediction 1/k of the way there, but no less than an average over `rows`
    readings would.
    """

    def __init__(self, inner: Dynamics, usual: Array, rows: int) -> None:
        super().__init__(inner)
        self.memory, self._least_gain = math.inf, 2 / (rows + 1)
        self._usual, past = usual[: self.outputs], np.tile(usual, (1, int(inner.memory), 1))
        with np.errstate(all="ignore"):
            first = inner.start(past[..., : self.outputs], past[..., self.outputs :])
        # A belief is the state, and then how often each signal has been read.
        self._prior = np.append(np.nan_to_num(first), np.zeros(self.outputs))
        width = self.outputs + self.inputs
        self._follow = Recursion(self._observe, len(self._prior), width, self.outputs)

    def advance(self, state: Array, inputs: Array) -> tuple[Array, Array]:
        return self.inner.advance(state, inputs)

    def start(self, measured: Array, inputs: Array) -> Array:
        rows = np.concatenate([measured, inputs], axis=2)
        return self._follow.fold(self._prior, rows)[:, : self.size]

    def predict(self, data: Trajectories, rows: Array) -> Array:
        priors = np.tile(self._prior, (len(data), 1))
        return self._follow.run(priors, np.hstack([data.states, data.inputs]), data.lengths)[1][
            rows
        ]

    def _observe(self, belief: Array, row: Array) -> tuple[Array, Array]:
        state, counts = belief[:, : self.size], belief[:, self.size :]
        readings, inputs = row[:, : self.outputs], row[:, self.outputs :]
        predicted, missing = self.inner.output(state, inputs), np.isnan(readings)
        # After an overflow a signal starts afresh.
        counts = np.where(np.isnan(predicted * 0.0), 0, counts)
        expected = np.where(counts > 0, predicted, self._usual)
        kept = 1 - np.maximum(1 / (counts + 1), self._least_gain)
        believed = np.where(missing, expected, readings + kept * (expected - readings))
        following = np.hstack(
            [self.inner.step(state, inputs, believed), np.where(missing, counts, counts + 1)]
        )
        if self.inputs:
            cut = np.isnan(inputs.sum(axis=1, keepdims=True))
            following = np.where(cut, self._prior, following)
        return following, predicted
