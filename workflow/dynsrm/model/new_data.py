"""A model's errors on new data, in the units that its claims speak of."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dynsrm.claims.criterion import Unit
from dynsrm.claims.kinds import LossClaim, Refutable, RolloutTube, TubeClaim
from dynsrm.claims.population import one_per_unit
from dynsrm.compute.arrays import Array
from dynsrm.data.samples import Samples
from dynsrm.data.trajectories import Trajectories
from dynsrm.dynamics.predictions import step_errors
from dynsrm.model.alarm import Observations, settling_rows, usual_errors
from dynsrm.model.free_runs import run_freely, window_starts
from dynsrm.model.model_file import Contents


@dataclass(frozen=True)
class NewData:
    model: Contents
    data: Trajectories

    @cached_property
    def samples(self) -> Samples:
        return Samples(self.data, self.model.lags)

    @cached_property
    def errors(self) -> Array:
        """One step ahead."""
        return step_errors(self.model.dynamics, self.samples)

    @cached_property
    def trial_rows(self) -> int | None:
        """The length of the certified trials, if these data are much longer and so are cut."""
        tubes = (claim for claim in self.model.claims if isinstance(claim, RolloutTube))
        rows = next((tube.trial_rows for tube in tubes), None)
        return rows if rows and self.data.lengths.max() >= 2 * rows else None

    @cached_property
    def _time(self) -> Array:
        """Each row's position in its trial."""
        return self.data.time % (self.trial_rows or len(self.data.states))

    def observations(self, claim: Refutable, unit: Unit) -> Observations:
        model = self.model
        if isinstance(claim, LossClaim):
            # A trial's mean was certified with its first steps. A long recording has few of those.
            counted = self.data.age[self.samples.rows] >= settling_rows(model) * (unit == "step")
            errors, rows = self.errors[counted], self.samples.rows[counted]
            losses = np.nan_to_num(claim.loss(errors), nan=np.inf)
            seen = Observations(losses, rows, rows, np.abs(errors) / usual_errors(model))
            return seen if unit == "step" else self._per_trial(seen, mean=True)
        assert model.half_widths is not None and isinstance(claim, TubeClaim)
        seen = self._runs(self.tube_starts(claim), model.half_widths)
        return seen if unit == "window" else self._per_trial(seen, mean=False)

    def tube_starts(self, claim: TubeClaim) -> Array:
        """The first predicted row of each run that the claim speaks of."""
        if claim.criterion.unit == "window":
            return window_starts(self.model, self.data, claim.horizon)
        return np.flatnonzero(np.minimum(self.data.age, self._time) == self.model.warmup)

    def _runs(self, firsts: Array, tube: Array) -> Observations:
        runs = run_freely(self.model, self.data, firsts, len(tube))
        excess = runs.worst(runs.excess(np.maximum(tube, 1e-300)))
        lasts = runs.origins + runs.runs.lengths - 1
        return Observations(excess.max(axis=1), runs.origins + runs.known, lasts, excess)

    def _per_trial(self, seen: Observations, mean: bool) -> Observations:
        """The mean or the largest within each trial, for one trial of each group."""
        if not len(seen.values):
            return seen
        opens = np.flatnonzero(np.diff(seen.firsts - self._time[seen.firsts], prepend=-1))
        closes = np.append(opens[1:], len(seen.values))
        both = np.column_stack([seen.values, seen.excess])
        if mean:
            both = np.add.reduceat(both, opens) / (closes - opens)[:, None]
        else:
            both = np.maximum.reduceat(both, opens)
        kept = np.sort(one_per_unit(self.data, self.data.owner[seen.firsts[opens]], seed=0))
        firsts, lasts = seen.firsts[opens[kept]], seen.lasts[closes[kept] - 1]
        return Observations(both[kept, 0], firsts, lasts, both[kept, 1:])
