"""A recurrent model with hidden states: linear, plus a small smooth network."""

from dataclasses import fields, replace
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from dynsrm.compute.arrays import Array
from dynsrm.compute.programs import load_interpreter, prefer_compiled
from dynsrm.data.oversampling import strided
from dynsrm.data.samples import Lags, Samples
from dynsrm.data.segments import Segments, cut_segments
from dynsrm.data.trajectories import Trajectories
from dynsrm.dynamics.filtered import Filtered
from dynsrm.dynamics.wrappers import Ensemble
from dynsrm.errors import FitError
from dynsrm.families.base import Cost, FreeRunSteps, ModelClass, Parameters, Problem
from dynsrm.families.linear_state_space.order_search import LinearSearch, Runs
from dynsrm.families.linear_state_space.sections import load_sections
from dynsrm.families.situation import Proposals, Situation
from dynsrm.families.state_space.ancestors import Ancestors
from dynsrm.families.state_space.entrant import Course
from dynsrm.families.state_space.filter_tuning import tune_filters
from dynsrm.families.state_space.full_rate import at_full_rate, every_row
from dynsrm.families.state_space.network import Network, Sensors
from dynsrm.families.state_space.restarts import Recipe, solve_ensemble
from dynsrm.families.state_space.saturation import find_sensors
from dynsrm.settings import Count, Index, Positive
from dynsrm.solvers.solution import Solution

DRIVEN_STEPS, UNDRIVEN_STEPS = 1250, 40
POLISHED_STEPS = 5000
# The steps on all rows after a `stride`: of a full fit, and of a draft.
FULL_RATE_STEPS = (6, 2)
# The readings that the race and the search fit, for each parameter.
HEAT_VALUES, SEARCH_VALUES = 16, 50
HIGHEST_FOUND_ORDER, READINGS_PER_STATE = 8, 2500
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
    early_stopping: bool = False
    """Each restart stops where it does best on a fifth of the readings, which it does not see."""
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
        "early_stopping",
        "integrator",
        "iterations",
        "stride",
        "tries",
    )

    @classmethod
    def defaults(cls, situation: Situation) -> Proposals:
        """Few readings get many restarts, held back. Many get one, picked from many starts."""
        stride = situation.sizes.oversampling
        situation = replace(situation, sizes=situation.sizes.strided())
        sizes, by_effort, n = situation.sizes, situation.by_effort, situation.sizes.states
        suited = situation.long and sizes.transitions >= 150 and n <= 12 and sizes.inputs <= 20
        # Several states without inputs are served better by the other families.
        if not (suited and situation.can_validate) or (
            n > 1 and not sizes.inputs and situation.effort != "thorough"
        ):
            return

        def between(few: float, many: float) -> int:
            return round(situation.by_size(few, many))

        # Several signals make many weights, which soon fit the noise.
        crowded = n + sizes.inputs > 3 and sizes.transitions < 1000 * (n + sizes.inputs)
        restarts = between(by_effort(3, 5 if crowded else 13, 41), by_effort(1, 1, 5)) | 1
        entry = {
            "width": between(6 if crowded else 8, by_effort(8, 12, 14)),
            "decay": between(30, 3),
            "restarts": restarts,
            "tries": max(
                between(1, by_effort(3, 9, 12))
                // (1 if situation.effort == "thorough" else restarts),
                1,
            ),
            "iterations": between(48 if crowded else 60, by_effort(40, 100, 200)),
            "early_stopping": crowded,
            "stride": stride,
        }
        main: dict[str, Any] = {
            "order": "auto",
            "cubic": 0 if crowded else 2 * (entry["tries"] > 1),
        }
        # Without inputs, an observer lets a model lean on the measurements.
        observed = sizes.inputs and restarts > by_effort(1, 1, 7) and not crowded
        yield entry | main | ({"observer": 3000} if observed else {})
        if situation.effort == "thorough" and observed:
            yield entry | main
        if (
            sizes.inputs
            and (situation.effort != "quick" or stride > 1)
            and (situation.effort == "thorough" or not crowded)
        ):
            # Friction or a controller make long runs too sensitive to learn from.
            short = entry | {"order": n + 1, "width": 8, "iterations": by_effort(40, 60, 120)}
            cubic = {"cubic": main["cubic"]}
            short |= {"restarts": restarts // 3 | 1, "tries": (entry["tries"] + 2) // 3}
            short |= {"free_run_steps": between(100, 200)}
            yield short | cubic
            if by_effort(False, restarts > 1, True):
                yield short | {"integrator": True}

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
        if self.stride == 1:
            members, segments = self._members(data, sensors, problem)
        else:
            coarse, rows = strided(data, self.stride, feedthrough)
            if not len(coarse):
                raise FitError(f"no trajectory is longer than its `stride` of {self.stride} rows.")
            members, whole = self._members(coarse, sensors, problem)
            segments = every_row(whole, rows, data)
            given = whole, segments, self.stride, self.decay, FULL_RATE_STEPS[problem.draft]
            members = [at_full_rate(member.value, *given) for member in members]
        if not (members := [member for member in members if np.isfinite(member.objective)]):
            raise FitError("all its restarts diverged.")
        order = max(len(member.value.m) for member in members)
        networks = [member.value.padded(order) for member in members]
        priors, noises = tune_filters(networks, segments, problem.warmup)
        return members[len(members) // 2].with_value(
            {
                "members": np.array([network.theta for network in networks]),
                "priors": priors,
                "noises": noises,
                "limits": np.clip(sensors.limits, -NO_LIMIT, NO_LIMIT),
            }
        )

    def _members(
        self, data: Trajectories, sensors: Sensors, problem: Problem
    ) -> tuple[list[Solution[Network]], Segments]:
        """The best first; and the segments for which they have starts."""
        n, m = data.states.shape[1], data.inputs.shape[1]
        steps = self.free_run_steps or (DRIVEN_STEPS if m else UNDRIVEN_STEPS)
        runs = Runs(data, sensors.feedthrough, steps)
        if self.order != "auto" and (size := self._size(self.order, n, m)) > MOST_PARAMETERS:
            raise FitError(
                f"it has {size:,} parameters, past the limit of {MOST_PARAMETERS:,}. Lower `order`."
            )
        linear = LinearSearch(runs)
        orders = self._orders(linear, max(problem.warmup // self.stride, 1))
        size = self._size(max(orders), n, m)
        course = _course(linear.runs, size, MOST_VALUES // self.stride, problem.draft)
        shared = {field.name for field in fields(Recipe)}
        probed = bool(m) and not (self.integrator or self.free_run_steps)
        recipe = Recipe(orders, probed=probed, **self.model_dump(include=shared))
        recipe = recipe.for_a_draft() if problem.draft else recipe
        ancestors = Ancestors(linear, course.heats, sensors, self.integrator)
        return solve_ensemble(recipe, ancestors, course, problem.rng), course.whole

    def _orders(self, linear: LinearSearch, warmup: int) -> list[int]:
        if self.order != "auto":
            return [self.order]
        data = linear.runs.data
        n = data.states.shape[1]
        plenty = data.transitions * n // READINGS_PER_STATE
        highest = min(2 * n + plenty, HIGHEST_FOUND_ORDER - 1)
        found = 2 if highest == 2 else max(linear.best(1, highest, warmup).sections.order, 2)
        # What a linear model leaves unexplained may hide states. Few data rarely show which order
        # is right, so the members of an ensemble take turns; a worse order drops out of it.
        extra: tuple[int, ...]
        if plenty >= 4:
            extra = (3, 2, 1)
        elif data.inputs.size and not self.early_stopping:
            extra = (3, 1)
        else:
            extra = (2, 1) if plenty >= 2 else (1,)
        return [min(found + more, HIGHEST_FOUND_ORDER) for more in extra]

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


def _course(runs: Runs, parameters: int, most_values: int, draft: bool) -> Course:
    """A stage that would add little data has those of the next."""
    data, n = runs.data, runs.data.states.shape[1]
    # A segment's free start can hide a slow unstable mode, which longer segments show.
    driven = data.inputs.size and runs.radius == 1
    steps = max(runs.steps, POLISHED_STEPS) if driven else runs.steps
    most = SEARCH_VALUES * parameters if draft else most_values // parameters
    stages = [
        cut_segments(
            data, runs.feedthrough, min(steps, max(most // n // 4, runs.steps)), most // n + 1
        )
    ]
    for values in (
        (HEAT_VALUES if draft else SEARCH_VALUES) * parameters,
        HEAT_VALUES * parameters,
    ):
        later = stages[-1]
        if 1.5 * values >= later.states.size and len(stages) > 1:
            stages.append(later)
            continue
        own = runs.segments(
            values if 1.5 * values < later.states.size else later.states.size + n * len(data)
        )
        stages.append(later if own.same_rows(later) else own)
    return Course(*stages[::-1])


def _blank(order: int, units: int, states: int, inputs: int, limits: Array) -> Network:
    width = order + inputs + 1
    shapes = [(order, width), (order, units), (units, width), (states, width), (order, states)]
    m, v, w, c, k = map(np.zeros, shapes)
    return Network(m, v, w, c, k, np.zeros((1, order)), Sensors(limits, feedthrough=True))
