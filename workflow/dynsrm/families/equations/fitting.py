"""The whole fit: the user's constants, the terms that `...` stands for, and then all together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.data.segments import Segments
from dynsrm.data.trajectories import Trajectories
from dynsrm.errors import FitError
from dynsrm.families.base import Parameters
from dynsrm.families.equations import estimation, stored
from dynsrm.families.equations.binding import identifiers
from dynsrm.families.equations.candidates import Candidates
from dynsrm.families.equations.completion import search_terms
from dynsrm.families.equations.prediction_error import Fit
from dynsrm.families.equations.process_noise import Linearised
from dynsrm.families.equations.records import cut, record_for, thinning, with_read_sizes
from dynsrm.families.equations.search import Found
from dynsrm.families.equations.system import System
from dynsrm.solvers.bounded import Bounds
from dynsrm.solvers.solution import Solution

# The rows of a run, and of all runs: for first guesses, for the search, and for the last fit.
GUESSING, SEARCHING = (1200, 1200), (300, 600)
SETTLING, SETTLING_FOUND = (4000, 20_000), (1000, 3000)


@dataclass(frozen=True)
class Fitting:
    """`lefts` has each line's left side, by the name that it defines."""

    data: Trajectories
    feedthrough: bool
    system: System
    bounds: Bounds
    guesses: Array
    initial: Mapping[str, float]
    per_trajectory: Sequence[str]
    lefts: Mapping[str, str]
    # Whether a search that looks hopeless ends at once.
    may_give_up: bool

    def _cut(self, rows: int, most_rows: int) -> Segments:
        every = thinning(self.data, most_rows) if self.system.open and not self.system.is_map else 1
        if self.per_trajectory:
            rows = len(self.data.states)
        return cut(self.data, self.feedthrough, rows, most_rows, every)

    def _first(self, segments: Segments) -> Fit:
        system = with_read_sizes(self.system, segments)
        record = record_for(system, segments, np.zeros(len(system.states)), self.initial)
        if record.count <= len(self.guesses):
            raise FitError(f"{record.count} readings cannot decide {len(self.guesses)} parameters.")
        return estimation.first_fit(system, record, self.bounds, self.guesses)

    def _search(self, known: Fit, budget: int) -> tuple[Candidates, list[Found]]:
        """The best fit has the system's own states and parameters, whatever the search's had."""
        own = self.per_trajectory
        first = estimation.with_own_constants(known, own, rounds=1) if own else known
        candidates, found = search_terms(first, self._turns(), budget, self.may_give_up)
        if (best := found[0]).score == np.inf:
            raise FitError("the runs of every equation that was tried overflow.")
        if not own:
            return candidates, found
        system, size = best.fit.system, known.observer.size
        means = np.median(best.fit.record.starts(best.fit.offsets)[:, size:], axis=0)
        values = dict(
            zip(system.parameters + system.states[size:], [*best.fit.theta, *means], strict=True)
        )
        theta = np.array([values[name] for name in known.system.parameters])
        candidates = replace(candidates, known=known.system)
        shared = estimation.nudged(candidates.fit(best.terms, known, theta), estimation.NUDGING[0])
        return candidates, [best._replace(fit=shared), *found[1:]]

    def solve(self, attempts: int, budget: int, rng: np.random.Generator) -> Solution[Parameters]:
        searches, names = bool(self.system.open), self.system.parameters
        fit = self._first(self._cut(*SEARCHING if searches else GUESSING))
        if names or not searches:
            fit = estimation.from_guess(fit, min(attempts, 2) if searches else attempts, rng)
        if searches:
            candidates, found = self._search(fit, budget)
            fit = found[0].fit
        whole = self._cut(*SETTLING_FOUND if searches else SETTLING)
        if not np.array_equal(whole.lengths, fit.record.segments.lengths):
            fit = estimation.carried_over(fit, whole, self.initial)
        if self.per_trajectory and fit.deviance < np.inf:
            fit = estimation.with_own_constants(fit, self.per_trajectory)
        if fit.deviance == np.inf:
            raise FitError("its runs overflow on part of the training data.")
        fit = estimation.settled(fit)

        own = fit.system.states[len(self.system.states) :]
        path = Linearised(fit, restricted=True)
        arrays = stored.estimate_arrays(path, len(own)) | stored.filter_arrays(path, self.initial)
        values = dict(zip((*fit.system.parameters, *own), arrays["values"].tolist(), strict=True))
        shared = [name for name in names if name not in own]
        constants, labels, description = {name: values[name] for name in shared}, shared, 0.0
        completions: list[tuple[stored.Completion, dict[str, float]]] = [({}, constants)]
        if searches:
            theta = np.array([values[name] for name in found[0].fit.system.parameters])
            terms = candidates.fitted(found[0].terms, replace(found[0].fit, theta=theta))
            labels = shared + stored.term_labels(candidates, terms, self.lefts)
            description = candidates.cost(terms) / 2 / fit.record.count
            completions = [(stored.completion(candidates, terms), constants)] + [
                (
                    stored.completion(candidates, r.terms),
                    dict(zip(shared, r.fit.theta, strict=False)),
                )
                for r in found[1:]
            ]
        measured, inputs = identifiers(self.data.signals)
        notes = stored.Notes(
            measured=measured,
            inputs=inputs,
            period=self.data.signals.period or 1.0,
            tolerance=min(fit.system.accuracy.tolerance, 1e-7),
            stiff=fit.system.accuracy.stiff,
            completions=completions,
            labels=[*labels, *own],
            description=description,
        )
        return Solution(arrays | {"notes": notes.as_array()}, fit.deviance, "converged", 0)

    def _turns(self) -> dict[str, float]:
        """Of the angles that wrap, by their names in the system."""
        signals = self.data.signals
        return {
            self.system.states[state]: float(np.ptp(signals.angles[signals.states[signal]]))
            for signal, state in self.system.direct.items()
            if signals.states[signal] in signals.angles
        }
