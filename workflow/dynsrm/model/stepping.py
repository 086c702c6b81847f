"""A model in a user's own loop: each call should cost little more than its arithmetic."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.compute.programs import Program, prefer_compiled
from dynsrm.data.samples import Lags
from dynsrm.data.user_arrays import by_name
from dynsrm.dynamics.protocol import Dynamics
from dynsrm.errors import InputError

NO_INPUTS = NO_CLOCK = np.empty(0)
# Inputs that have no names to match.
PLAIN = frozenset({np.ndarray, np.float64, float, int})


class RowFunction:
    """A `program` of a state and a row's inputs, for the arguments that users give.

    The `clock` holds the columns that timed dynamics take after the inputs.
    """

    def __init__(self, program: Program, names: Sequence[str]) -> None:
        self.program, self.names = program, names
        self._shape, self._width = program.widths[:1], sum(program.widths)
        self._quick: Callable[[Array], Array] = program.for_one_row()

    def __call__(self, state: Any, inputs: Any, clock: Array = NO_CLOCK) -> Array:
        if inputs is None:
            inputs = NO_INPUTS
        if type(state) is np.ndarray and type(inputs) in PLAIN and state.shape == self._shape:
            parts = (state, inputs) if clock is NO_CLOCK else (state, inputs, clock)
            point = np.concatenate(parts, axis=None, dtype=float)
            if len(point) == self._width:
                return self._quick(point)
        points, batch = self.points(state, inputs, clock)
        with prefer_compiled():
            results = self.program(*np.split(points, self._shape, axis=1))
        return results.reshape(*batch, results.shape[1])

    def jacobian(self, state: Any, inputs: Any, clock: Array) -> Array:
        points, batch = self.points(state, NO_INPUTS if inputs is None else inputs, clock)
        jacobians = self.program.jacobian(points, self._width - len(clock))
        return jacobians.reshape(*batch, *jacobians.shape[1:])

    def points(self, state: Any, inputs: Any, clock: Array) -> tuple[Array, tuple[int, ...]]:
        """A row for each pair, and the shape of their batch."""
        inputs = by_name(inputs, self.names, "u")
        try:
            parts = [np.atleast_1d(np.asarray(given, dtype=float)) for given in (state, inputs)]
            batch = np.broadcast_shapes(*(part.shape[:-1] for part in parts))
        except (TypeError, ValueError) as error:
            raise InputError(f"`z` and `u` must be matching arrays of numbers: {error}") from None
        if parts[0].shape[-1:] != self._shape:
            raise InputError(
                f"`z` has the shape {np.shape(state)}, but this model's state has "
                f"{self._shape[0]} numbers. Get one from `initial_state`."
            )
        if parts[1].shape[-1] != len(self.names):
            raise InputError(
                f"`u` has {parts[1].shape[-1]} numbers, but must hold one row of the model's "
                f"inputs ({', '.join(self.names) or 'it has none'})."
            )
        parts.append(clock)
        joined = np.concatenate([np.broadcast_to(p, (*batch, p.shape[-1])) for p in parts], axis=-1)
        return joined.reshape(-1, self._width), batch


class Stepper:
    """Making one loads all that its calls will need."""

    def __init__(self, dynamics: Dynamics, names: Sequence[str]) -> None:
        self.dynamics, widths = dynamics, (dynamics.size, dynamics.inputs)
        self.output = RowFunction(Program(dynamics.output, *widths), names)
        self.step = RowFunction(Program(lambda z, u: dynamics.advance(z, u)[0], *widths), names)

    def point(self, state: Any, inputs: Any) -> tuple[Array, Array]:
        """One operating point, from the arguments that users give."""
        points, _ = self.step.points(state, NO_INPUTS if inputs is None else inputs, NO_CLOCK)
        if len(points) != 1 or not np.isfinite(points).all():
            raise InputError("An operating point is one state and one row of inputs, all finite.")
        return points[0, : self.dynamics.size], points[0, self.dynamics.size :]

    def state_space(
        self, state: Any, inputs: Any, clock: Array
    ) -> tuple[Array, Array, Array, Array]:
        size = self.dynamics.size
        step, output = (f.jacobian(state, inputs, clock) for f in (self.step, self.output))
        return step[..., :size], step[..., size:], output[..., :size], output[..., size:]


class LagFunction:
    """The prediction of a row as a function of the features of `lags`: `output` after `start`."""

    def __init__(self, dynamics: Dynamics, lags: Lags) -> None:
        self.dynamics, self.lags = dynamics, lags

    def _predict(self, features: Array) -> Array:
        rows, n, m = self.lags.history, self.dynamics.outputs, self.dynamics.inputs
        measured = features[:, : rows * n].reshape(1, rows, n)[:, ::-1]
        inputs = features[:, rows * n :].reshape(1, len(self.lags.of_inputs), m)[:, ::-1]
        return self.dynamics.output(self.dynamics.start(measured, inputs[:, :rows]), inputs[:, -1])

    @cached_property
    def _program(self) -> Program:
        return Program(self._predict, self.lags.count(self.dynamics.outputs, self.dynamics.inputs))

    def jacobian(self, measured: Array, inputs: Array) -> Array:
        """In the features, at (time, ·) rows."""
        return self._program.jacobian(np.append(measured[::-1], inputs[::-1])[None])[0]
