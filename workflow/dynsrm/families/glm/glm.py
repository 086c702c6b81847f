"""Generalised linear models, x⁺ = σ(Θ·features), after Foster et al."""

from collections.abc import Sequence
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from dynsrm.bounds.rademacher import KernelBall, linear_ball
from dynsrm.claims.claim import Claim, Withheld
from dynsrm.compute.arrays import Array
from dynsrm.data.scaling import Centring
from dynsrm.errors import FitError
from dynsrm.families.base import Cost, Evidence, Fitted, ModelClass, Parameters, Predictor, Problem
from dynsrm.families.glm.analysis import analyse_glm
from dynsrm.families.glm.estimate import ThetaEstimate, in_user_units
from dynsrm.families.glm.glmtron import Schedule, paper_step, safe_step, solve_glmtron
from dynsrm.families.glm.links import Linked, link
from dynsrm.families.glm.regression import Regression
from dynsrm.families.glm.rowwise_newton import solve_fixed_point, solve_least_squares
from dynsrm.settings import Count, Integer, NonNegative, Positive, Record
from dynsrm.solvers.solution import Solution

ITERATIONS = 1000
# The default method holds a features × features matrix for each state.
MOST_CURVATURE_VALUES = 64_000_000


class Glm(Linked, ModelClass):
    """‖Θ‖_F ≤ `norm`. The estimators are the paper's and least squares, whatever the `loss`."""

    family: Literal["glm"] = "glm"
    scale: bool = False
    norm: Positive = 100.0
    """The largest Frobenius norm that Θ may have."""
    method: Literal["least_squares", "fixed_point", "glmtron"] = "least_squares"
    """Which [estimator](glm.md#estimators) of Θ is used."""
    option: Annotated[Integer, Field(ge=1, le=2)] | None = None
    """Whether `glmtron` returns its last iterate (1, the default) or a random one (2)."""
    schedule: Schedule | None = None
    """Which [rule](glm.md#estimators) gives the step size of `glmtron`. Default: `safe`."""
    step: Positive | None = None
    """A step size of your own for `glmtron`, in place of a `schedule`."""
    iterations: Annotated[Count, Field(le=10**7)] | None = None
    """How many steps `glmtron` takes, the paper's m. Default: 1,000."""
    rho: Annotated[NonNegative, Field(lt=1)] | None = None
    """How slowly the system forgets its start, ρ. Every `schedule` but `safe` needs it."""
    radius: Positive | None = None
    """The effective radius R that those schedules use. Default: d/(1 − ρ), for d states."""

    # A shift does not commute with the link.
    centring: ClassVar[Centring] = "none"
    unlabelled: ClassVar[tuple[str, ...]] = ("method", "norm")

    @model_validator(mode="after")
    def _check_glmtron(self) -> Self:
        keys = ("option", "schedule", "step", "iterations", "rho", "radius")
        given = [key for key in keys if getattr(self, key) is not None]
        if given and self.method != "glmtron":
            raise ValueError(f"`{given[0]}` belongs to `method: glmtron`. Set that, or remove it.")
        if self.step and self.schedule:
            raise ValueError("`step` replaces `schedule`. Give one of them.")
        if self.schedule not in (None, "safe") and self.rho is None:
            raise ValueError(f"`schedule: {self.schedule}` needs the system's `rho`. Add it.")
        if self.schedule == "fast" and not self.least_slope:
            raise ValueError("`schedule: fast` has a step of 0 for the ReLU. Use `relu` or `safe`.")
        return self

    def cost(self, samples: int, features: int, states: int) -> Cost:
        passes = self.iterations or ITERATIONS if self.method == "glmtron" else 50
        return Cost(
            4 * passes * samples * features * states,
            5 * states * features**2 * (self.method != "glmtron"),
        )

    @property
    def is_linear(self) -> bool:
        return self.link == "identity"

    def fit(self, problem: Problem) -> Solution[Parameters]:
        samples = problem.samples
        regression = Regression(samples.features, samples.targets, self.least_slope)
        if self.method == "glmtron":
            return self._glmtron(regression, problem.rng)
        if samples.outputs * samples.width**2 > MOST_CURVATURE_VALUES:
            raise FitError("there are too many signals for this method. Use `method: glmtron`.")
        if self.method == "fixed_point":
            fixed = solve_fixed_point(regression, self.norm)
            return fixed.with_value({"theta": fixed.value[0]})
        solution = solve_least_squares(regression, self.norm)
        return solution.with_value({"theta": solution.value})

    def _glmtron(self, regression: Regression, rng: np.random.Generator) -> Solution[Parameters]:
        if self.schedule in (None, "safe"):
            step = self.step or safe_step(regression)
        else:
            assert self.schedule and self.rho is not None
            radius = self.radius or regression.targets.shape[1] / (1 - self.rho)
            step = paper_step(self.schedule, radius, self.rho, self.least_slope)
        iterations = self.iterations or ITERATIONS
        last = int(rng.integers(1, iterations + 1)) if self.option == 2 else iterations
        solution = solve_glmtron(regression, self.norm, step, last)
        path = solution.value
        return solution.with_value(
            {
                "theta": path[last],
                "iterates": np.array(list(path.values())),
                "numbers": np.array(list(path), dtype=float),
            }
        )

    def predictor(self, parameters: Parameters) -> Predictor:
        transposed, slope = parameters["theta"].T.copy(), self.least_slope
        return lambda features: link(features @ transposed, slope)

    def theta(self, fitted: Fitted) -> Array:
        return in_user_units(fitted.arrays["theta"], fitted)

    def system_claims(self, fitted: Fitted, evidence: Evidence) -> Sequence[Claim | Withheld]:
        from dynsrm.families.glm.system_claims import glm_claims

        return glm_claims(ThetaEstimate(fitted, self.least_slope, evidence.train), evidence)

    def analysis(self, fitted: Fitted, evidence: Evidence) -> Record | None:
        return analyse_glm(ThetaEstimate(fitted, self.least_slope, evidence.train), evidence)

    def ball(self, parameters: Parameters) -> KernelBall:
        """The link is 1-Lipschitz, so it joins the loss and leaves a linear class."""
        return linear_ball(parameters["theta"], 0.0)
