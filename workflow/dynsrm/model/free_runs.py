"""Free runs beside the measurements that they should follow."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.data.segments import predictable_pieces
from dynsrm.data.trajectories import Trajectories, stretches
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

    @np.errstate(over="ignore")
    def excess(self, widths: Array) -> Array:
        """Each error's size, relative to the (steps, states) `widths` at its lead."""
        return np.abs(self.errors) / widths[self.lead]

    def worst(self, sizes: Array) -> Array:
        """The largest in each run, of one size or one row of sizes for each error."""
        largest = np.zeros((len(self.runs), *sizes.shape[1:]))
        np.maximum.at(largest, self.run, sizes)
        return largest

    def of_predictions(self, function: Callable[[Trajectories, int], Array]) -> Array:
        """For each error, the value that `function` gives its row, from the predictions alone."""
        values = function(replace(self.runs, states=self.predicted), self.known)
        return values[self._free[self.runs.time >= self.known]]

    def diverged(self, sizes: Array) -> bool:
        """Whether any run left the data far behind, for states whose yardsticks are `sizes`."""
        return bool((np.abs(self.errors) > DIVERGED * sizes[: self.errors.shape[1]]).any())


def run_freely(
    model: Contents, data: Trajectories, firsts: Array, horizon: int | Array
) -> FreeRuns:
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


def window_starts(model: Contents, data: Trajectories, steps: int) -> Array:
    """The first rows of whole windows of `steps` that follow each piece's warm-up, end to end.

    A window without a reading could not be seen to leave a tube, so it is left out.
    """
    firsts, lengths = predictable_pieces(data, model.feedthrough)
    counts = np.maximum(lengths - model.warmup, 0) // steps
    starts = np.repeat(firsts + model.warmup, counts) + steps * stretches(0 * counts, counts)
    read = np.append(0, np.cumsum(data.scored))
    return starts[read[starts + steps] > read[starts]]


def run_from_starts(model: Contents, data: Trajectories, horizon: int | None = None) -> FreeRuns:
    """One run for each piece that is longer than the model's warm-up."""
    firsts = np.flatnonzero(data.age == model.warmup)
    return run_freely(model, data, firsts, horizon or len(data.states))
