"""Algorithm 1 of Foster et al., projected GLMtron, and its step schedules."""

import math
from typing import Literal

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.compute.ball import onto_ball
from dynsrm.families.glm.regression import Regression
from dynsrm.solvers.solution import Solution

Schedule = Literal["safe", "slow", "fast", "relu"]

KEPT_ITERATES = 30
TOLERANCE = 1e-6


def paper_step(schedule: Schedule, radius: float, rho: float, slope: float) -> float:
    """η of Theorems 2 and 3, for a system with effective `radius` R and contraction `rho`."""
    if schedule == "slow":
        return 1 / (16 * radius)
    return (slope**2 if schedule == "fast" else math.exp(-4 * rho * radius)) / (16 * radius) ** 2


def safe_step(regression: Regression) -> float:
    """1/λ_max(Σ̂): the convex surrogate's curvature is at most Σ̂."""
    return 1 / (float(np.linalg.eigvalsh(regression.covariance)[-1]) or 1.0)


def solve_glmtron(
    regression: Regression, cap: float, step: float, last: int
) -> Solution[dict[int, Array]]:
    """Θ⁽¹⁾ = 0, then Θ ← Proj(Θ − step·Ĝ(Θ)) onto ‖Θ‖_F ≤ cap, up to Θ⁽ˡᵃˢᵗ⁾.

    Returns some of the iterates by their number, the last among them.
    """
    kept = set(np.geomspace(1, last, KEPT_ITERATES).round().astype(int).tolist())
    theta, path = np.zeros(regression.correlation.shape), {}
    for number in range(1, last + 1):
        objectives, gradient = regression.surrogate(theta)
        if number in kept:
            path[number] = theta
        theta = onto_ball(theta - step * gradient, cap)
    # A tiny step barely moves anywhere, so a fixed point is judged with the safe one.
    moved = onto_ball(path[last] - safe_step(regression) * gradient, cap) - path[last]
    settled = np.linalg.norm(moved) <= TOLERANCE * np.linalg.norm(path[last])
    return Solution(path, float(objectives.sum()), "optimal" if settled else "step limit", last)
