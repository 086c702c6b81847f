"""Linear models with an intercept."""

import math
from typing import ClassVar, Literal

import numpy as np

from dynsrm.bounds.rademacher import KernelBall, linear_ball
from dynsrm.compute.arrays import Array
from dynsrm.data.samples import Lags
from dynsrm.data.scaling import moments
from dynsrm.data.segments import lengthening_segments
from dynsrm.families.base import FreeRunSteps, ModelClass, Parameters, Predictor, Problem, Runner
from dynsrm.families.sparse.expansion import Expansion
from dynsrm.families.sparse.term_library import expansion_runner, monomials
from dynsrm.solvers.multiple_shooting import Map, refine
from dynsrm.solvers.norm_constrained import solve_norm_constrained
from dynsrm.solvers.solution import Solution
from dynsrm.solvers.spectrum import diagonalise


def _affine(states: int) -> Map:
    def padded(features: Array) -> Array:
        return np.column_stack([features, np.ones(len(features))])

    return Map(
        lambda theta: lambda features: padded(features) @ theta.reshape(states, -1).T,
        lambda _, features: np.kron(np.eye(states), padded(features)[:, None]),
    )


class Linear(ModelClass):
    """x⁺ = A·features + b, with no cap."""

    family: Literal["linear"] = "linear"
    free_run_steps: FreeRunSteps = None
    """Refine the fit on free runs of this length."""

    compiled_from: ClassVar[int] = 5000

    def fit(self, problem: Problem) -> Solution[Parameters]:
        samples = problem.samples
        # Without a cap the optimum is the same in any coordinates, so take well-conditioned ones.
        centre, spread = moments(samples.features)
        spread[spread == 0] = 1
        features = np.ones((len(samples.rows), len(centre) + 1))
        np.subtract(samples.features, centre, out=features[:, :-1])
        features[:, :-1] /= spread
        spectrum = diagonalise(features, samples.weights)
        solution = solve_norm_constrained(spectrum, samples.targets, problem.loss, math.inf)
        found = (spectrum.rotation @ solution.value.coefficients).T
        matrix = found[:, :-1] / spread
        fit = solution.holding(np.column_stack([matrix, found[:, -1] - matrix @ centre]))
        if self.free_run_steps:
            for segments in lengthening_segments(samples, self.free_run_steps, fit.value.size):
                refined = refine(_affine(samples.outputs), segments, fit.value.ravel())
                fit = refined.holding(refined.value.theta.reshape(found.shape))
        return fit.holding({"matrix": fit.value[:, :-1], "intercept": fit.value[:, -1]})

    def predictor(self, parameters: Parameters) -> Predictor:
        matrix, intercept = parameters["matrix"].T.copy(), parameters["intercept"]
        return lambda features: features @ matrix + intercept

    def runner(self, parameters: Parameters, lags: Lags) -> Runner:
        atoms, terms = monomials(parameters["matrix"].shape[1], 1)
        coefficients = np.column_stack([parameters["intercept"], parameters["matrix"]])
        return expansion_runner(Expansion(atoms, terms, coefficients), lags)

    def ball(self, parameters: Parameters) -> KernelBall:
        return linear_ball(np.column_stack([parameters["matrix"], parameters["intercept"]]), 1.0)
