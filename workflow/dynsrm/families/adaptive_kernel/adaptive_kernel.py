"""A linear part plus a Gaussian kernel with a learned metric, for each state's increment."""

from dataclasses import asdict, fields
from functools import partial
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from dynsrm.compute.arrays import Array
from dynsrm.data.samples import Samples
from dynsrm.data.sizes import LONGEST_HORIZON
from dynsrm.errors import FitError
from dynsrm.families.adaptive_kernel.implicit_midpoint import ImplicitMidpoint
from dynsrm.families.adaptive_kernel.increments import (
    CENTRES,
    FINAL_STEPS,
    Increment,
    explicit_step,
    refine_increments,
    solve_increment,
)
from dynsrm.families.base import Cost, FreeRunSteps, ModelClass, Parameters, Predictor, Problem
from dynsrm.families.situation import Proposals, Situation
from dynsrm.settings import Count
from dynsrm.solvers.solution import Solution

MOST_SAMPLES = 20_000
# Free runs refine this many weights, shared among the states.
REFINED_WEIGHTS = 600
# A draft's samples, centres and refined weights; and the samples on which it learns the metric.
DRAFT, DRAFT_SEARCH = (2500, 200, 150), 160


class AdaptiveKernel(ModelClass):
    """The metric is learned on `search_samples` samples, and the model is then fitted to more.

    With `midpoint` the increment is a function of the step's midpoint, as in the implicit midpoint
    rule. For a flow, that function is closer to its field, and simpler.

    Measurement noise does not add up over steps, so a `span` of several shows the metric more
    clearly. It also blurs the function, which training on free runs then undoes.
    """

    family: Literal["adaptive_kernel"] = "adaptive_kernel"
    midpoint: bool = False
    """Fit the increment at the step's midpoint."""
    search_samples: Annotated[Count, Field(le=5000)] = 500
    """Samples on which the metric is learned."""
    free_run_steps: FreeRunSteps = None
    """Refine the fit on free runs of this length."""
    span: Annotated[Count, Field(le=100)] = 1
    """Fit the mean increment of this many steps first. It suits noisy data, with
    `free_run_steps`."""
    average: bool = False
    """The step is a function of one row, and `history` only averages out the noise of that row."""

    unlabelled: ClassVar[tuple[str, ...]] = ("midpoint", "search_samples", "span", "average")

    @model_validator(mode="after")
    def _check_midpoint(self) -> Self:
        if self.midpoint and self.free_run_steps:
            raise ValueError("`free_run_steps` trains an explicit step. Remove it, or `midpoint`.")
        return self

    @classmethod
    def defaults(cls, situation: Situation) -> Proposals:
        """A metric is learned for each state, which pays for a few states only."""
        if not situation.can_validate or situation.many_states:
            return
        sizes, entry = situation.sizes, {"search_samples": situation.by_effort(200, 500, 1000)}
        # The implicit step costs several explicit ones, which only short free runs can afford.
        if sizes.horizon(None, situation.warmup) <= LONGEST_HORIZON:
            yield entry | {"midpoint": True}
        # With more inputs or states, `state_space` learns from free runs sooner and better.
        if situation.trains_on_free_runs and (
            not sizes.inputs or sizes.inputs < sizes.states <= situation.by_effort(3, 3, 8)
        ):
            # An input may change at every step, so with inputs no span is smooth.
            span = 1 if sizes.inputs else min(max(situation.steps // 6, 2), 5)
            averaging = {"average": True, "history": situation.averaged, "span": span}
            yield entry | averaging | {"free_run_steps": situation.steps}
        wanted = situation.by_effort([1, 4], [1, 2, 4, 8], [1, 2, 3, 4, 8, 12])
        # Each lag takes more rows from a trajectory, and needs more of them to be told from noise.
        histories = situation.histories(
            wanted, min(max(sizes.typical_length // 2, 4), 24 if sizes.inputs else 16)
        )
        yield from (entry | {"history": history} for history in histories)

    @property
    def map_history(self) -> int:
        return 1 if self.average else self.history

    def cost(self, samples: int, features: int, states: int) -> Cost:
        fitted = min(samples, MOST_SAMPLES) * CENTRES
        operations = FINAL_STEPS * min(samples, self.search_samples) ** 3 + 3 * fitted * CENTRES
        return Cost(
            states * (operations + 50 * samples * CENTRES), 5 * fitted + 6 * self.search_samples**2
        )

    def import_solver(self, samples: Samples) -> None:
        import dynsrm.families.adaptive_kernel.marginal_likelihood  # noqa: F401

    def fit(self, problem: Problem) -> Solution[Parameters]:
        samples, n = problem.samples, problem.samples.outputs
        most, centres, weights = (
            DRAFT if problem.draft else (MOST_SAMPLES, CENTRES, REFINED_WEIGHTS)
        )
        searched = min(self.search_samples, DRAFT_SEARCH) if problem.draft else self.search_samples
        points, increments = self._pairs(samples, most, problem.rng)
        points[:, :n] += self.midpoint * increments / 2
        fits = [
            solve_increment(points, column, searched, centres, problem.rng)
            for column in increments.T
        ]
        objective, steps = sum(fit.objective for fit in fits), sum(fit.steps for fit in fits)
        status = max((fit.status for fit in fits), key=lambda ending: ending == "step limit")
        solution = Solution([fit.value.mean for fit in fits], objective, status, steps)
        if self.free_run_steps:
            segments = problem.segments(self.free_run_steps, weights)
            posteriors = [fit.value for fit in fits]
            solution = refine_increments(posteriors, samples.lags, segments, weights // n)
        parameters = {
            f"{name}{state}": values
            for state, increment in enumerate(solution.value)
            for name, values in asdict(increment).items()
        }
        if self.midpoint:
            # Prediction solves an equation, starting from the increments' best linear fit.
            design = np.column_stack([points, np.ones(len(points))])
            parameters["guess"] = np.linalg.lstsq(design, increments, rcond=1e-8)[0]
        return solution.with_value(parameters)

    def _pairs(self, samples: Samples, most: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Features and increments, each the mean over `span` steps, in random order."""
        data, lags = samples.data, samples.lags
        rows = samples.rows[data.age[samples.rows] >= lags.history + self.span - 1]
        if not len(rows):
            raise FitError(f"the trajectories are too short for a `span` of {self.span} steps.")
        rows = rng.permutation(rows)[:most]
        windows = [lags.features(data.states, data.inputs, rows - k) for k in range(self.span)]
        increments = (data.states[rows] - data.states[rows - self.span]) / self.span
        return np.mean(windows, axis=0), increments

    def predictor(self, parameters: Parameters) -> Predictor:
        increments = [
            Increment(*(parameters[f"{field.name}{state}"] for field in fields(Increment)))
            for state in range(sum(name.startswith("metric") for name in parameters))
        ]
        if self.midpoint:
            return ImplicitMidpoint(increments, parameters["guess"])
        return partial(explicit_step, increments)
