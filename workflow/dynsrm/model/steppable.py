"""A model row by row: its state z, its Jacobians and its operating points."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.compute.programs import prefer_compiled
from dynsrm.data.samples import Lags
from dynsrm.data.user_arrays import lag_rows, with_rows
from dynsrm.dynamics.clocked import Clocked
from dynsrm.errors import ExtrapolationWarning, InputError
from dynsrm.model.given_times import follows_time, in_periods
from dynsrm.model.runnable import Runnable, broadcast
from dynsrm.model.steady_state import is_outside, steady_state
from dynsrm.model.stepping import NO_CLOCK, LagFunction, Stepper


@dataclass(frozen=True, repr=False)
class Steppable(Runnable):
    """Looping over `output` and `step` gives the rows of `simulate`."""

    def initial_state(self, states: Any, inputs: Any = None, time: Any = None) -> Array:
        """The state z for the row after the measured `states`: all that the model remembers.

        `inputs` starts at the same time as `states`. Rows past their end are not used. `time` has
        an entry for each row, and then one for the row after them.
        """
        measured = self._states(states, "states")
        known, history = measured.shape[-2], self._starting_rows(measured, "states")
        controls = with_rows(self._inputs(inputs, measured), known)
        if np.isnan(controls[..., -history:, :]).any():
            raise InputError(
                f"This needs {known} rows of `inputs`, without NaN: one for each state."
            )
        dynamics, used = (
            self._stepper.dynamics,
            slice(int(max(known - self.dynamics.memory, 0)), known),
        )
        (measured, controls), batch = broadcast(measured, controls)
        if self.model_class.continuous or time is not None:
            rows = with_rows(measured, known + 1), with_rows(controls, known + 1)
            dynamics, data = dynamics.on(self._timed(*rows, batch, time))
            controls = data.inputs.reshape(len(measured), known + 1, dynamics.inputs)
        with prefer_compiled(), np.errstate(all="ignore"):
            state = dynamics.start(measured[:, used], controls[:, used])
        return state.reshape(*batch, dynamics.size)

    def output(self, z: Any, u: Any = None) -> Array:
        """The prediction of the row that has the state `z` and the inputs `u`."""
        return self._stepper.output(z, u)

    def step(self, z: Any, u: Any = None, dt: float | None = None) -> Array:
        """The state one period later, or `dt` later, from this row's state `z` and inputs `u`."""
        if dt is None:
            return self._stepper.step(z, u)
        stepper, clock = self._stepper_for(dt)
        return stepper.step(z, u, clock)

    def state_space(
        self, z: Any, u: Any = None, dt: float | None = None
    ) -> tuple[Array, Array, Array, Array]:
        """The exact Jacobians A, B of `step` and C, D of `output`, in `z` and in `u`."""
        stepper, clock = (self._stepper, NO_CLOCK) if dt is None else self._stepper_for(dt)
        return stepper.state_space(z, u, clock)

    def steady_state(self, u: Any = None, near: Any = None) -> Array:
        """A state z that `step` keeps under the inputs `u`. Of several, one close to `near`."""
        given = np.zeros(self.dynamics.size) if near is None else near
        guess, inputs = self._stepper.point(given, u)
        state = steady_state(self, inputs, None if near is None else guess)
        if is_outside(self, state, inputs):
            message = "This steady state lies outside the region that training covered."
            warnings.warn(ExtrapolationWarning(message), stacklevel=2)
        return state

    def linearize(self, state: Any, input: Any = None) -> tuple[Array, Array]:
        """The exact Jacobians A = ∂x⁺/∂x and B = ∂x⁺/∂u of a prediction, in the measured rows.

        With `history`, they have a block of columns for each lag, the latest first. Give the
        rows in time order, or one row for a steady state. A hidden-state model has `warmup` lags,
        and one whose history only averages has one.
        """
        if input is None and self.signals.inputs:
            raise InputError(f"This model needs `input`: {', '.join(self.signals.inputs)}.")
        lags = self._lag_function.lags
        past = lag_rows(state, lags.history, self.signals.labels("states"), "state")
        controls = lag_rows(input, len(lags.of_inputs), self.signals.labels("inputs"), "input")
        jacobian = self._lag_function.jacobian(past, controls)
        return jacobian[:, : past.size], jacobian[:, past.size :]

    @cached_property
    def _stepper(self) -> Stepper:
        return Stepper(self.dynamics, self.signals.labels("inputs"))

    @cached_property
    def _timed_stepper(self) -> Stepper:
        assert isinstance(self.dynamics, Clocked)
        return Stepper(self.dynamics.timed, self.signals.labels("inputs"))

    def _stepper_for(self, dt: float) -> tuple[Stepper, Array]:
        periods = in_periods(self, dt)
        if not follows_time(self):
            return self._stepper, NO_CLOCK
        return self._timed_stepper, np.array([periods, 0.0])

    @cached_property
    def _lag_function(self) -> LagFunction:
        rows = min(
            self.dynamics.order, max(self.warmup, self.history + max(self.delays, default=0))
        )
        return LagFunction(self.dynamics, Lags(int(rows), self.feedthrough))
