"""Free runs beside the measurements that they should follow."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.data.segments import predictable_pieces
from dynsrm.data.trajectories import Trajectories
from dynsrm.dynamics.predictions import free_run
from dynsrm.model.model_file import Contents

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
        return (self.runs.time >= self.known) & self.runs.scored

    @cached_property
    def errors(self) -> Array:
        """(predicted rows that have a reading, states). A missing reading has no error."""
        return self.runs.errors(self.predicted[self._free], self._free)

    @property
    def squares(self) -> Array:
        """The squared errors, with NaN where a reading is missing."""
        return np.where(np.isnan(self.runs.states[self._free]), np.nan, self.errors**2)

    @cached_property
    def lead(self) -> Array:
        """For each error, how many predicted steps came before it."""
        return self.runs.time[self._free] - self.known

    @cached_property
    def run(self) -> Array:
        """For each error, its run."""
        return self.runs.owner[self._free]

    def by_lead(self, values: Array) -> Array:
        """The mean at each lead of one value, or one row of values, for each error.

        NaN does not count. A lead without any value takes that of the next one that has some.
        """
        if values.ndim > 1:
            return np.column_stack([self.by_lead(column) for column in values.T])
        known = ~np.isnan(values)
        sums, counts = (np.bincount(self.lead, v) for v in (np.where(known, values, 0), known))
        if not len(filled := np.flatnonzero(counts)):
            return np.full(len(counts), np.nan)
        nearest = filled[np.searchsorted(filled[:-1], np.arange(len(counts)))]
        return sums[nearest] / counts[nearest]

    def diverged(self, sizes: Array) -> bool:
        """Whether any run left the data far behind, for states whose yardsticks are `sizes`."""
        return bool((np.abs(self.errors) > DIVERGED * sizes[: self.errors.shape[1]]).any())


def run_freely(model: Contents, data: Trajectories, firsts: Array, horizon: int) -> FreeRuns:
    """Predict from each of the rows `firsts` to the end of its piece, or for `horizon` steps.

    Each run starts from the model's warm-up of measured rows before its first, which must exist.
    """
    known = int(min(model.warmup, model.dynamics.memory))
    starts, lengths = predictable_pieces(data, model.feedthrough)
    ends = (starts + lengths)[np.searchsorted(starts, firsts, side="right") - 1]
    steps = np.minimum(ends - firsts, horizon)
    origins, steps = firsts[steps > 0] - known, steps[steps > 0]
    runs = data.windows(origins, known + steps)
    return FreeRuns(runs, free_run(model.dynamics, runs, known), known, origins)


def run_from_starts(model: Contents, data: Trajectories, horizon: int | None = None) -> FreeRuns:
    """One run for each piece that is longer than the model's warm-up."""
    firsts = np.flatnonzero(data.age == model.warmup)
    return run_freely(model, data, firsts, horizon or len(data.states))
