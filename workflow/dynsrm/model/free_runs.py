"""Free runs beside the measurements that they should follow."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.data.trajectories import Trajectories
from dynsrm.model.dynamics import Dynamics

# A run has diverged once it is off by this many times a signal's range in training.
DIVERGED = 100


@dataclass(frozen=True)
class FreeRuns:
    """`predicted` lines up with `runs.states`. `origins` holds each run's first row in the data."""

    runs: Trajectories
    predicted: Array
    known: int
    origins: Array

    @cached_property
    def _free(self) -> Array:
        return self.runs.time >= self.known

    @cached_property
    def errors(self) -> Array:
        """(predicted rows, states)."""
        return self.predicted[self._free] - self.runs.states[self._free]

    @cached_property
    def lead(self) -> Array:
        """For each error, how many predicted steps came before it."""
        return self.runs.time[self._free] - self.known

    @cached_property
    def run(self) -> Array:
        """For each error, its run."""
        return self.runs.owner[self._free]

    def by_lead(self, values: Array) -> Array:
        """The mean at each lead of one value, or one row of values, for each error."""
        if values.ndim > 1:
            return np.column_stack([self.by_lead(column) for column in values.T])
        return np.bincount(self.lead, values) / np.bincount(self.lead)

    def diverged(self, sizes: Array) -> bool:
        """Whether any run left the data far behind, for states whose ranges are `sizes`."""
        sizes = sizes[: self.errors.shape[1]]
        return bool((np.abs(self.errors) > DIVERGED * np.where(sizes > 0, sizes, np.inf)).any())


def run_freely(
    dynamics: Dynamics, data: Trajectories, firsts: Array, known: int, horizon: int
) -> FreeRuns:
    """Predict from each of the rows `firsts` to the end of its piece, or for `horizon` steps.

    Each run starts from the `known` measured rows before its first, which must exist.
    """
    # Only a hidden state has any use for more rows than the history.
    known = known if dynamics.recurrent else dynamics.lags.history
    starts, lengths = data.pieces
    ends = (starts + lengths)[np.searchsorted(starts, firsts, side="right") - 1]
    if dynamics.feedthrough:
        ends = ends - np.isnan(data.inputs[ends - 1]).any(axis=1)
    steps = np.minimum(ends - firsts, horizon)
    origins, steps = firsts[steps > 0] - known, steps[steps > 0]
    runs = data.windows(origins, known + steps)
    return FreeRuns(runs, dynamics.free_run(runs, known), known, origins)


def run_from_starts(
    dynamics: Dynamics, data: Trajectories, known: int, horizon: int | None = None
) -> FreeRuns:
    """One run for each piece that is longer than its `known` first rows."""
    return run_freely(
        dynamics, data, np.flatnonzero(data.age == known), known, horizon or len(data.states)
    )
