"""A recurrent model with hidden states: linear, plus a small smooth network."""

from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from dynsrm.arrays import Array, complete
from dynsrm.data.samples import Lags, Samples
from dynsrm.data.trajectories import Trajectories, stretches
from dynsrm.errors import FitError
from dynsrm.families.base import Cost, FreeRunSteps, Parameters, Problem, Recurrent, Runner
from dynsrm.families.segments import evenly
from dynsrm.settings import Count, Index, Positive
from dynsrm.solvers.solution import Solution
from dynsrm.solvers.subspace import solve_subspace

if TYPE_CHECKING:
    from dynsrm.solvers.hidden_state import Network, Record

DRIVEN_STEPS, UNDRIVEN_STEPS = 1250, 40
SEARCH_VALUES = 10_000
# The sensitivities of all segments are held at once: this many numbers at most.
MOST_VALUES = 30_000_000
MOST_PARAMETERS = 3000
# A sensor saturates if this share of its readings equals the largest, or the smallest.
SATURATED = 0.01
UNOBSERVED_STEPS = 10
SPARE_RESTARTS = 3
TRIAL_STEPS = 20
# A restart with this many times the squared error of the best quarter has missed the system.
# The best few all stay: the very best is often the most overfitted.
OUTCLASSED, FEWEST_MEMBERS = 3, 3


class StateSpace(Recurrent):
    """The median of `restarts` models with `order` states and `width` units.

    `decay` holds the units' weights back. With `observer`, training corrects the state by the
    output's error, through a gain of that decay which free runs then drop. Each restart is the
    most promising of `tries` starts.
    """

    family: Literal["state_space"] = "state_space"
    order: Annotated[Count, Field(le=40)] = 4
    width: Annotated[Index, Field(le=100)] = 8
    decay: Positive = 10.0
    observer: Positive | None = None
    restarts: Annotated[Count, Field(le=200)] = 3
    tries: Annotated[Count, Field(le=100)] = 1
    iterations: Annotated[Count, Field(le=100_000)] = 150
    free_run_steps: FreeRunSteps = None

    quiet: ClassVar[tuple[str, ...]] = ("width", "iterations", "tries")

    def _size(self, states: int, inputs: int) -> int:
        return (self.order + self.width + states) * (self.order + inputs + 1) + self.order * (
            self.width + states
        )

    def cost(self, samples: int, features: int, states: int) -> Cost:
        size = self._size(states, max(features // self.history - states, 0))
        values = min(samples * states * size, MOST_VALUES)
        searched = min(samples * states, SEARCH_VALUES) * size
        return Cost(self.restarts * self.iterations * size * (searched + values / 12), 2 * values)

    def import_solver(self, samples: Samples) -> None:
        from dynsrm.solvers.hidden_state import Network, Record, tune_filter

        network = Network.linear(np.zeros((1, 2)), np.zeros((1, 2)), np.zeros((1, 1)))
        tune_filter(
            network,
            Record(
                np.zeros((2, 1)),
                np.zeros((2, 0)),
                np.array([0, 2]),
                np.zeros((2, 1)),
                False,
                np.zeros(1),
            ),
        )

    def fit(self, problem: Problem) -> Solution[Parameters]:
        data, feedthrough = problem.samples.data, problem.samples.lags.feedthrough
        n, m = data.states.shape[1], data.inputs.shape[1]
        size = self._size(n, m)
        if size > MOST_PARAMETERS:
            raise FitError(
                f"it has {size:,} parameters, past the limit of {MOST_PARAMETERS:,}. Lower `order`."
            )
        search = self._record(data, feedthrough, SEARCH_VALUES // n)
        whole = self._record(data, feedthrough, MOST_VALUES // (size * n))
        attempts = (
            self._member(data, search, whole, problem.rng)
            for _ in range(self.restarts + SPARE_RESTARTS)
        )
        sound = list(islice(filter(None, attempts), self.restarts))
        if not sound:
            raise FitError("all its restarts diverged.")
        sound.sort(key=lambda member: member.objective)
        limit = OUTCLASSED * sound[: max(FEWEST_MEMBERS, len(sound) // 4)][-1].objective
        sound = [member for member in sound if member.objective <= limit]
        parameters = {
            name: np.array([member.value[name] for member in sound]) for name in sound[0].value
        }
        parameters["limits"] = np.clip(whole.limits, -1e300, 1e300)
        return sound[len(sound) // 2].holding(parameters)

    def _member(
        self, data: Trajectories, search: "Record", whole: "Record", rng: np.random.Generator
    ) -> Solution[Parameters] | None:
        """One restart. Its start and its decays vary, so that the members' errors differ."""
        from dynsrm.solvers.hidden_state import train, tune_filter

        decay, factor = self.decay * 10 ** rng.uniform(-0.5, 0.5), 10 ** rng.uniform(-0.5, 0.5)
        priors = (decay, self.observer and self.observer * factor)
        starts = [self._start(data, search, priors, rng) for _ in range(self.tries)]
        first, states = min(starts, key=lambda start: start[0].objective)
        solution = train(first.value, search, *priors, self.iterations)
        if self.observer and np.isfinite(solution.objective):
            # The gain hides a slow drift, which a few steps without it remove.
            priors = (decay, None)
            solution = train(solution.value, search, *priors, UNOBSERVED_STEPS)
        searched = solution.objective
        if np.isinf(searched):
            return None
        if len(whole.firsts) > len(search.firsts):
            # Go on with all the segments. The linear model's states give them their starts.
            rows = np.append(stretches(search.firsts, np.diff(search.edges)), whole.firsts)
            design, seen = np.column_stack([states(rows), np.ones(len(rows))]), len(search.measured)
            change = np.linalg.lstsq(design[:seen], solution.value.run(search)[1], rcond=1e-8)[0]
            network = replace(solution.value, starts=design[seen:] @ change)
            solution = train(network, whole, *priors, max(self.iterations // 12, 5))
            # It diverges on data that the search did not see, and would do so again.
            if not solution.objective < 10 * searched:
                return None
        prior, noise = tune_filter(solution.value, whole)
        return solution.holding({"members": solution.value.theta, "priors": prior, "noises": noise})

    def _start(
        self,
        data: Trajectories,
        search: "Record",
        priors: tuple[float, float | None],
        rng: np.random.Generator,
    ) -> tuple[Solution["Network"], Callable[[Array], Array]]:
        """A linear model with idle units, and a function from rows to its states there."""
        from dynsrm.solvers.hidden_state import Network, train

        n, m = data.states.shape[1], data.inputs.shape[1]
        longest = min((data.typical_length - 1) // 4, data.transitions // (8 * (n + 2 * m)))
        if longest < 1:
            raise FitError("the trajectories are too short to reveal hidden states.")
        window = min(round(max(3 * self.order / n, 6) * 2 ** rng.uniform(-0.5, 1.5)), longest)
        signals = (data.states, np.nan_to_num(data.inputs), data.age)
        transition, output, states = solve_subspace(
            *signals, self.order, window, search.feedthrough
        )
        linear = train(
            Network.linear(transition, output, states(search.firsts)), search, *priors, 40
        )
        if np.isinf(linear.objective):
            return linear, states
        network = linear.value.whitened(search).with_units(self.width, rng)
        return train(network, search, *priors, TRIAL_STEPS * (self.tries > 1)), states

    def _record(self, data: Trajectories, feedthrough: bool, most_rows: int) -> "Record":
        """Segments of about equal length from all over the data."""
        from dynsrm.solvers.hidden_state import Record

        steps = self.free_run_steps or (DRIVEN_STEPS if data.signals.inputs else UNDRIVEN_STEPS)
        firsts, lengths = data.pieces
        lengths = lengths - (feedthrough & np.isnan(data.inputs[firsts + lengths - 1]).any(axis=1))
        cuts = [
            first + np.linspace(0, length, max(1, round(length / steps)) + 1).astype(int)
            for first, length in zip(firsts, lengths, strict=True)
        ]
        firsts, lengths = (
            np.concatenate([c[:-1] for c in cuts]),
            np.concatenate([np.diff(c) for c in cuts]),
        )
        chosen = evenly(np.arange(len(firsts)), round(most_rows / lengths.mean()))
        runs = data.windows(firsts[chosen], lengths[chosen])
        limits = np.array([np.nanmin(data.states, axis=0), np.nanmax(data.states, axis=0)])
        counts = (data.states == limits[:, None]).sum(axis=1)
        saturated = counts > max(SATURATED * len(data.states), 3)
        limits = np.where(saturated, limits, [[-np.inf], [np.inf]])
        edges = np.append(runs.starts, len(runs.states))
        return Record(
            runs.states, np.nan_to_num(runs.inputs), edges, limits, feedthrough, firsts[chosen]
        )

    def runner(self, parameters: Parameters, lags: Lags) -> Runner:
        from dynsrm.solvers.recurrence import track

        members = list(
            zip(parameters["members"], parameters["priors"], parameters["noises"], strict=True)
        )

        def run(runs: Trajectories, known: int) -> Array:
            # A row goes on from the last if that had all its inputs and, until `known`, its states.
            usable = (runs.measured | (runs.time >= known)) & complete(runs.inputs)
            fresh, rows = (runs.time == 0) | ~np.roll(usable, 1), np.arange(len(usable))
            ages = np.where(runs.time >= known, known, rows - np.maximum.accumulate(fresh * rows))
            data = (
                parameters["limits"],
                np.array(runs.states),
                np.nan_to_num(runs.inputs),
                ages,
                known,
            )
            outputs = np.array(
                [track(theta, self.width, *filtering, *data) for theta, *filtering in members]
            )
            return np.median(np.where(np.isnan(outputs), np.inf, outputs), axis=0)

        return run
