"""A fitted class as a dynamical system: lags, scaling, clipping and free runs around its map."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dynsrm.arrays import Array, blocks
from dynsrm.data.samples import Lags, Samples
from dynsrm.data.scaling import Scaling
from dynsrm.data.trajectories import Trajectories
from dynsrm.families.base import ModelClass, Parameters, Predictor
from dynsrm.losses import Loss
from dynsrm.solvers.ball import onto_ball

# The step of a finite difference, as a share of a signal's range.
DIFFERENCE = 1e-5


@dataclass(frozen=True)
class Dynamics:
    """Everything that decides a prediction. Its arguments and results are in the user's units."""

    model_class: ModelClass
    parameters: Parameters
    scaling: Scaling
    states: int
    feedthrough: bool = False
    state_bound: float | None = None

    @cached_property
    def lags(self) -> Lags:
        return Lags(self.model_class.history, self.feedthrough)

    @cached_property
    def map(self) -> Predictor:
        """From features to the next state, clipped to the state bound."""
        predict = self.model_class.predictor(self.parameters)
        centre = self.lags.spread_out(self.scaling.centre, self.states)
        spread = self.lags.spread_out(self.scaling.spread, self.states)

        def step(features: Array) -> Array:
            if self.model_class.scale:
                following = self.scaling.restore(predict((features - centre) / spread))
            else:
                following = predict(features)
            return (
                onto_ball(following, self.state_bound, axis=-1) if self.state_bound else following
            )

        return step

    def one_step(self, data: Trajectories, rows: Array) -> Array:
        """Each of the `rows`, predicted from the measured rows before it."""
        n = self.states
        predictions = np.empty((len(rows), n))
        with np.errstate(over="ignore", invalid="ignore"):
            for part in blocks(len(rows), self.lags.count(n, data.inputs.shape[1])):
                predictions[part] = self.map(
                    self.lags.features(data.states, data.inputs, rows[part])
                )
        predictions[~np.isfinite(predictions).all(axis=1)] = np.inf
        return predictions

    def losses(self, samples: Samples, loss: Loss) -> Array:
        """The one-step loss of each sample. An overflow counts as infinite."""
        values = np.empty(len(samples.rows))
        for part in blocks(len(values), self.states, cells=2**20):
            rows = samples.rows[part]
            with np.errstate(over="ignore", invalid="ignore"):
                values[part] = loss(self.one_step(samples.data, rows) - samples.data.states[rows])
        return np.where(np.isnan(values), np.inf, values)

    def in_user_units(self, matrix: Array) -> Array:
        """A (…, states, features) matrix between scaled signals, as one between the user's."""
        spread = self.scaling.spread
        return matrix * spread[: self.states, None] / self.lags.spread_out(spread, self.states)

    def jacobian(self, features: Array, sizes: Array) -> Array:
        """∂(next state)/∂features by central differences, for signals of the given `sizes`."""
        n = self.states
        steps = DIFFERENCE * self.lags.spread_out(np.where(sizes > 0, sizes, 1), n)
        above, below = features + np.diag(steps), features - np.diag(steps)
        return (self.map(above) - self.map(below)).T / (above - below).diagonal()

    def free_run(self, runs: Trajectories, known: int) -> Array:
        """`runs.states` with all but each run's first `known` rows predicted from predictions.

        A run that overflows is infinite from there on.
        """
        states = runs.states.copy()
        order = np.argsort(-runs.lengths, kind="stable")
        lengths, starts = runs.lengths[order], runs.starts[order]
        times = np.arange(known, lengths.max(initial=0))
        running = np.searchsorted(-lengths, -times)
        with np.errstate(over="ignore", invalid="ignore"):
            for time, count in zip(times.tolist(), running.tolist(), strict=True):
                rows = starts[:count] + time
                states[rows] = self.map(self.lags.features(states, runs.inputs, rows))
        lost = np.cumsum(~np.isfinite(states).all(axis=1) & (runs.time >= known))
        states[lost > lost[runs.starts][runs.owner]] = np.inf
        return states
