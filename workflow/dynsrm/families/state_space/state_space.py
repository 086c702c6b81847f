"""A recurrent model with hidden states: linear, plus a small smooth network."""

from dataclasses import fields, replace
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from dynsrm.compute.arrays import Array
from dynsrm.compute.programs import load_interpreter, prefer_compiled
from dynsrm.data.oversampling import strided
from dynsrm.data.samples import Lags, Samples
from dynsrm.data.segments import Segments
from dynsrm.data.trajectories import Trajectories
from dynsrm.dynamics.filtered import Filtered
from dynsrm.dynamics.wrappers import Ensemble
from dynsrm.errors import FitError
from dynsrm.families.base import Cost, FreeRunSteps, ModelClass, Parameters, Problem
from dynsrm.families.linear_state_space.order_search import LinearSearch, Runs
from dynsrm.families.linear_state_space.sections import load_sections
from dynsrm.families.situation import Proposals, Situation
from dynsrm.families.state_space.course import SEARCH_VALUES, longest_runs
from dynsrm.families.state_space.defaults import default_classes
from dynsrm.families.state_space.filter_tuning import tune_filters
from dynsrm.families.state_space.full_rate import at_full_rate, every_row
from dynsrm.families.state_space.members import best_members
from dynsrm.families.state_space.network import Network, Sensors
from dynsrm.families.state_space.orders import HIGHEST_FOUND_ORDER, found_orders
from dynsrm.families.state_space.restarts import Recipe, solve_restarts
from dynsrm.families.state_space.saturation import find_sensors
from dynsrm.families.state_space.styles import Styles
from dynsrm.settings import Count, Index, Positive
from dynsrm.solvers.solution import Solution

DRIVEN_STEPS, UNDRIVEN_STEPS = 1250, 40
# The median of more `varied` restarts gains little, and slows every step.
MOST_MEMBERS = 11
# The steps on all rows after a `stride`: of a full fit, and of a draft.
FULL_RATE_STEPS = (6, 2)
# `varied` restarts take data as for half the largest one's parameters, but at least for so many.
FEWEST_PARAMETERS = 160
# The sensitivities of all segments are held at once: this many numbers at most.
MOST_VALUES = 12_000_000
MOST_PARAMETERS = 3000
# How a sensor without a limit is stored.
NO_LIMIT = 1e300


class StateSpace(ModelClass):
    """The median of `restarts` models with `order` states and `width` units.

    `decay` holds the units' weights back. With `observer`, training corrects the state by the
    output's error, through a gain of that decay which free runs then drop. Each restart is the
    most promising of `tries` starts. It gets `cubic` more units if those alone explain the data
    about as well as all the smooth ones: the system is then polynomial, beyond the data too.
    """

    family: Literal["state_space"] = "state_space"
    order: Annotated[Count, Field(le=40)] | Literal["auto"] = 4
    """Hidden states. With `auto`, restarts try one to three more than a linear model needs."""
    width: Annotated[Index, Field(le=100)] = 8
    """How many smooth units make up the nonlinear part. With none it is linear."""
    cubic: Annotated[Index, Field(le=100)] = 0
    """Cubic units, which are used where they explain the data alone. They extrapolate a polynomial
    system better."""
    varied: bool = False
    """Restarts differ in their order, width, steps, observer and length of runs, and some have an
    `integrator`. The median is that of the best 11."""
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
    stride: Annotated[Count, Field(le=1000)] = 1
    """Train on every `stride`-th row first, and on all rows last. It suits fast sampling.
    `free_run_steps` then counts strides."""

    unlabelled: ClassVar[tuple[str, ...]] = (
        "width",
        "cubic",
        "varied",
        "integrator",
        "iterations",
        "stride",
        "tries",
    )

    @classmethod
    def defaults(cls, situation: Situation) -> Proposals:
        return default_classes(situation)

    def _size(self, order: int, states: int, inputs: int) -> int:
        rows = self.width + self.cubic + states
        return (order + rows) * (order + inputs + 1) + order * rows

    def cost(self, samples: int, features: int, states: int) -> Cost:
        order = min(states + 3, HIGHEST_FOUND_ORDER) if self.order == "auto" else self.order
        size = self._size(order, states, max(features // self.history - states, 0))
        values = min(samples * states * size, MOST_VALUES)
        searched = min(samples * states, SEARCH_VALUES * size) * size
        return Cost(self.restarts * self.iterations * size * (searched + values / 12), 2 * values)

    def import_solver(self, samples: Samples) -> None:
        zeros = np.zeros((2, 1))
        segments = Segments.of(zeros, zeros, np.array([0]), np.array([2]))
        _blank(1, 0, 1, 1, zeros).run(segments)
        load_sections()
        load_interpreter()

    @property
    def is_linear(self) -> bool:
        return not (self.width or self.cubic)

    @prefer_compiled()
    def fit(self, problem: Problem) -> Solution[Parameters]:
        data, feedthrough = problem.samples.data, problem.samples.lags.feedthrough
        sensors = find_sensors(data, feedthrough)
        coarse, rows = (data, None) if self.stride == 1 else strided(data, self.stride, feedthrough)
        if not len(coarse):
            raise FitError(f"no trajectory is longer than its `stride` of {self.stride} rows.")
        members, segments = self._restarts(coarse, sensors, problem)
        most = MOST_MEMBERS if self.varied else self.restarts
        # With a stride this warm-up is longer than in use, since one coarse row shows no speed.
        members = best_members(members, segments, problem.warmup, most)
        if rows is not None:
            whole, segments = segments, every_row(segments, rows, data)
            given = whole, segments, self.stride, self.decay, FULL_RATE_STEPS[problem.draft]
            members = [at_full_rate(member.value, *given) for member in members]
            members = best_members(members, segments, problem.warmup, most)
        if not members:
            raise FitError("all its restarts diverged.")
        order = max(len(member.value.m) for member in members)
        networks = [member.value.padded(order) for member in members]
        filters = tune_filters(networks, segments, problem.warmup)
        return members[len(members) // 2].with_value(
            {
                "members": np.array([network.theta for network in networks]),
                "priors": np.array([each.prior for each in filters]),
                "noises": np.array([each.noise for each in filters]),
                "limits": np.clip(sensors.limits, -NO_LIMIT, NO_LIMIT),
            }
        )

    def _restarts(
        self, data: Trajectories, sensors: Sensors, problem: Problem
    ) -> tuple[list[Solution[Network]], Segments]:
        """The trained networks, and the segments for which they have starts."""
        n, m = data.states.shape[1], data.inputs.shape[1]
        steps = self.free_run_steps or (DRIVEN_STEPS if m else UNDRIVEN_STEPS)
        if self.order != "auto" and (size := self._size(self.order, n, m)) > MOST_PARAMETERS:
            raise FitError(
                f"it has {size:,} parameters, past the limit of {MOST_PARAMETERS:,}. Lower `order`."
            )
        linear = LinearSearch(Runs(data, sensors.feedthrough, steps))
        warmup = max(problem.warmup // self.stride, 1)
        orders = (
            found_orders(linear, warmup, problem.proposed) if self.order == "auto" else [self.order]
        )
        size = self._size(max(orders), n, m)
        size = max(size // 2, FEWEST_PARAMETERS) if self.varied else size
        brief = problem.draft or self.varied
        values = SEARCH_VALUES * size if brief else MOST_VALUES // self.stride // size
        styles = Styles(linear, sensors, longest_runs(linear.runs, values), size, brief)
        chosen = (styles.varied if self.varied else styles.plain)(orders, self.integrator)
        shared = {field.name for field in fields(Recipe)}
        probed = bool(m) and not self.free_run_steps
        recipe = Recipe(probed=probed, **self.model_dump(include=shared))
        recipe = recipe.for_a_draft() if problem.draft else recipe
        return solve_restarts(recipe, chosen, problem.rng), styles.whole

    def dynamics(self, parameters: Parameters, lags: Lags, states: int, inputs: int) -> Ensemble:
        limits = parameters["limits"]
        limits = np.where(np.abs(limits) < NO_LIMIT, limits, np.copysign(np.inf, limits))
        blank = _blank(
            parameters["priors"].shape[2], self.width + self.cubic, states, inputs, limits
        )
        blank = replace(blank, cubic=self.cubic)
        members = (parameters[name] for name in ("members", "priors", "noises"))
        return Ensemble(
            [
                Filtered(blank.with_theta(theta, blank.starts), prior, noise)
                for theta, prior, noise in zip(*members, strict=True)
            ]
        )


def _blank(order: int, units: int, states: int, inputs: int, limits: Array) -> Network:
    width = order + inputs + 1
    shapes = [(order, width), (order, units), (units, width), (states, width), (order, states)]
    m, v, w, c, k = map(np.zeros, shapes)
    return Network(m, v, w, c, k, np.zeros((1, order)), Sensors(limits, feedthrough=True))
