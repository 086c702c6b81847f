"""Dead time in front of any dynamics."""

import math
from dataclasses import replace

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.compute.symbols import is_traced
from dynsrm.data.dead_time import delayed_inputs
from dynsrm.data.trajectories import Trajectories
from dynsrm.dynamics.protocol import Dynamics, Wrapper

# A filter leaves out the rows that unknown inputs caused, once it has this many others.
ENOUGH_ROWS = 10


class Delayed(Wrapper):
    """`inner` gets each input `delays` rows late. The state ends with the inputs on their way.

    Before the first known row, each input is taken to have had that row's value.
    """

    def __init__(self, inner: Dynamics, delays: tuple[int, ...]) -> None:
        super().__init__(inner)
        self.delays, self.longest = delays, max(delays)
        self.size += sum(delays)
        self.order, self.memory = inner.order + self.longest, inner.memory + self.longest
        # Which input each number of the queue holds, and from how many rows back.
        self._signal = np.repeat(np.arange(self.inputs), delays)
        self._back = np.concatenate([np.arange(1, delay + 1) for delay in delays])
        # Places in the queue followed by a row's inputs.
        places, fresh = np.arange(sum(delays)), sum(delays) + np.arange(self.inputs)
        self._acting = np.where(delays, np.cumsum(delays) - 1, fresh)
        self._moved = np.where(self._back == 1, fresh[self._signal], places - 1)
        self._skips_from = self.longest + ENOUGH_ROWS if math.isinf(inner.memory) else math.inf

    def _split(self, state: Array, inputs: Array) -> tuple[Array, Array, Array]:
        """The inner state, the inputs that act now, and the next queue."""
        line = np.hstack([state[:, self.inner.size :], inputs])
        return state[:, : self.inner.size], line[:, self._acting], line[:, self._moved]

    def output(self, state: Array, inputs: Array) -> Array:
        return self.inner.output(*self._split(state, inputs)[:2])

    def step(self, state: Array, inputs: Array, outputs: Array) -> Array:
        own, delayed, queue = self._split(state, inputs)
        return np.hstack([self.inner.step(own, delayed, outputs), queue])

    def advance(self, state: Array, inputs: Array) -> tuple[Array, Array]:
        own, delayed, queue = self._split(state, inputs)
        following, outputs = self.inner.advance(own, delayed)
        return np.hstack([following, queue]), outputs

    def start(self, measured: Array, inputs: Array) -> Array:
        runs, length, _ = inputs.shape
        # The delay moves the values' positions, which serves for traced values too.
        shape = (runs, length + self.longest, self.inputs)
        places = np.arange(math.prod(shape), dtype=float).reshape(shape)
        if not is_traced(inputs):
            places[:, :length][np.isnan(inputs)] = np.nan
        time = np.tile(np.arange(places.shape[1]), runs)
        moved = delayed_inputs(places.reshape(-1, self.inputs), time, self.delays)
        moved = np.where(np.isnan(moved), np.arange(moved.size).reshape(moved.shape), moved)
        padded = np.concatenate([inputs, np.zeros((runs, self.longest, self.inputs))], axis=1)
        delayed = padded.reshape(-1)[moved.astype(int).reshape(places.shape)]
        queue = delayed[:, length + np.array(self.delays)[self._signal] - self._back, self._signal]
        first = self.longest if length >= self._skips_from else max(length - self.inner.memory, 0)
        used = slice(int(first), length)
        return np.hstack([self.inner.start(measured[:, used], delayed[:, used]), queue])

    def predict(self, data: Trajectories, rows: Array) -> Array:
        data = replace(data, inputs=delayed_inputs(data.inputs, data.time, self.delays))
        late = data.time[rows] >= self._skips_from
        if not late.any():
            return self.inner.predict(data, rows)
        predictions, early = np.empty((len(rows), self.outputs)), data.time < self._skips_from
        predictions[~late] = self.inner.predict(data.keep(early), np.cumsum(early)[rows[~late]] - 1)
        states = np.where(data.time[:, None] < self.longest, np.nan, data.states)
        predictions[late] = self.inner.predict(replace(data, states=states), rows[late])
        return predictions

    def per_state(self, per_signal: Array, hidden: float) -> Array:
        queue = per_signal[self.outputs + self._signal]
        return np.append(self.inner.per_state(per_signal, hidden), queue)
