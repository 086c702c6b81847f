"""A recurrent model with hidden states: linear, plus a small smooth network."""

from dataclasses import fields
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from dynsrm.compute.arrays import Array, complete
from dynsrm.data.samples import Lags, Samples
from dynsrm.data.trajectories import Trajectories
from dynsrm.errors import FitError
from dynsrm.families.base import Cost, FreeRunSteps, Parameters, Problem, Recurrent, Runner
from dynsrm.families.state_space.network import Network, Recording, tune_filter
from dynsrm.families.state_space.recurrence import track
from dynsrm.families.state_space.restarts import Recipe, cut_segments, solve_ensemble
from dynsrm.settings import Count, Index, Positive
from dynsrm.solvers.solution import Solution

DRIVEN_STEPS, UNDRIVEN_STEPS = 1250, 40
POLISHED_STEPS = 5000
SEARCH_VALUES = 10_000
# The sensitivities of all segments are held at once: this many numbers at most.
MOST_VALUES = 30_000_000
MOST_PARAMETERS = 3000


class StateSpace(Recurrent):
    """The median of `restarts` models with `order` states and `width` units.

    `decay` holds the units' weights back. With `observer`, training corrects the state by the
    output's error, through a gain of that decay which free runs then drop. Each restart is the
    most promising of `tries` starts. It gets `cubic` more units if those alone explain the data
    about as well as all the smooth ones: the system is then polynomial, beyond the data too.
    """

    family: Literal["state_space"] = "state_space"
    order: Annotated[Count, Field(le=40)] = 4
    """Hidden states."""
    width: Annotated[Index, Field(le=100)] = 8
    """Smooth units."""
    cubic: Annotated[Index, Field(le=100)] = 0
    """Cubic units, which are used where they explain the data alone. They extrapolate a polynomial
    system better."""
    integrator: bool = False
    """One state only sums up, and the dynamics do not depend on it, as with a position."""
    decay: Positive = 10.0
    """How strongly the units' weights are held back."""
    observer: Positive | None = None
    """Train with an observer gain of this decay."""
    restarts: Annotated[Count, Field(le=200)] = 3
    """Models whose median is the prediction."""
    tries: Annotated[Count, Field(le=100)] = 1
    """Starts that are screened for each restart."""
    iterations: Annotated[Count, Field(le=100_000)] = 150
    """The most Levenberg–Marquardt steps of a restart."""
    free_run_steps: FreeRunSteps = None
    """The length of the runs that it first trains on. Default: 1,250 with inputs, else 40."""

    quiet: ClassVar[tuple[str, ...]] = ("width", "cubic", "integrator", "iterations", "tries")

    def _size(self, states: int, inputs: int) -> int:
        rows = self.width + self.cubic + states
        return (self.order + rows) * (self.order + inputs + 1) + self.order * rows

    def cost(self, samples: int, features: int, states: int) -> Cost:
        size = self._size(states, max(features // self.history - states, 0))
        values = min(samples * states * size, MOST_VALUES)
        searched = min(samples * states, SEARCH_VALUES) * size
        return Cost(self.restarts * self.iterations * size * (searched + values / 12), 2 * values)

    def import_solver(self, samples: Samples) -> None:
        network = Network.linear(np.zeros((1, 2)), np.zeros((1, 2)), np.zeros((1, 1)))
        zeros, edges = np.zeros((2, 1)), np.array([0, 2])
        tune_filter(network, Recording(zeros, np.zeros((2, 0)), edges, zeros, False, edges[:1]))

    def fit(self, problem: Problem) -> Solution[Parameters]:
        data, feedthrough = problem.samples.data, problem.samples.lags.feedthrough
        n, m = data.states.shape[1], data.inputs.shape[1]
        size = self._size(n, m)
        if size > MOST_PARAMETERS:
            raise FitError(
                f"it has {size:,} parameters, past the limit of {MOST_PARAMETERS:,}. Lower `order`."
            )
        steps = self.free_run_steps or (DRIVEN_STEPS if m else UNDRIVEN_STEPS)
        search = cut_segments(data, feedthrough, steps, SEARCH_VALUES // n)
        # A segment's free start can hide a slow unstable mode, which longer segments show.
        steps = max(steps, POLISHED_STEPS) if m else steps
        whole = cut_segments(data, feedthrough, steps, MOST_VALUES // (size * n))
        recipe = Recipe(**self.model_dump(include={field.name for field in fields(Recipe)}))
        members = solve_ensemble(recipe, data, search, whole, problem.rng)
        if not members:
            raise FitError("all its restarts diverged.")
        priors, noises = zip(*(tune_filter(member.value, whole) for member in members), strict=True)
        return members[len(members) // 2].holding(
            {
                "members": np.array([member.value.theta for member in members]),
                "priors": np.array(priors),
                "noises": np.array(noises),
                "limits": np.clip(whole.limits, -1e300, 1e300),
            }
        )

    def runner(self, parameters: Parameters, lags: Lags) -> Runner:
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
            loop = track.suiting(3 * len(rows) * parameters["members"].size)
            outputs = np.array(
                [
                    loop(theta, self.width + self.cubic, self.cubic, *filtering, *data)
                    for theta, *filtering in members
                ]
            )
            return np.median(np.where(np.isnan(outputs), np.inf, outputs), axis=0)

        return run
