"""A map from past rows to the next one, as a system with a state."""

from collections.abc import Callable

import numpy as np

from dynsrm.compute.arrays import Array, blocks
from dynsrm.compute.programs import Program
from dynsrm.data.samples import Lags
from dynsrm.data.trajectories import Trajectories
from dynsrm.dynamics.protocol import Dynamics

# From (samples, features) to (samples, states).
Predictor = Callable[[Array], Array]


class Lagged(Dynamics):
    """The state is the features that the map will take next, less the coming row's inputs.

    So it begins with the coming row's own prediction, unless that has to wait for the row's
    inputs (`feedthrough`). Then it begins with the row before.
    """

    def __init__(self, predictor: Predictor, lags: Lags, outputs: int, inputs: int) -> None:
        self.lags, self.outputs, self.inputs = lags, outputs, inputs
        self.size = lags.count(outputs, inputs) - inputs
        self.order = self.memory = lags.history
        self.map = Program(predictor, self.size + inputs)
        self._waits, self._split = lags.feedthrough and inputs > 0, lags.history * outputs

    def _features(self, state: Array, inputs: Array) -> Array:
        return np.hstack([state[:, : self._split], inputs, state[:, self._split :]])

    def _shifted(self, features: Array, newest: Array) -> Array:
        kept = features[:, : self._split - self.outputs], features[:, self._split : self.size]
        return np.hstack([newest, *kept])

    def output(self, state: Array, inputs: Array) -> Array:
        return self.map(self._features(state, inputs)) if self._waits else state[:, : self.outputs]

    def step(self, state: Array, inputs: Array, outputs: Array) -> Array:
        if self._waits:
            return self._shifted(self._features(state, inputs), outputs)
        features = self._features(np.hstack([outputs, state[:, self.outputs :]]), inputs)
        return self._shifted(features, self.map(features))

    def start(self, measured: Array, inputs: Array) -> Array:
        past = np.hstack(
            [v[:, ::-1].reshape(len(v), self.lags.history * v.shape[2]) for v in (measured, inputs)]
        )
        return past if self._waits else self._shifted(past, self.map(past))

    def predict(self, data: Trajectories, rows: Array) -> Array:
        predictions = np.empty((len(rows), self.outputs))
        for part in blocks(len(rows), self.size + self.inputs):
            predictions[part] = self.map(self.lags.features(data.states, data.inputs, rows[part]))
        return predictions

    def per_state(self, per_signal: Array, hidden: float) -> Array:
        return self.lags.spread_out(per_signal, self.outputs)[: self.size]
