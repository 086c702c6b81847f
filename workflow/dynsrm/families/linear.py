"""Linear models with an intercept."""

import math
from typing import Literal

import numpy as np

from dynsrm.bounds.rademacher import KernelBall, linear_ball
from dynsrm.compute.arrays import Array
from dynsrm.data.samples import Lags
from dynsrm.data.scaling import moments
from dynsrm.families.base import Fitted, FreeRunSteps, ModelClass, Parameters, Predictor, Problem
from dynsrm.families.situation import Proposals, Situation
from dynsrm.families.symbolic.expressions import combination
from dynsrm.families.symbolic.formulas import Formula, at_lag, feature_names
from dynsrm.solvers.multiple_shooting import ParametricMap, refine
from dynsrm.solvers.norm_constrained import RELATIVE_GAP, solve_norm_constrained
from dynsrm.solvers.solution import Solution
from dynsrm.solvers.spectrum import diagonalise

# The relative gap at which a draft, or the start of a refinement, is good enough.
DRAFT_GAP = 0.003


def _affine(lags: Lags, states: int) -> ParametricMap:
    def predictor(theta: Array) -> Predictor:
        matrix = theta.reshape(states, -1)
        return lambda features: features @ matrix[:, :-1].T + matrix[:, -1]

    def jacobians(theta: Array, features: Array) -> tuple[Array, Array]:
        matrix, padded = theta.reshape(states, -1), np.c_[features, np.ones(len(features))]
        by_theta = np.kron(np.eye(states), padded[:, None])
        return np.broadcast_to(matrix, (len(features), *matrix.shape)), by_theta

    return ParametricMap(lags, predictor, jacobians)


class Linear(ModelClass):
    """x⁺ = A·features + b, with no cap."""

    family: Literal["linear"] = "linear"
    free_run_steps: FreeRunSteps = None
    """Refine the fit on free runs of this length."""

    @classmethod
    def defaults(cls, situation: Situation) -> Proposals:
        wanted = situation.by_effort([1, 2, 8], [1, 2, 4, 12], [1, 2, 4, 8, 16, 32])
        for history in situation.histories(wanted, 200):
            yield {"history": history}
        if situation.trains_on_free_runs:
            for history in situation.histories(situation.by_effort([], [2], [2, 4]), 30):
                yield {"history": history, "free_run_steps": situation.steps}

    @property
    def is_linear(self) -> bool:
        return True

    def fit(self, problem: Problem) -> Solution[Parameters]:
        samples = problem.thinned_samples()
        # Without a cap the optimum is the same in any coordinates, so take well-conditioned ones.
        centre, spread = moments(samples.features)
        spread[spread == 0] = 1
        features = np.ones((len(samples.rows), len(centre) + 1))
        np.subtract(samples.features, centre, out=features[:, :-1])
        features[:, :-1] /= spread
        spectrum = diagonalise(features, samples.weights)
        accuracy = DRAFT_GAP if problem.draft or self.free_run_steps else RELATIVE_GAP
        solution = solve_norm_constrained(
            spectrum, samples.targets, problem.loss, math.inf, accuracy=accuracy
        )
        found = (spectrum.rotation @ solution.value.coefficients).T
        matrix = found[:, :-1] / spread
        fit = solution.with_value(np.column_stack([matrix, found[:, -1] - matrix @ centre]))
        if self.free_run_steps:
            for segments in problem.segments(self.free_run_steps, fit.value.size):
                refined = refine(
                    _affine(samples.lags, samples.outputs), segments, fit.value.ravel()
                )
                fit = refined.with_value(refined.value.theta.reshape(found.shape))
        return fit.with_value({"matrix": fit.value[:, :-1], "intercept": fit.value[:, -1]})

    def predictor(self, parameters: Parameters) -> Predictor:
        matrix, intercept = parameters["matrix"].T.copy(), parameters["intercept"]
        return lambda features: features @ matrix + intercept

    def formulas(self, fitted: Fitted) -> list[Formula]:
        states, scaling, lags = fitted.signals.states, fitted.scaling, fitted.map_lags
        n, names = len(states), feature_names(states, fitted.dead_times, lags)
        centre, spread = (lags.spread_out(values, n) for values in (scaling.centre, scaling.spread))
        matrix = fitted.arrays["matrix"] * scaling.spread[:n, None] / spread
        offsets = scaling[:n].restore(fitted.arrays["intercept"]) - matrix @ centre
        return [
            Formula(at_lag(name, 0), combination([offset, *row], [1.0, *names]))
            for name, offset, row in zip(states, offsets, matrix, strict=True)
        ]

    def ball(self, parameters: Parameters) -> KernelBall:
        return linear_ball(np.column_stack([parameters["matrix"], parameters["intercept"]]), 1.0)
