"""A linear model with hidden states."""

from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from dynsrm.compute.programs import load_interpreter, prefer_compiled
from dynsrm.data.samples import Lags, Samples
from dynsrm.data.segments import Segments
from dynsrm.dynamics.linear_filter import LinearFilter
from dynsrm.families.base import Cost, FreeRunSteps, ModelClass, Parameters, Problem
from dynsrm.families.linear_state_space.noise import tune_noise
from dynsrm.families.linear_state_space.order_search import MOST_VALUES, Runs, solve_linear
from dynsrm.families.linear_state_space.sections import Sections
from dynsrm.families.situation import Proposals, Situation
from dynsrm.settings import Count
from dynsrm.solvers.solution import Solution

MOST_ORDER = 120
MOST_PARAMETERS = 1500
STEPS = 5000


class LinearStateSpace(ModelClass):
    """x⁺ = A·x + B·u + b and y = C·x + D·u + d, with hidden states x, fitted on free runs.

    It is stable, or undamped, unless only an unstable model explains the data.
    """

    family: Literal["linear_state_space"] = "linear_state_space"
    order: Annotated[Count, Field(le=MOST_ORDER)] | None = None
    """Hidden states. Default: found from the data."""
    highest_order: Annotated[Count, Field(le=MOST_ORDER)] = 48
    """Where the search for the `order` ends."""
    free_run_steps: FreeRunSteps = None
    """The length of the runs that it trains on. Default: up to 5,000."""

    unlabelled: ClassVar[tuple[str, ...]] = ("highest_order",)

    @classmethod
    def defaults(cls, situation: Situation) -> Proposals:
        sizes = situation.sizes
        if (
            situation.can_validate
            and sizes.typical_length >= 12
            and sizes.states + sizes.inputs <= 60
        ):
            entry = {"highest_order": situation.by_effort(32, 48, 96)}
            yield entry
            if not sizes.inputs and sizes.typical_length > 2 * situation.steps:
                yield entry | {"free_run_steps": situation.steps}

    @property
    def is_linear(self) -> bool:
        return True

    def cost(self, samples: int, features: int, states: int) -> Cost:
        size = (self.order or self.highest_order // 2) * (features // self.history + 2)
        values = min(samples * states * size, MOST_VALUES)
        return Cost(60 * size * values, 3 * values)

    def import_solver(self, samples: Samples) -> None:
        zeros = np.zeros((2, 1))
        segments = Segments.of(zeros, zeros, np.array([0]), np.array([2]))
        Sections.of(zeros.T, zeros.T, 1.0, False).run(segments, zeros.T)
        load_interpreter()

    @prefer_compiled()
    def fit(self, problem: Problem) -> Solution[Parameters]:
        data, feedthrough = problem.samples.data, problem.samples.lags.feedthrough
        affordable = max(MOST_PARAMETERS // (data.states.shape[1] + data.inputs.shape[1] + 2), 1)
        highest = self.order or min(self.highest_order, affordable)
        runs = Runs(data, feedthrough, self.free_run_steps or STEPS)
        solution = solve_linear(runs, self.order or 1, highest)
        fit = solution.value
        arrays = tune_noise(fit.sections.system, *fit.run(), fit.segments)[0]
        return solution.with_value(arrays | {"order": np.array([fit.sections.order])})

    def dynamics(
        self, parameters: Parameters, lags: Lags, states: int, inputs: int
    ) -> LinearFilter:
        return LinearFilter(parameters["system"], parameters["prior"], parameters["noise"])
