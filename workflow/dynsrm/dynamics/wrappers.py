"""Scaling, clipping, averaging and ensembles, around any dynamics."""

from collections.abc import Sequence

import numpy as np

from dynsrm.compute.arrays import Array, blocks
from dynsrm.compute.ball import onto_ball
from dynsrm.data.scaling import Scaling
from dynsrm.data.trajectories import Trajectories
from dynsrm.dynamics.protocol import Dynamics, Wrapper


class Scaled(Wrapper):
    """In the user's units, around a model of standardised signals. Hidden states keep their own."""

    def __init__(self, inner: Dynamics, scaling: Scaling) -> None:
        super().__init__(inner)
        self.scaling = scaling
        self._outputs, self._inputs = scaling[: self.outputs], scaling[self.outputs :]
        self._state = Scaling(self.per_state(scaling.centre, 0), self.per_state(scaling.spread, 1))

    def output(self, state: Array, inputs: Array) -> Array:
        given = self._state.standardise(state), self._inputs.standardise(inputs)
        return self._outputs.restore(self.inner.output(*given))

    def step(self, state: Array, inputs: Array, outputs: Array) -> Array:
        given = self._state.standardise(state), self._inputs.standardise(inputs)
        return self._state.restore(self.inner.step(*given, self._outputs.standardise(outputs)))

    def advance(self, state: Array, inputs: Array) -> tuple[Array, Array]:
        given = self._state.standardise(state), self._inputs.standardise(inputs)
        following, outputs = self.inner.advance(*given)
        return self._state.restore(following), self._outputs.restore(outputs)

    def start(self, measured: Array, inputs: Array) -> Array:
        given = self._outputs.standardise(measured), self._inputs.standardise(inputs)
        return self._state.restore(self.inner.start(*given))

    def predict(self, data: Trajectories, rows: Array) -> Array:
        return self._outputs.restore(self.inner.predict(self.scaling.apply(data), rows))


class Clipped(Wrapper):
    """Each prediction is shrunk onto the ball of that `radius`, and is remembered so."""

    def __init__(self, inner: Dynamics, radius: float) -> None:
        super().__init__(inner)
        self.radius = radius

    def output(self, state: Array, inputs: Array) -> Array:
        return onto_ball(self.inner.output(state, inputs), self.radius, axis=-1)

    def predict(self, data: Trajectories, rows: Array) -> Array:
        return onto_ball(self.inner.predict(data, rows), self.radius, axis=-1)


class Averaged(Wrapper):
    """A model of one lag, whose start averages the noise out of up to `rows` measurements.

    It starts at the oldest and follows the model. The k-th row moves it 1/k of the way there.
    """

    def __init__(self, inner: Dynamics, rows: int) -> None:
        super().__init__(inner)
        self.memory = rows

    def start(self, measured: Array, inputs: Array) -> Array:
        state = self.inner.start(measured[:, :1], inputs[:, :1])
        for time in range(1, measured.shape[1]):
            error = self.output(state, inputs[:, time]) - measured[:, time]
            state = self.step(state, inputs[:, time], measured[:, time] + error * time / (time + 1))
        return state

    def predict(self, data: Trajectories, rows: Array) -> Array:
        predictions = np.empty((len(rows), self.outputs))
        for part in blocks(len(rows), int(self.memory) * (self.outputs + self.inputs), 2**18):
            window = rows[part, None] + np.arange(-int(self.memory), 0)
            state = self.start(data.states[window], data.inputs[window])
            predictions[part] = self.output(state, data.inputs[rows[part]])
        return predictions


class Ensemble(Dynamics):
    """The median of `members` that each run on their own. The state is theirs, end to end."""

    def __init__(self, members: Sequence[Dynamics]) -> None:
        ends = np.cumsum([member.size for member in members]).tolist()
        self.members = [(m, slice(end - m.size, end)) for m, end in zip(members, ends, strict=True)]
        self.size, self.outputs, self.inputs = ends[-1], members[0].outputs, members[0].inputs
        self.order, self.memory = members[0].order, members[0].memory

    def output(self, state: Array, inputs: Array) -> Array:
        return _median([member.output(state[:, own], inputs) for member, own in self.members])

    def step(self, state: Array, inputs: Array, outputs: Array) -> Array:
        return np.hstack([m.step(state[:, own], inputs, outputs) for m, own in self.members])

    def start(self, measured: Array, inputs: Array) -> Array:
        return np.hstack([member.start(measured, inputs) for member, _ in self.members])

    def predict(self, data: Trajectories, rows: Array) -> Array:
        return _median([member.predict(data, rows) for member, _ in self.members])

    def per_state(self, per_signal: Array, hidden: float) -> Array:
        return np.concatenate([member.per_state(per_signal, hidden) for member, _ in self.members])


def _median(predictions: Sequence[Array]) -> Array:
    """A member that has overflowed is outvoted."""
    if len(predictions) == 1:
        return predictions[0]
    stacked = np.stack(predictions)
    return np.median(np.where(np.isnan(stacked), np.inf, stacked), axis=0)
