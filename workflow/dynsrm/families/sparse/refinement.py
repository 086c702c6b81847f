"""Refining an expansion's coefficients on free runs, and dropping the terms that do not pay."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.families.sparse.expansion import Expansion
from dynsrm.solvers.forward_selection import Criterion, price
from dynsrm.solvers.multiple_shooting import Map, Segments, refine
from dynsrm.solvers.solution import Solution

PRUNING_ROUNDS = 2


def refine_on_free_runs(
    model: Expansion, segments: Sequence[Segments], criterion: Criterion
) -> Solution[Expansion]:
    """Refine on each of the ever longer `segments`, then drop terms that only noise supported."""
    for stage in segments:
        solution, curvature = refine_coefficients(model, stage)
        model = solution.value
    cost = price(criterion, segments[-1].states.size)
    for _ in range(PRUNING_ROUNDS):
        pruned = without_idle_terms(solution.value, curvature, solution.objective * cost)
        if pruned.size == solution.value.size:
            break
        trial, curvature = refine_coefficients(pruned, segments[-1])
        if not trial.objective < 1.05 * solution.objective:
            break
        solution = trial
    return solution


def refine_coefficients(model: Expansion, segments: Segments) -> tuple[Solution[Expansion], Array]:
    """The model with its nonzero coefficients refined, and the error's curvature in them."""
    states, terms = np.nonzero(model.coefficients)

    def holding(theta: Array) -> Expansion:
        coefficients = np.zeros_like(model.coefficients)
        coefficients[states, terms] = theta
        return replace(model, coefficients=coefficients)

    def slopes(theta: Array, features: Array) -> Array:
        if model.substeps:
            base = holding(theta)(features)
            return np.stack(
                [(holding(theta + n)(features) - base) * 1e7 for n in 1e-7 * np.eye(len(theta))],
                axis=2,
            )
        values = np.zeros((len(features), len(model.coefficients), len(theta)))
        values[:, states, np.arange(len(theta))] = model.values(features)[:, terms]
        return values

    if not len(terms):
        return Solution(model, np.inf, "converged", 0), np.empty((0, 0))
    solution = refine(Map(holding, slopes), segments, model.coefficients[states, terms])
    return solution.holding(holding(solution.value.theta)), solution.value.curvature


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
