"""The model that users hold: predictions, free runs, Jacobians, and its file."""

import math
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.data.trajectories import Trajectories
from dynsrm.data.user_arrays import aligned, lag_rows, matching, with_rows
from dynsrm.errors import DivergenceWarning, ExtrapolationWarning, InputError
from dynsrm.model.model_file import Contents, read_model, write_model


@dataclass(frozen=True, repr=False)
class Model(Contents):
    """A learned system. Time is the second-to-last axis of every array; leading axes are batches.

    `warmup` is the number of measured rows that start the free runs which `tube` describes.
    """

    def __repr__(self) -> str:
        names = f"states={list(self.signals.states)}, inputs={list(self.signals.inputs)}"
        return f"<dynsrm.Model {self.dynamics.model_class.label}: {names}>"

    @property
    def history(self) -> int:
        """How many past rows a prediction uses."""
        return self.dynamics.model_class.history

    @property
    def theta(self) -> Array:
        """Of a glm model: Θ, then the inputs' columns."""
        if "theta" not in self.dynamics.parameters:
            family = self.dynamics.model_class.family
            raise AttributeError(f"Only a glm model has `theta`, and this one is {family}.")
        return self.dynamics.in_user_units(self.dynamics.parameters["theta"])

    def predict(self, states: Any, inputs: Any = None) -> Array:
        """Row t predicts `states[t]` from earlier rows. It is NaN where the history is short."""
        measured = self._states(states, "states")
        acting = self._inputs(inputs, measured)
        data = self._batch(measured, aligned(acting, measured.shape[-2]))
        rows = self.dynamics.lags.with_features(data)
        predictions = np.full(data.states.shape, np.nan)
        predictions[rows] = self.dynamics.one_step(data, rows)
        self._warn_outside(data.states, data)
        shape = (*np.broadcast_shapes(measured.shape[:-2], acting.shape[:-2]), *measured.shape[-2:])
        return predictions.reshape(
            np.shape(states) if np.size(states) == predictions.size else shape
        )

    def simulate(self, start: Any, inputs: Any = None, steps: int | None = None) -> Array:
        """A free run: the rows of `start`, then `steps` predicted ones.

        `inputs` starts at the same time as `start`. Without `steps` the run is as long as it.
        """
        measured = self._states(start, "start")
        known = measured.shape[-2]
        history = self.dynamics.within(max(known, 1)).lags.history
        if known < history or np.isnan(measured[..., -history:, :]).any():
            raise InputError(f"`start` must end with {history} measured rows, without NaN.")
        acting = self._inputs(inputs, measured)
        if steps is None and (inputs is None or acting.shape[-2] < known):
            raise InputError(
                "Give `steps`, or `inputs` with a row for each row of the run, `start` included."
            )
        if steps is not None and not (0 <= steps < math.inf and steps == int(steps)):
            raise InputError(f"`steps` must be a whole number from 0, not {steps}.")
        total = acting.shape[-2] if steps is None else known + int(steps)
        needed = total - (not self.dynamics.feedthrough)
        acting = with_rows(acting, total)
        if total > known and np.isnan(acting[..., known - history : needed, :]).any():
            raise InputError(
                f"This run needs {needed} rows of `inputs`, without NaN. They begin with `start`."
            )

        runs = self._batch(with_rows(measured, total), acting)
        states = self.dynamics.free_run(runs, known)
        self._warn_outside(states, runs)
        batch = np.broadcast_shapes(measured.shape[:-2], acting.shape[:-2])
        flat = np.ndim(start) == 1 and states.shape[1] == 1
        return states.reshape(*batch, total) if flat else states.reshape(*batch, total, -1)

    def tube(self) -> Array:
        """(horizon, states) half-widths about a free run. Nothing is promised past them."""
        if self.half_widths is None:
            raise InputError(
                "This model has no tube, which takes independent test trajectories. The report, "
                "or `result.withheld`, says what was missing."
            )
        return self.half_widths.copy()

    def covers(self, states: Any, inputs: Any = None) -> Array:
        """Whether each state, and its input if given, lies in the region that training covered."""
        measured = self._states(states, "states")
        acting = (
            None if inputs is None else aligned(self._inputs(inputs, measured), measured.shape[-2])
        )
        return ~self.region.excludes(measured, acting) & ~np.isnan(measured).any(axis=-1)

    def linearize(self, state: Any, input: Any = None) -> tuple[Array, Array]:
        """The Jacobians A = ∂x⁺/∂x and B = ∂x⁺/∂u of one step.

        With `history`, they have a block of columns for each lag, the latest first. Give the
        rows in time order, or one row for a steady state. A hidden-state model has `warmup` lags,
        and one whose history only averages has one.
        """
        if input is None and self.signals.inputs:
            raise InputError(f"This model needs `input`: {', '.join(self.signals.inputs)}.")
        dynamics = self.dynamics.within(1)
        lags = max(self.warmup, self.history) if dynamics.recurrent else dynamics.lags.history
        past = lag_rows(state, lags, self.signals.states, "state")
        acting = lag_rows(input, lags + self.dynamics.feedthrough, self.signals.inputs, "input")
        data = self._batch(with_rows(past, lags + 1), with_rows(acting, lags + 1))
        jacobian = dynamics.jacobian(data, self.region.sizes)
        return jacobian[:, : past.size], jacobian[:, past.size :]

    def equations(self) -> list[str]:
        """Of a sparse model: an equation for each state, in the user's names. Else none."""
        dynamics = self.dynamics
        return dynamics.model_class.equations(
            dynamics.parameters, self.signals, dynamics.map_lags, dynamics.scaling
        )

    def save(self, path: Path | str) -> None:
        """Write a self-contained netCDF file."""
        write_model(self, path)

    def _states(self, given: Any, name: str) -> Array:
        return matching(given, self.signals.states, name)

    def _inputs(self, given: Any, states: Array) -> Array:
        if given is not None:
            return matching(given, self.signals.inputs, "inputs")
        if self.signals.inputs:
            raise InputError(f"This model needs `inputs`: {', '.join(self.signals.inputs)}.")
        return states[..., :0]

    def _batch(self, states: Array, inputs: Array) -> Trajectories:
        try:
            shape = np.broadcast_shapes(states.shape[:-1], inputs.shape[:-1])
        except ValueError:
            batches = f"{states.shape[:-2]} of states and {inputs.shape[:-2]} of inputs"
            raise InputError(f"The batches {batches} do not match.") from None
        states, inputs = (
            np.broadcast_to(v, (*shape, v.shape[-1])).reshape(
                math.prod(shape[:-1]), shape[-1], v.shape[-1]
            )
            for v in (states, inputs)
        )
        return Trajectories.from_batch(states, inputs, self.signals)

    def cautions(self, states: Array, data: Trajectories) -> list[UserWarning]:
        """What to tell of `states`, which line up with the rows of `data`."""
        lost = np.isinf(states).any(axis=1)
        if lost.any():
            return [
                DivergenceWarning(
                    f"The free run diverged: it overflows at step {data.time[lost].min()}."
                )
            ]
        outside = self.region.excludes(states, data.inputs)
        if not outside.any():
            return []
        message = (
            f"{outside.sum():,} of {len(outside):,} rows lie outside the region that training "
            f"covered, the first at step {data.time[outside].min()}."
        )
        return [ExtrapolationWarning(message)]

    def _warn_outside(self, states: Array, data: Trajectories) -> None:
        for caution in self.cautions(states, data):
            warnings.warn(caution, stacklevel=3)


def load(path: Path | str) -> Model:
    """Read a model that `Model.save` or the workflow wrote. No code in the file is ever run."""
    return Model(**vars(read_model(path)))
