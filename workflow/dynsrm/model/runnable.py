"""A model on whole arrays of a user's rows: predictions, free runs and their tube."""

import math
import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.compute.programs import prefer_compiled
from dynsrm.data.trajectories import Trajectories
from dynsrm.data.user_arrays import aligned, matching, with_rows
from dynsrm.dynamics.predictions import free_run, one_step
from dynsrm.errors import DivergenceWarning, ExtrapolationWarning, InputError
from dynsrm.model.given_times import are_one_period, at_times
from dynsrm.model.readable import Readable


@dataclass(frozen=True, repr=False)
class Runnable(Readable):
    """Time is the second-to-last axis of every array; leading axes are batches."""

    @property
    def history(self) -> int:
        """How many past rows a prediction uses."""
        return self.model_class.history

    def predict(self, states: Any, inputs: Any = None, time: Any = None) -> Array:
        """Row t predicts `states[t]` from earlier rows. It is NaN where the history is short."""
        measured = self._states(states, "states")
        controls = self._inputs(inputs, measured)
        (past, controls), batch = broadcast(measured, aligned(controls, measured.shape[-2]))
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

        (padded, controls), batch = broadcast(with_rows(measured, total), controls)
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

    def covers(self, states: Any, inputs: Any = None) -> Array:
        """Whether each state, together with its input if given, lies where training has been."""
        measured = self._states(states, "states")
        controls = (
            None if inputs is None else aligned(self._inputs(inputs, measured), measured.shape[-2])
        )
        return ~self.region.excludes(measured, controls) & ~np.isnan(measured).any(axis=-1)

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

    def _timed(
        self, states: Array, inputs: Array, batch: tuple[int, ...], time: Any
    ) -> Trajectories:
        data = Trajectories.from_batch(states, inputs, self.signals)
        return data if time is None else at_times(self, data, batch, time)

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


def broadcast(states: Array, inputs: Array) -> tuple[list[Array], tuple[int, ...]]:
    """Both as (runs, time, ·), and the shape of the batch that the runs came in."""
    try:
        batch = np.broadcast_shapes(states.shape[:-2], inputs.shape[:-2])
    except ValueError:
        batches = f"{states.shape[:-2]} of states and {inputs.shape[:-2]} of inputs"
        raise InputError(f"The batches {batches} do not match.") from None
    whole = (np.broadcast_to(values, (*batch, *values.shape[-2:])) for values in (states, inputs))
    return [values.reshape(math.prod(batch), *values.shape[-2:]) for values in whole], batch
