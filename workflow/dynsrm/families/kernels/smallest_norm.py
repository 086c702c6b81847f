"""The model of smallest norm whose training error is nearly the best of its class."""

from dataclasses import replace

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.losses import Loss
from dynsrm.solvers.norm_constrained import RELATIVE_GAP, Iterate, solve_norm_constrained
from dynsrm.solvers.solution import Solution
from dynsrm.solvers.spectrum import Spectrum

# The share of the allowed excess that pays for inexact solves.
MARGIN = 0.004
MOST_RADII = 100


def solve_smallest_norm(
    spectrum: Spectrum,
    targets: Array,
    loss: Loss,
    cap: float,
    tolerance: float,
    accuracy: float = RELATIVE_GAP,
) -> Solution[Iterate]:
    """Minimise maxⱼ ‖wⱼ‖ subject to error ≤ optimum + tolerance·(error of predicting zero).

    The optimum is a convex, falling function of the radius, and each solve's dual point gives a
    line beneath it. Where that line meets the goal is a radius that is still not too large, so
    the radii rise to the answer. The solution's gap refers to the optimum under `cap`.
    """
    zero_error = float(spectrum.weights @ loss(targets))
    excess = tolerance * zero_error
    best = solve_norm_constrained(
        spectrum, targets, loss, cap, enough=MARGIN * excess, accuracy=accuracy
    )
    if excess == 0:
        return best
    optimum = best.objective - (best.gap or 0.0)
    goal = max(optimum + excess, best.objective)
    zero = replace(best.value, coefficients=np.zeros_like(best.value.coefficients))
    if zero_error <= goal:
        return replace(best, value=zero, objective=zero_error, gap=zero_error - optimum)

    # The first line is the tangent at radius zero.
    slopes = loss.reweighting(targets, 1e-300) * targets
    intercept, slope = zero_error, np.linalg.norm(spectrum.correlate(slopes), axis=0).sum()
    steps, start, error = best.steps, None, zero_error
    for _ in range(MOST_RADII):
        radius = (intercept - goal + 2 * MARGIN * excess) / max(slope, 1e-300)
        if not 0 < radius < cap:
            break
        enough = max(MARGIN * excess, 0.01 * (error - goal))
        trial = solve_norm_constrained(spectrum, targets, loss, radius, start, enough)
        steps, start, error = steps + trial.steps, trial.value, trial.objective
        if error <= goal:
            return Solution(trial.value, error, best.status, steps, error - optimum)
        intercept, slope = start.intercept, start.slope
    return replace(best, steps=steps)
