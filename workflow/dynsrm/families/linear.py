"""Linear models with an intercept."""

import math
from typing import Literal

import numpy as np

from dynsrm.bounds.rademacher import KernelBall, linear_ball
from dynsrm.data.scaling import moments
from dynsrm.families.base import ModelClass, Parameters, Predictor, Problem
from dynsrm.solvers.norm_constrained import solve_norm_constrained
from dynsrm.solvers.solution import Solution
from dynsrm.solvers.spectrum import diagonalise


class Linear(ModelClass):
    """x⁺ = A·features + b, with no cap."""

    family: Literal["linear"] = "linear"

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
        return solution.holding({"matrix": matrix, "intercept": found[:, -1] - matrix @ centre})

    def predictor(self, parameters: Parameters) -> Predictor:
        matrix, intercept = parameters["matrix"].T.copy(), parameters["intercept"]
        return lambda features: features @ matrix + intercept

    def ball(self, parameters: Parameters) -> KernelBall:
        return linear_ball(np.column_stack([parameters["matrix"], parameters["intercept"]]), 1.0)
