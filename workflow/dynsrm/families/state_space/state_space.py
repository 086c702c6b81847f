"""A recurrent model with hidden states: linear, plus a small smooth network."""

from dataclasses import fields, replace
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from dynsrm.compute.arrays import Array
from dynsrm.compute.programs import load_interpreter, prefer_compiled
from dynsrm.data.samples import Lags, Samples
from dynsrm.data.segments import Segments, cut_segments
from dynsrm.dynamics.filtered import Filtered
from dynsrm.dynamics.wrappers import Ensemble
from dynsrm.errors import FitError
from dynsrm.families.base import Cost, FreeRunSteps, ModelClass, Parameters, Problem
from dynsrm.families.situation import Proposals, Situation
from dynsrm.families.state_space.network import Network, Sensors
from dynsrm.families.state_space.network_training import tune_filter
from dynsrm.families.state_space.restarts import Recipe, find_sensors, solve_ensemble
from dynsrm.settings import Count, Index, Positive
from dynsrm.solvers.solution import Solution

DRIVEN_STEPS, UNDRIVEN_STEPS = 1250, 40
POLISHED_STEPS = 5000
SEARCH_VALUES = 10_000
# The sensitivities of all segments are held at once: this many numbers at most.
MOST_VALUES = 30_000_000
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

    unlabelled: ClassVar[tuple[str, ...]] = ("width", "cubic", "integrator", "iterations", "tries")

    @classmethod
    def defaults(cls, situation: Situation) -> Proposals:
        sizes, by_effort, n = situation.sizes, situation.by_effort, situation.sizes.states
        suited = situation.long and sizes.transitions >= 150 and n <= 6 and sizes.inputs <= 20
        # Several states without inputs are served better by the other families.
        if not (suited and situation.can_validate) or (n > 1 and not sizes.inputs):
            return
        steps, variants = situation.steps * (1 if situation.scarce else 2), list[dict[str, Any]]()
        if situation.scarce:
            entry = {"decay": 30, "restarts": by_effort(3, 11, 41), "iterations": 60}
            # Without inputs, an observer lets a model lean on the measurements.
            observed = {"observer": 5000} if sizes.inputs else {}
            variants += [
                {"order": n + 2} | observed,
                {"order": n + 1},
                {"order": n + 2, "free_run_steps": steps},
                {"order": n + 3} | observed,
                {"order": n + 3},
            ][: by_effort(1, 4, 5)]
        else:
            entry = {
                "width": by_effort(8, 10, 12),
                "cubic": 2,
                "decay": 3,
                "restarts": by_effort(1, 1, 5),
                "tries": by_effort(1, 4, 3),
                "iterations": by_effort(40, 120, 150),
            }
            variants += [{"order": n + hidden} for hidden in by_effort([3], [3, 5], [3, 5])]
            # A slow system with friction makes long runs too sensitive to learn from.
            variants.append({"order": n + 1, "cubic": 0, "free_run_steps": steps})
        if sizes.inputs and situation.effort != "quick":
            variants.append(
                {"order": n + 1, "cubic": 0, "integrator": True, "free_run_steps": steps}
            )
        yield from (entry | variant for variant in variants)

    def _size(self, states: int, inputs: int) -> int:
        rows = self.width + self.cubic + states
        return (self.order + rows) * (self.order + inputs + 1) + self.order * rows

    def cost(self, samples: int, features: int, states: int) -> Cost:
        size = self._size(states, max(features // self.history - states, 0))
        values = min(samples * states * size, MOST_VALUES)
        searched = min(samples * states, SEARCH_VALUES) * size
        return Cost(self.restarts * self.iterations * size * (searched + values / 12), 2 * values)

    def import_solver(self, samples: Samples) -> None:
        zeros = np.zeros((2, 1))
        segments = Segments.of(zeros, zeros, np.array([0]), np.array([2]))
        _blank(1, 0, 1, 1, zeros).run(segments)
        load_interpreter()

    @property
    def is_linear(self) -> bool:
        return not (self.width or self.cubic)

    @prefer_compiled()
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
        sensors = find_sensors(data, feedthrough)
        members = solve_ensemble(recipe, data, sensors, search, whole, problem.rng)
        if not members:
            raise FitError("all its restarts diverged.")
        priors, noises = zip(*(tune_filter(member.value, whole) for member in members), strict=True)
        return members[len(members) // 2].with_value(
            {
                "members": np.array([member.value.theta for member in members]),
                "priors": np.array(priors),
                "noises": np.array(noises),
                "limits": np.clip(sensors.limits, -NO_LIMIT, NO_LIMIT),
            }
        )

    def dynamics(self, parameters: Parameters, lags: Lags, states: int, inputs: int) -> Ensemble:
        limits = parameters["limits"]
        limits = np.where(np.abs(limits) < NO_LIMIT, limits, np.copysign(np.inf, limits))
        blank = _blank(self.order, self.width + self.cubic, states, inputs, limits)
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
