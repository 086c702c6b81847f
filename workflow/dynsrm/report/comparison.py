"""A model's free runs beside data, row for row, with the band where a claim covers them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dynsrm.certification.tube_terms import vacuous_states
from dynsrm.claims.kinds import SequentialTube, TubeClaim
from dynsrm.compute.arrays import Array
from dynsrm.data.angles import on_arcs
from dynsrm.data.signals import with_unit
from dynsrm.data.trajectories import Trajectories, stretches
from dynsrm.model.alarm import Alarm
from dynsrm.model.free_runs import FreeRuns, run_freely, run_from_starts
from dynsrm.model.model import Model
from dynsrm.model.new_data import NewData

MOST_STATES, MOST_INPUTS = 4, 3
# What is shown first: this many of the tube's lengths, within limits that keep lines apart.
TUBES, FEWEST_ROWS, MOST_ROWS = 10, 400, 1200
MOST_TRIALS, FEWEST_TRIAL_ROWS = 4, 40


@dataclass(frozen=True)
class Banded:
    """For each row of the data and each shown state. Limits are NaN where nothing is claimed."""

    low: Array
    high: Array
    outside: Array
    # Each run's first predicted row.
    firsts: Array


@dataclass(frozen=True)
class Comparison:
    """With an `alarm`, the signals and the rows that raised it are shown first."""

    model: Model
    data: Trajectories
    alarm: Alarm | None = None

    @cached_property
    def tube(self) -> TubeClaim | None:
        return next((c for c in self.model.claims if isinstance(c, TubeClaim)), None)

    @property
    def restarts(self) -> bool:
        """Whether the band is about other, shorter runs than the whole ones."""
        cut = self.tube and NewData(self.model, self.data).trial_rows
        return bool(cut) or isinstance(self.tube, SequentialTube)

    @cached_property
    def whole(self) -> FreeRuns:
        """One run over each unbroken piece."""
        return run_from_starts(self.model, self.data)

    @property
    def has_runs(self) -> bool:
        return bool(len(self.whole.origins))

    @cached_property
    def certified(self) -> FreeRuns | None:
        """The runs that the tube's claim speaks of, and no others."""
        if self.tube is None:
            return None
        firsts = NewData(self.model, self.data).tube_starts(self.tube)
        return run_freely(self.model, self.data, firsts, self.tube.horizon)

    @cached_property
    def fits(self) -> list[float]:
        return fits(self.whole)

    @cached_property
    def window_fits(self) -> list[float] | None:
        return fits(self.certified) if self.restarts and self.certified else None

    @cached_property
    def states(self) -> list[int]:
        """Those that are drawn. Of many they are the worst, so that no picture flatters."""
        names = self.model.signals.states
        blamed = [names.index(name) for name in self.alarm.signals] if self.alarm else []
        return sorted(
            list(dict.fromkeys([*blamed, *np.argsort(self.fits, kind="stable").tolist()]))[
                :MOST_STATES
            ]
        )

    @cached_property
    def inputs(self) -> list[int]:
        """Those that are drawn: the first, with any constant ones last."""
        constant = self.model.region.ranges[len(self.model.signals.states) :] == 0
        return sorted(np.argsort(constant, kind="stable")[:MOST_INPUTS].tolist())

    @cached_property
    def simulated(self) -> Array:
        """The shown states. A row that no run predicts has NaN."""
        return self._in_rows(self.whole, _nearest(self.whole)[:, self.states])

    @cached_property
    @np.errstate(all="ignore")
    def band(self) -> Banded | None:
        if (runs := self.certified) is None or not len(runs.origins):
            return None
        widths = self.model.tube()[:, self.states][np.maximum(runs.runs.time - runs.known, 0)]
        predicted = _nearest(runs)[:, self.states]
        outside = np.abs(runs.runs.errors(runs.predicted, slice(None))[:, self.states]) > widths
        low, high = (self._in_rows(runs, predicted + side * widths) for side in (-1, 1))
        return Banded(low, high, self._in_rows(runs, outside) == 1, runs.origins + runs.known)

    def _in_rows(self, runs: FreeRuns, values: Array) -> Array:
        """From one value for each row of the `runs`, of which the measured ones are dropped."""
        free = runs.runs.time >= runs.known
        rows = stretches(runs.origins + runs.known, runs.runs.lengths - runs.known)
        placed = np.full((len(self.data.states), values.shape[1]), np.nan)
        placed[rows] = values.compress(free, axis=0)
        return placed

    @cached_property
    def times(self) -> Array:
        """Rising. A single trajectory keeps its own, and several follow each other from 0."""
        data, period = self.data, self.model.signals.period or 1
        if len(data) == 1:
            return _filled(data.elapsed)
        own = _filled(data.elapsed)
        steps = np.where(data.time > 0, np.maximum(np.diff(own, prepend=0), 0), period)
        return np.asarray(np.cumsum(steps) - steps[0])

    @cached_property
    def view(self) -> slice:
        """The rows that are shown first. They are not picked for their looks."""
        data, steps = self.data, self.tube.horizon if self.tube else MOST_ROWS
        rows = int(np.clip(TUBES * steps, FEWEST_ROWS, MOST_ROWS))
        if not self.restarts:
            rows = MOST_ROWS
        if self.alarm:
            first = max(self.alarm.since - rows // 3, 0)
        else:
            started = self.whole.origins[0] + self.whole.known if self.has_runs else 0
            first = int(max(started - rows // 5, 0))
        trials = data.starts[min(data.owner[first] + MOST_TRIALS, len(data)) :]
        ends = trials[
            trials >= max(first, self.alarm.since if self.alarm else 0) + FEWEST_TRIAL_ROWS
        ]
        return slice(first, int(min(first + rows, *ends[:1], len(data.states))))

    @property
    def time_name(self) -> str:
        signals = self.model.signals
        return with_unit("time", signals.time_unit) if signals.period else "row"

    @property
    def time_label(self) -> str:
        return self.time_name + ", trials end to end" * (len(self.data) > 1)

    @property
    def band_label(self) -> str:
        steps = self.tube.horizon if self.tube else 0
        runs = "runs that restart every" if self.restarts else "each run's first"
        return f"band about {runs} " + (f"{steps:,} steps" if steps > 1 else "step")

    @property
    def vacuous_for(self) -> list[str]:
        """The states whose range in training the band outgrows."""
        wide = vacuous_states(self.model, self.model.tube()) if self.tube else False
        return [self.model.signals.states[state] for state in np.flatnonzero(wide)]

    def labels(self, key: str) -> list[str]:
        """Those of the shown "states" or "inputs"."""
        return [self.model.signals.labels(key)[index] for index in getattr(self, key)]


@np.errstate(all="ignore")
def fits(runs: FreeRuns) -> list[float]:
    """For each state 100·(1 − ‖y − ŷ‖ / ‖y − mean y‖), over all the readings that were predicted.

    It is NaN for a state that does not vary there, and −∞ where a run overflowed.
    """
    free = runs.runs.time >= runs.known
    errors = runs.runs.errors(runs.predicted, slice(None))
    return [
        _fit(errors[read, state], readings[read])
        for state, readings in enumerate(on_arcs(runs.runs).states.T)
        for read in [free & ~np.isnan(readings)]
    ]


def _fit(errors: Array, readings: Array) -> float:
    if not len(readings) or not np.ptp(readings):
        return np.nan
    return float(100 * (1 - np.sqrt(np.mean(errors**2)) / readings.std()))


@np.errstate(invalid="ignore")
def _nearest(runs: FreeRuns) -> Array:
    """The predictions, with each angle on its reading's turn, so that a wrap is no error."""
    if not runs.runs.signals.angles:
        return runs.predicted
    nearest = runs.runs.states + runs.runs.errors(runs.predicted, slice(None))
    return np.where(np.isnan(nearest), runs.predicted, nearest)


def _filled(times: Array) -> Array:
    """A row that only marks a gap takes the time of the row before."""
    if not (gaps := np.isnan(times)).any():
        return times
    return np.nan_to_num(times[np.maximum.accumulate(np.where(gaps, 0, np.arange(len(times))))])


def fit_text(fit: float) -> str:
    """Never rounded up, so that 100% means exact."""
    if np.isnan(fit):
        return "none"
    return "diverged" if fit < -1e5 else f"{np.floor(10 * fit) / 10:.1f}%".replace("-", "−")
