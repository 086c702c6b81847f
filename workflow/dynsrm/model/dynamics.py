"""A fitted class as a dynamical system: lags, scaling, clipping and free runs around its map."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dynsrm.compute.arrays import Array, blocks, complete
from dynsrm.data.samples import Lags, Samples
from dynsrm.data.scaling import Scaling
from dynsrm.data.trajectories import Trajectories
from dynsrm.families.base import ModelClass, Parameters, Predictor, Recurrent, Runner
from dynsrm.losses import Loss
from dynsrm.model.stepping import step_runs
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
        """The rows that a prediction needs."""
        return Lags(self.model_class.history, self.feedthrough)

    @cached_property
    def map_lags(self) -> Lags:
        return self.model_class.map_lags(self.feedthrough)

    def within(self, rows: int) -> "Dynamics":
        """For a class that averages: the same, over at most that many rows."""
        if not self.model_class.averages or rows >= self.model_class.history:
            return self
        return replace(self, model_class=self.model_class.model_copy(update={"history": rows}))

    @cached_property
    def map(self) -> Predictor:
        """From the features of `map_lags` to the next state, clipped to the state bound."""
        predict = self.model_class.predictor(self.parameters)
        centre = self.map_lags.spread_out(self.scaling.centre, self.states)
        spread = self.map_lags.spread_out(self.scaling.spread, self.states)

        def step(features: Array) -> Array:
            if self.model_class.scale:
                following = self.scaling.restore(predict((features - centre) / spread))
            else:
                following = predict(features)
            return self._clipped(following)

        return step

    def _clipped(self, states: Array) -> Array:
        return onto_ball(states, self.state_bound, axis=-1) if self.state_bound else states

    @cached_property
    def recurrent(self) -> bool:
        return isinstance(self.model_class, Recurrent)

    @cached_property
    def _runner(self) -> Runner | None:
        return self.model_class.runner(self.parameters, self.map_lags)

    def _run_compiled(self, runs: Trajectories, known: int) -> Array:
        assert self._runner
        return self.scaling.restore(self._runner(self.scaling.apply(runs), known))

    def _features(self, data: Trajectories, rows: Array) -> Array:
        """The map's features for each of the `rows`.

        A class that averages starts at the oldest row of its history and follows its own map. The
        k-th row pulls the state 1/k of the way to that measurement.
        """
        earlier = self.lags.history - self.map_lags.history
        features = self.map_lags.features(data.states, data.inputs, rows - earlier)
        for count in range(1, earlier + 1):
            expected = self.map(features)
            features = self.map_lags.features(data.states, data.inputs, rows - earlier + count)
            features[:, : self.states] += (
                (expected - features[:, : self.states]) * count / (count + 1)
            )
        return features

    def one_step(self, data: Trajectories, rows: Array) -> Array:
        """Each of the `rows`, predicted from the measured rows before it."""
        with np.errstate(over="ignore", invalid="ignore"):
            if self.recurrent:
                predictions = self._clipped(self._run_compiled(data, len(data.states))[rows])
            else:
                predictions = np.empty((len(rows), self.states))
                for part in blocks(len(rows), self.lags.count(self.states, data.inputs.shape[1])):
                    predictions[part] = self.map(self._features(data, rows[part]))
        predictions[~complete(predictions)] = np.inf
        return predictions

    def losses(self, samples: Samples, loss: Loss) -> Array:
        """The one-step loss of each sample. An overflow counts as infinite."""
        values = np.empty(len(samples.rows))
        # A recurrent model passes over all the data for any rows, so it does that once.
        for part in blocks(len(values), self.states, cells=2**60 if self.recurrent else 2**20):
            rows = samples.rows[part]
            with np.errstate(over="ignore", invalid="ignore"):
                values[part] = loss(self.one_step(samples.data, rows) - samples.data.states[rows])
        return np.where(np.isnan(values), np.inf, values)

    def in_user_units(self, matrix: Array) -> Array:
        """A (…, states, features) matrix between scaled signals, as one between the user's."""
        spread = self.scaling.spread
        return matrix * spread[: self.states, None] / self.lags.spread_out(spread, self.states)

    def jacobian(self, past: Trajectories, sizes: Array) -> Array:
        """∂(the last row)/∂(its features), if all earlier rows are lags, by central differences.

        `sizes` holds each signal's range.
        """
        length, n = len(past.states), self.states
        lags, rows = Lags(length - 1, self.feedthrough), np.hstack([past.states, past.inputs])
        places = np.arange(rows.size).reshape(rows.shape)
        places = lags.features(places[:, :n], places[:, n:], np.array([length - 1]))[0]
        steps = DIFFERENCE * lags.spread_out(np.where(sizes > 0, sizes, 1), n)
        ends = []
        for sign in (1, -1):
            nudged = np.tile(rows.ravel(), (len(places), 1))
            nudged[np.arange(len(places)), places] += sign * steps
            batch = nudged.reshape(len(places), *rows.shape)
            data = Trajectories.from_batch(batch[..., :n], batch[..., n:], past.signals)
            ends.append(self.one_step(data, data.starts + length - 1))
        return (ends[0] - ends[1]).T / (2 * steps)

    def free_run(self, runs: Trajectories, known: int) -> Array:
        """`runs.states` with all but each run's first `known` rows predicted from predictions.

        A run that overflows is infinite from there on.
        """
        with np.errstate(over="ignore", invalid="ignore"):
            started = (
                self.within(known)._averaged(runs, known) if self.model_class.averages else runs
            )
            states = self._run(started, known)
        np.copyto(states, runs.states, where=runs.time[:, None] < known)
        lost = np.cumsum(~complete(states) & (runs.time >= known))
        states[lost > lost[runs.starts][runs.owner]] = np.inf
        return states

    def _averaged(self, runs: Trajectories, known: int) -> Trajectories:
        """With the last known row of each run replaced by its average over the history."""
        states, firsts = runs.states.copy(), runs.starts[runs.lengths > known] + known
        if len(firsts):
            states[firsts - 1] = self._features(runs, firsts)[:, : self.states]
        return replace(runs, states=states)

    def _run(self, runs: Trajectories, known: int) -> Array:
        if runs.lengths.max(initial=0) >= self.model_class.compiled_from and self._runner:
            states = self._run_compiled(runs, known)
            clipped = self._clipped(states)
            # A compiled loop knows no bound, so it serves unless clipping would be fed back.
            if self.recurrent or clipped is states or np.array_equal(clipped, states):
                return clipped
        lags = self.map_lags
        return step_runs(
            lambda x, rows: self.map(lags.features(x, runs.inputs, rows)), runs, known, lags.history
        )
