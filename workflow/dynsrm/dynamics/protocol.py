"""What every model is to the rest of dynsrm."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.compute.programs import Recursion
from dynsrm.data.trajectories import Trajectories


class Dynamics(ABC):
    """A state is all that the model remembers when a row arrives. Arrays have a row for each run.

    `output`, `step` and `start` are plain NumPy that `compute.symbols` can trace. The compiled
    free run and the exact Jacobians follow from that, and need no code of their own.
    """

    # How many numbers a state, a row's measured signals and its inputs have.
    size: int
    outputs: int
    inputs: int
    # How many past rows decide the next, and how many `start` can use. Both may be infinite.
    order: float
    memory: float

    @abstractmethod
    def output(self, state: Array, inputs: Array) -> Array:
        """The prediction of the row whose `inputs` are given."""

    @abstractmethod
    def step(self, state: Array, inputs: Array, outputs: Array) -> Array:
        """The state for the next row. A model of past rows remembers `outputs` as this one."""

    @abstractmethod
    def start(self, measured: Array, inputs: Array) -> Array:
        """The state for the row after (runs, time, ·) rows, of which there are at most `memory`."""

    @abstractmethod
    def predict(self, data: Trajectories, rows: Array) -> Array:
        """Each of the `rows`, from the measurements before it: `output` of `start`, in bulk."""

    def per_state(self, per_signal: Array, hidden: float) -> Array:
        """For each number of a state, the value of the signal that it holds, or else `hidden`."""
        return np.full(self.size, hidden)

    def start_at(self, measured: Array, inputs: Array, first: Array) -> Array:
        """`start`, for rows that begin (runs, 1) `first` periods into their trajectories."""
        return self.start(measured, inputs)

    def on(self, data: Trajectories) -> tuple["Dynamics", Trajectories]:
        """What runs over `data`, and the data as it takes them. They differ where time matters."""
        return self, data

    def advance(self, state: Array, inputs: Array) -> tuple[Array, Array]:
        """One step of a free run: the next state, and this row's prediction."""
        outputs = self.output(state, inputs)
        return self.step(state, inputs, outputs), outputs

    @cached_property
    def recursion(self) -> Recursion:
        return Recursion(self.advance, self.size, self.inputs, self.outputs)


class Wrapper(Dynamics):
    """`inner`, with some methods replaced."""

    def __init__(self, inner: Dynamics) -> None:
        self.inner = inner
        self.size, self.outputs, self.inputs = inner.size, inner.outputs, inner.inputs
        self.order, self.memory = inner.order, inner.memory

    def output(self, state: Array, inputs: Array) -> Array:
        return self.inner.output(state, inputs)

    def step(self, state: Array, inputs: Array, outputs: Array) -> Array:
        return self.inner.step(state, inputs, outputs)

    def start(self, measured: Array, inputs: Array) -> Array:
        return self.inner.start(measured, inputs)

    def per_state(self, per_signal: Array, hidden: float) -> Array:
        return self.inner.per_state(per_signal, hidden)
