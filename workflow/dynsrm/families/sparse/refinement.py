"""Refining an expansion's coefficients on free runs, and dropping the terms that do not pay."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.compute.integration import runge_kutta
from dynsrm.data.samples import Lags
from dynsrm.data.segments import Segments
from dynsrm.families.sparse.expansion import Expansion
from dynsrm.solvers.forward_selection import Criterion, price
from dynsrm.solvers.multiple_shooting import ParametricMap, refine
from dynsrm.solvers.solution import Solution

PRUNING_ROUNDS = 2


def refine_on_free_runs(
    model: Expansion, lags: Lags, segments: Sequence[Segments], criterion: Criterion
) -> Solution[Expansion]:
    """Refine on each of the ever longer `segments`, then drop terms that only noise supported."""
    for stage in segments:
        solution, curvature = refine_coefficients(model, lags, stage)
        model = solution.value
    cost = price(criterion, segments[-1].states.size)
    for _ in range(PRUNING_ROUNDS):
        pruned = without_idle_terms(solution.value, curvature, solution.objective * cost)
        if pruned.size == solution.value.size:
            break
        trial, curvature = refine_coefficients(pruned, lags, segments[-1])
        if not trial.objective < 1.05 * solution.objective:
            break
        solution = trial
    return solution


def _with_theta(model: Expansion, theta: Array) -> Expansion:
    coefficients = np.zeros_like(model.coefficients)
    coefficients[np.nonzero(model.coefficients)] = theta
    return replace(model, coefficients=coefficients)


def as_parametric(model: Expansion, lags: Lags) -> ParametricMap:
    """As a function of its nonzero coefficients."""
    states, terms = np.nonzero(model.coefficients)
    n = len(model.coefficients)

    with_theta = partial(_with_theta, model)

    def jacobians(theta: Array, features: Array) -> tuple[Array, Array]:
        if model.substeps:
            both = flow_jacobian(model, with_theta(theta), features)
            return both[..., :n], both[..., n:]
        by_theta = np.zeros((len(features), n, len(theta)))
        by_theta[:, states, np.arange(len(theta))] = model.values(features)[:, terms]
        return with_theta(theta).predictions.jacobian(features, lags.history * n), by_theta

    return ParametricMap(lags, lambda theta: with_theta(theta).predict, jacobians)


def refine_coefficients(
    model: Expansion, lags: Lags, segments: Segments
) -> tuple[Solution[Expansion], Array]:
    """The model with its nonzero coefficients refined, and the error's curvature in them."""
    if not model.size:
        return Solution(model, np.inf, "converged", 0), np.empty((0, 0))
    theta = model.coefficients[np.nonzero(model.coefficients)]
    solution = refine(as_parametric(model, lags), segments, theta)
    return solution.with_value(_with_theta(model, solution.value.theta)), solution.value.curvature


def flow_jacobian(support: Expansion, field: Expansion, features: Array) -> Array:
    """A step's derivatives in the states, and then in the coefficients that `support` uses.

    RK4 follows the field together with its variational equation, which differentiates it exactly.
    """
    (states, terms), slope = np.nonzero(support.coefficients), replace(field, substeps=0)
    n = len(field.coefficients)
    lengths = field.over_step(np.ones((len(features), 1)), features)[..., None]

    def rates(both: Array) -> Array:
        """Of (samples, n, ·): the state, and then its derivatives."""
        points = np.hstack([both[..., 0], features[:, n:]])
        values, found = support.values(points), slope.predictions.jacobian(points, n) @ both
        found[..., 0] = values @ field.coefficients.T
        found[:, states, 1 + n + np.arange(len(terms))] += values[:, terms]
        return lengths * found

    both = np.zeros((len(features), n, 1 + n + len(terms)))
    both[..., 0], both[..., 1 : 1 + n] = features[:, :n], np.eye(n)
    return runge_kutta(rates, both, 1, 1 / field.substeps)[..., 1:]


def without_idle_terms(model: Expansion, curvature: Array, threshold: float) -> Expansion:
    """Drop, one by one, the terms whose loss raises the squared error by less than `threshold`."""
    places = np.nonzero(model.coefficients)
    theta, kept = model.coefficients[places], np.ones(len(curvature), bool)
    if not len(theta) or not np.isfinite(threshold):
        return model
    covariance = np.linalg.pinv(curvature, rcond=1e-14, hermitian=True)
    while kept.sum() > 1:
        rises = np.where(kept, theta**2 / np.maximum(covariance.diagonal(), 1e-300), np.inf)
        if rises.min() >= threshold:
            break
        worst = int(rises.argmin())
        column = covariance[worst] / covariance[worst, worst]
        theta = theta - theta[worst] * column
        covariance = covariance - np.outer(column, covariance[worst])
        kept[worst] = False
    coefficients = np.zeros_like(model.coefficients)
    coefficients[places] = theta * kept
    return replace(model, coefficients=coefficients).compact()
