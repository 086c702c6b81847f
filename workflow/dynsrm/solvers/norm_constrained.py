"""Any convex loss over a ball of linear coefficients, by ADMM with a duality gap."""

import math
from dataclasses import dataclass

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.compute.ball import ball_multiplier, onto_ball
from dynsrm.losses import Loss
from dynsrm.solvers.solution import Solution
from dynsrm.solvers.spectrum import Spectrum

RELATIVE_GAP = 5e-5
# For classes that interpolate: a gap counts as closed below the loss of this share of the targets.
GAP_FLOOR = 5e-7
RELAXATION = 1.6
STIFFNESS = 0.3
CHECK_EVERY = 5
ADAPT_UNTIL = 200
MOST_STEPS = 5000


@dataclass(frozen=True)
class Iterate:
    """Coefficients in the spectrum's coordinates, and what a warm start needs.

    At every radius r, the optimum is at least `intercept` − `slope`·r.
    """

    coefficients: Array
    residuals: Array
    multipliers: Array
    intercept: float
    slope: float


def solve_norm_constrained(
    spectrum: Spectrum,
    targets: Array,
    loss: Loss,
    radius: float,
    start: Iterate | None = None,
    enough: float = 0.0,
    accuracy: float = RELATIVE_GAP,
) -> Solution[Iterate]:
    """Minimise the weighted mean of loss(basis·w − y) subject to ‖wⱼ‖ ≤ radius for each output j.

    `targets` is (samples, outputs), and `radius` may be infinite. It ends at a gap of `enough`,
    or of `accuracy` times the objective.
    The residual is split off, so the loss enters through its proximal map alone.
    """
    weights = spectrum.weights
    zero_error = float(weights @ loss(targets))
    coefficients = np.zeros((len(spectrum.eigenvalues), targets.shape[1]))
    if zero_error == 0 or coefficients.size == 0:
        nothing = Iterate(coefficients, -targets, np.zeros_like(targets), zero_error, 0.0)
        return Solution(nothing, zero_error, "optimal", 0, 0.0)

    ridge = np.zeros(targets.shape[1])

    def fit(aim: Array) -> tuple[Array, Array]:
        linear_terms = spectrum.correlate(aim)
        ridge[:] = ball_multiplier(spectrum.eigenvalues, linear_terms, radius, ridge)
        found = onto_ball(linear_terms / (spectrum.eigenvalues[:, None] + ridge), radius, axis=0)
        return found, spectrum.combine(found) - targets

    def lower_line(slopes: Array) -> tuple[float, float]:
        factor, conjugates = loss.conjugate(slopes)
        intercept = -float(factor * np.vdot(slopes, weighted_targets) + weights @ conjugates)
        return intercept, factor * float(np.linalg.norm(spectrum.correlate(slopes), axis=0).sum())

    weighted_targets = weights[:, None] * targets
    enough = max(enough, float(weights @ loss(GAP_FLOOR * targets)))
    floor = 1e-10 * float(np.abs(targets).max())
    split = start.residuals if start else fit(targets)[1]
    multipliers = start.multipliers if start else np.zeros_like(targets)
    penalty = _penalty(loss, split, weights, floor)
    best, objective, bound, line = coefficients, zero_error, 0.0, (0.0, 0.0)

    for step in range(1, MOST_STEPS + 1):
        shifted = split - multipliers / penalty
        coefficients, residuals = fit(targets + shifted)
        point = RELAXATION * residuals + (2 - RELAXATION) * split - shifted
        split = loss.prox(point, 1 / penalty)
        multipliers = penalty * (point - split)
        if step % CHECK_EVERY:
            continue

        error = float(weights @ loss(residuals))
        if error < objective:
            best, objective = coefficients, error
        # The first dual point is stationary in w, which suits a loose cap; the second is feasible.
        for slopes in (penalty * (residuals - shifted), multipliers)[: 1 + math.isfinite(radius)]:
            intercept, slope = lower_line(slopes)
            candidate = intercept - slope * radius if math.isfinite(radius) else intercept
            if candidate > bound:
                bound, line = candidate, (intercept, slope)
        solved = objective - bound <= max(accuracy * objective, enough)
        if solved:
            break
        if step <= ADAPT_UNTIL:
            penalty = _penalty(loss, residuals, weights, floor)

    iterate = Iterate(best, split, multipliers, *line)
    gap = max(objective - bound, 0.0)
    return Solution(iterate, objective, "optimal" if solved else "step limit", step, gap)


def _penalty(loss: Loss, residuals: Array, weights: Array, floor: float) -> float:
    """ADMM's penalty, in proportion to the loss's curvature at the typical residual."""
    typical = np.maximum(weights @ np.abs(residuals), floor)
    return STIFFNESS * float(loss.reweighting(typical, floor).min())
