"""The diagonal K that best shows x⁺ = σ(Θx) to be stable."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from dynsrm.compute.arrays import Array

REACH = 8.0
POWERS = [2 * 4**k for k in range(8)]


@dataclass(frozen=True)
class Lyapunov:
    """ΘᵀKΘ ⪯ rho·K for K = diag(`weights`), whose least entry is 1."""

    weights: Array
    rho: float

    @property
    def radius(self) -> float:
        """The effective radius R = tr K/(1 − ρ), which is infinite from ρ = 1."""
        return float(self.weights.sum()) / (1 - self.rho) if self.rho < 1 else math.inf


def contraction(theta: Array, weights: Array) -> float:
    """ρ = ‖K^½·Θ·K^−½‖₂²."""
    roots = np.sqrt(weights)
    return float(np.linalg.norm(theta * roots[:, None] / roots, 2)) ** 2


def smoothed_norm(logs: Array, theta: Array, power: int) -> tuple[float, Array]:
    """The log of the Schatten norm at K = diag(exp(2·logs)), and its gradient."""
    left, values, right = np.linalg.svd(theta * np.exp(logs[:, None] - logs))
    shares = (values / values[0]) ** power
    total = shares.sum()
    return math.log(values[0]) + math.log(total) / power, (left**2 - right.T**2) @ shares / total


def best_diagonal(theta: Array) -> Lyapunov:
    """Minimise ρ over K. The ρ returned is that of the K returned, however the search ended."""
    logs = np.zeros(len(theta))
    if theta.any() and len(theta) > 1:
        bounds, options = (
            [(-REACH, REACH)] * len(theta),
            {"ftol": 1e-12, "gtol": 1e-7, "maxiter": 200},
        )
        for power in POWERS:
            logs = minimize(
                smoothed_norm,
                logs,
                (theta, power),
                "L-BFGS-B",
                True,
                bounds=bounds,
                options=options,
            ).x
    weights = np.exp(2 * (logs - logs.min()))
    return Lyapunov(weights, contraction(theta, weights))
