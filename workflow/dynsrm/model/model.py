"""The model that users hold: predictions, free runs, Jacobians, and its file."""

import math
import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.compute.programs import prefer_compiled
from dynsrm.data.samples import Lags
from dynsrm.data.trajectories import Trajectories
from dynsrm.data.user_arrays import aligned, from_arrays, lag_rows, matching, with_rows
from dynsrm.dynamics.clocked import Clocked
from dynsrm.dynamics.predictions import free_run, one_step
from dynsrm.errors import DivergenceWarning, ExtrapolationWarning, InputError
from dynsrm.model.export import files, to_casadi, to_control
from dynsrm.model.given_times import are_one_period, at_times, follows_time, in_periods
from dynsrm.model.live import Live, read_live
from dynsrm.model.model_file import read_model, write_model
from dynsrm.model.readable import Readable
from dynsrm.model.steady_state import is_outside, steady_state
from dynsrm.model.stepping import NO_CLOCK, LagFunction, Stepper
from dynsrm.model.verdict import Verdict, check


@dataclass(frozen=True, repr=False)
class Model(Readable):
    """A learned system. Time is the second-to-last axis of every array; leading axes are batches.

    `warmup` is the number of measured rows that start the free runs which `tube` describes.
    """

    def __repr__(self) -> str:
        names = f"states={list(self.signals.states)}, inputs={list(self.signals.inputs)}"
        return f"<dynsrm.Model {self.model_class.label}: {names}>"

    @property
    def history(self) -> int:
        """How many past rows a prediction uses."""
        return self.model_class.history

    @property
    def theta(self) -> Array:
        """Of a glm model: Θ, then the inputs' columns."""
        return self.model_class.theta(self)

    @property
    def certificates(self) -> list[dict[str, Any]]:
        """The claims about this model, as in certificates.json. A file of format 1 has none."""
        return [claim.model_dump() for claim in self.claims]

    def predict(self, states: Any, inputs: Any = None, time: Any = None) -> Array:
        """Row t predicts `states[t]` from earlier rows. It is NaN where the history is short."""
        measured = self._states(states, "states")
        controls = self._inputs(inputs, measured)
        (past, controls), batch = _broadcast(measured, aligned(controls, measured.shape[-2]))
        data = self._timed(past, controls, batch, time)
        rows = self.lags.with_features(data)
        predictions = np.full(data.states.shape, np.nan)
        predictions[rows] = one_step(self.dynamics, data, rows)
        self._warn_outside(data.states, data)
        shape = (*batch, *measured.shape[-2:])
        return predictions.reshape(
            np.shape(states) if np.size(states) == predictions.size else shape
        )

    def simulate(
        self, start: Any, inputs: Any = None, steps: int | None = None, time: Any = None
    ) -> Array:
        """A free run: the rows of `start`, then `steps` predicted ones.

        `inputs` starts at the same time as `start`. `time` has an entry for each row of the run;
        by default the rows are one period apart. Without `steps` the run is as long as those.
        """
        measured = self._states(start, "start")
        runs, batch = self._free_run(measured, inputs, steps, time)
        given = np.where(runs.time[:, None] < measured.shape[-2], runs.states, np.nan)
        self._warn_outside(runs.states, replace(runs, states=given))
        flat = np.ndim(start) == 1 and runs.states.shape[1] == 1
        return runs.states.reshape(*batch, -1, *(() if flat else runs.states.shape[1:]))

    def _free_run(
        self, measured: Array, inputs: Any, steps: int | None, time: Any
    ) -> tuple[Trajectories, tuple[int, ...]]:
        """The runs with their predictions filled in, and the shape of their batch."""
        known, history = measured.shape[-2], self._starting_rows(measured, "start")
        controls = self._inputs(inputs, measured)
        if steps is None and np.ndim(time):
            steps = (
                max(np.size(time) if np.shape(time)[-1] == 1 else np.shape(time)[-1], known) - known
            )
        if steps is None and (inputs is None or controls.shape[-2] < known):
            raise InputError(
                "Give `steps`, or `inputs` with a row for each row of the run, `start` included."
            )
        if steps is not None and not (0 <= steps < math.inf and steps == int(steps)):
            raise InputError(f"`steps` must be a whole number from 0, not {steps}.")
        total = controls.shape[-2] if steps is None else known + int(steps)
        needed = total - (not self.feedthrough)
        controls = with_rows(controls, total)
        if total > known and np.isnan(controls[..., known - history : needed, :]).any():
            raise InputError(
                f"This run needs {needed} rows of `inputs`, without NaN. They begin with `start`."
            )

        (padded, controls), batch = _broadcast(with_rows(measured, total), controls)
        runs = self._timed(padded, controls, batch, time)
        with prefer_compiled():
            return replace(runs, states=free_run(self.dynamics, runs, known)), batch

    def tube(self, start: Any = None, inputs: Any = None, time: Any = None) -> Array:
        """(steps, states) half-widths about a free run. Nothing is promised past them.

        Given the run's `start`, `inputs` and `time`, as for `simulate`, they follow its difficulty
        where the training data showed how. They then end with the run, if that ends first.
        """
        if self.half_widths is None:
            raise InputError(
                "This model has no tube. The report, or `result.withheld`, says what was missing."
            )
        if start is None and inputs is None:
            return self.half_widths.copy()
        measured = self._states(start, "start")
        if (known := measured.shape[-2]) < self.warmup:
            raise InputError(f"The tube is for runs whose `start` has {self.warmup} measured rows.")
        steps = len(self.half_widths)
        if inputs is not None:
            steps = int(np.clip(self._inputs(inputs, measured).shape[-2] - known, 0, steps))
        if time is not None:
            time = np.atleast_1d(time)[..., : known + steps]
            steps = max(time.shape[-1] - known, 0)
        runs, batch = self._free_run(measured, inputs, steps, time)
        if not (self.signals.uneven or are_one_period(self, runs.steps[:-1][runs.time[1:] > 0])):
            raise InputError(
                "The tube is for steps of one sampling period, and `time` has others. For a tube "
                "at such times, give the model and data like them to `dynsrm.certify`."
            )
        widths = np.tile(self.half_widths[:steps], (len(runs), 1))
        if self.difficulty and steps:
            factors = self.difficulty.factors(runs, known)[:, None]
            widths = factors * np.tile(self.difficulty.widths[:steps], (len(runs), 1))
        return widths.reshape(*batch, steps, widths.shape[1])

    def check(
        self, states: Any, inputs: Any = None, *, time: Any = None, groups: Any = None
    ) -> Verdict:
        """Whether new data, in any form that `identify` takes, refute the model's claims."""
        if inputs is None and self.signals.inputs:
            raise InputError(f"This model needs `inputs`: {', '.join(self.signals.inputs)}.")
        return check(
            self, self.accepted(from_arrays(states, inputs, None, groups, time), "`states`")
        )

    def live(
        self, *, coverage: float = 0.95, horizon: int | None = None, saved: Path | str | None = None
    ) -> Live:
        """A companion for a running plant, new or as `Live.save` left it in the file `saved`.

        Its band holds the share `coverage` of forecasts of up to `horizon` steps: by default the
        tube's, and at least 20. An update's cost grows with `horizon`.
        """
        return Live(self, coverage, horizon) if saved is None else read_live(self, saved)

    def covers(self, states: Any, inputs: Any = None) -> Array:
        """Whether each state, together with its input if given, lies where training has been."""
        measured = self._states(states, "states")
        controls = (
            None if inputs is None else aligned(self._inputs(inputs, measured), measured.shape[-2])
        )
        return ~self.region.excludes(measured, controls) & ~np.isnan(measured).any(axis=-1)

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
        (measured, controls), batch = _broadcast(measured, controls)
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

    def casadi(self) -> tuple[Any, Any]:
        """`step` and `output` as `casadi.Function`s of (z, u). Without inputs, u is empty."""
        return to_casadi.casadi_functions(self)

    def control_system(self) -> Any:
        """The model as python-control's `NonlinearIOSystem`, with the state z."""
        return to_control.nonlinear_system(self, self.step, self.output)

    def control_linearized(self, z: Any, u: Any = None) -> Any:
        """python-control's `StateSpace` for deviations from the operating point (`z`, `u`)."""
        return to_control.linear_system(self, self.state_space(*self._stepper.point(z, u)))

    def export(self, path: Path | str) -> list[Path]:
        """Write C with its header, an FMU or LaTeX, as `path` ends: .c, .fmu or .tex."""
        return files.export(self, Path(path), self.latex)

    def _stepper_for(self, dt: float) -> tuple[Stepper, Array]:
        periods = in_periods(self, dt)
        if not follows_time(self):
            return self._stepper, NO_CLOCK
        return self._timed_stepper, np.array([periods, 0.0])

    @cached_property
    def _timed_stepper(self) -> Stepper:
        assert isinstance(self.dynamics, Clocked)
        return Stepper(self.dynamics.timed, self.signals.labels("inputs"))

    def _timed(
        self, states: Array, inputs: Array, batch: tuple[int, ...], time: Any
    ) -> Trajectories:
        data = Trajectories.from_batch(states, inputs, self.signals)
        return data if time is None else at_times(self, data, batch, time)

    @cached_property
    def _stepper(self) -> Stepper:
        return Stepper(self.dynamics, self.signals.labels("inputs"))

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
    def _lag_function(self) -> LagFunction:
        rows = min(
            self.dynamics.order, max(self.warmup, self.history + max(self.delays, default=0))
        )
        return LagFunction(self.dynamics, Lags(int(rows), self.feedthrough))

    def save(self, path: Path | str) -> None:
        """Write a self-contained netCDF file."""
        write_model(self, path)

    def _states(self, given: Any, name: str) -> Array:
        return matching(given, self.signals.labels("states"), name)

    def _inputs(self, given: Any, states: Array) -> Array:
        if given is not None:
            return matching(given, self.signals.labels("inputs"), "inputs")
        if self.signals.inputs:
            raise InputError(f"This model needs `inputs`: {', '.join(self.signals.inputs)}.")
        return states[..., :0]

    def _starting_rows(self, measured: Array, name: str) -> int:
        """How many of the last rows must be whole. A model that averages makes do with fewer."""
        rows = max(min(self.history, measured.shape[-2]), self.map_lags.history)
        if self.signals.bridged and measured.shape[-2] >= rows:
            return rows
        if measured.shape[-2] < rows or np.isnan(measured[..., -rows:, :]).any():
            raise InputError(f"`{name}` must end with {rows} measured rows, without NaN.")
        return rows

    def cautions(self, states: Array, data: Trajectories) -> list[UserWarning]:
        """What to tell of `states`, which line up with the rows of `data`."""
        lost = np.isinf(states).any(axis=1)
        if lost.any():
            return [
                DivergenceWarning(
                    f"The free run diverged: it overflows at step {data.time[lost].min()}."
                )
            ]
        # A model's small error in a constant state is no step into the unknown.
        predicted = (states != data.states).any(axis=1)
        outside = self.region.excludes(self.region.with_constants(states, predicted), data.inputs)
        if not outside.any():
            return []
        message = (
            f"{outside.sum():,} of {len(outside):,} rows lie outside the region that training "
            f"covered, the first at step {data.time[outside].min()}."
        )
        if self.region.ties is not None:
            message += " In training the other signals determined an input: its effect is unknown."
        return [ExtrapolationWarning(message)]

    def _warn_outside(self, states: Array, data: Trajectories) -> None:
        for caution in self.cautions(states, data):
            warnings.warn(caution, stacklevel=3)


def _broadcast(states: Array, inputs: Array) -> tuple[list[Array], tuple[int, ...]]:
    """Both as (runs, time, ·), and the shape of the batch that the runs came in."""
    try:
        batch = np.broadcast_shapes(states.shape[:-2], inputs.shape[:-2])
    except ValueError:
        batches = f"{states.shape[:-2]} of states and {inputs.shape[:-2]} of inputs"
        raise InputError(f"The batches {batches} do not match.") from None
    whole = (np.broadcast_to(values, (*batch, *values.shape[-2:])) for values in (states, inputs))
    return [values.reshape(math.prod(batch), *values.shape[-2:]) for values in whole], batch


def load(path: Path | str) -> Model:
    """Read a model that `Model.save` or the workflow wrote. No code in the file is ever run."""
    return Model(**read_model(path))
