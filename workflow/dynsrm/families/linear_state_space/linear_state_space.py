"""A linear model with hidden states."""

from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from dynsrm.compute.programs import load_interpreter, prefer_compiled
from dynsrm.data.samples import Lags, Samples
from dynsrm.dynamics.linear_filter import LinearFilter
from dynsrm.dynamics.protocol import Dynamics
from dynsrm.families.base import Cost, FreeRunSteps, ModelClass, Parameters, Problem
from dynsrm.families.linear_state_space.noise import tune_noise
from dynsrm.families.linear_state_space.order_search import (
    MOST_ORDER,
    MOST_VALUES,
    LinearSearch,
    Runs,
)
from dynsrm.families.linear_state_space.refinement import Fit
from dynsrm.families.linear_state_space.sections import load_sections
from dynsrm.families.situation import Proposals, Situation
from dynsrm.settings import Count
from dynsrm.solvers.solution import Solution

MOST_PARAMETERS, DRAFT_STEPS = 1500, 2
STEPS, THOROUGH_READINGS = 5000, 100_000


class OrderedClass(ModelClass):
    """A class around a linear model whose order may be searched for."""

    order: Annotated[Count, Field(le=MOST_ORDER)] | None = None
    """Hidden states. Default: found from the data."""
    highest_order: Annotated[Count, Field(le=MOST_ORDER)] = 48
    """Where the search for the `order` ends."""
    free_run_steps: FreeRunSteps = None
    """The length of the runs that it trains on. Default: up to 5,000."""
    readings: Annotated[Count, Field(ge=100)] | None = None
    """The most readings in the last fit, which holds a derivative for each of them and each
    parameter. Default: as many as fit in 100 MB."""

    unlabelled: ClassVar[tuple[str, ...]] = ("highest_order",)

    @staticmethod
    def suits(situation: Situation) -> bool:
        sizes = situation.sizes
        few = sizes.states + sizes.inputs <= 60
        return situation.can_validate and sizes.typical_length >= 12 and few

    @staticmethod
    def effort(situation: Situation, orders: tuple[int, int, int]) -> dict[str, int]:
        """The settings for the `situation`, given the highest order at each effort."""
        more = {"readings": THOROUGH_READINGS} if situation.effort == "thorough" else {}
        return {"highest_order": situation.by_effort(*orders)} | more

    def cost(self, samples: int, features: int, states: int) -> Cost:
        size = (self.order or self.highest_order // 2) * (features // self.history + 2)
        values = min(samples * states, self.readings or MOST_VALUES // size) * size
        return Cost(60 * size * values, 3 * values)

    def import_solver(self, samples: Samples) -> None:
        load_sections()
        load_interpreter()

    def _search(self, problem: Problem) -> tuple[LinearSearch, tuple[int, int]]:
        """The search, and its lowest and highest order."""
        data, feedthrough = problem.samples.data, problem.samples.lags.feedthrough
        affordable = max(MOST_PARAMETERS // (data.states.shape[1] + data.inputs.shape[1] + 2), 1)
        search = LinearSearch(Runs(data, feedthrough, self.free_run_steps or STEPS))
        return search, (self.order or 1, self.order or min(self.highest_order, affordable))

    def _finished(self, search: LinearSearch, fit: Fit, problem: Problem) -> Solution[Parameters]:
        solution = (
            fit.refined(DRAFT_STEPS) if problem.draft else search.polished(fit, self.readings)
        )
        fit, sections = solution.value, solution.value.sections
        arrays = tune_noise(
            sections.system, *fit.run(), fit.shaped_segments(), problem.warmup, shift=sections.shift
        )[0]
        if shapes := sections.shapes:
            # In a file, only an array's first axis may be empty.
            arrays |= {
                "weights": sections.weights,
                "knots": shapes.knots,
                "widths": shapes.widths,
                "play": shapes.play.T,
                "level": shapes.level,
            }
        return solution.with_value(arrays | {"order": np.array([sections.order])})

    def dynamics(self, parameters: Parameters, lags: Lags, states: int, inputs: int) -> Dynamics:
        return LinearFilter(
            parameters["system"], parameters["prior"], parameters["noise"], parameters.get("shift")
        )


class LinearStateSpace(OrderedClass):
    """x⁺ = A·x + B·u + b and y = C·x + D·u + d, with hidden states x, fitted on free runs.

    It is stable, or undamped, unless only an unstable model explains the data.
    """

    family: Literal["linear_state_space"] = "linear_state_space"

    @classmethod
    def defaults(cls, situation: Situation) -> Proposals:
        if not cls.suits(situation):
            return
        # Without inputs, ever more modes only learn a nonlinear swing by heart.
        sizes = situation.sizes
        yield cls.effort(situation, (32, 48, 96) if sizes.inputs else (12, 20, 96))
        if not sizes.inputs and sizes.typical_length > 2 * situation.steps:
            yield cls.effort(situation, (8, 12, 48)) | {"free_run_steps": situation.steps}

    @property
    def is_linear(self) -> bool:
        return True

    @prefer_compiled()
    def fit(self, problem: Problem) -> Solution[Parameters]:
        search, orders = self._search(problem)
        return self._finished(search, search.best(*orders, problem.warmup), problem)
