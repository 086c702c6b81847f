"""A Gaussian process's metric, linear part and noise, by marginal likelihood."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize

from dynsrm.arrays import Array
from dynsrm.solvers.gaussian import gaussian_kernel
from dynsrm.solvers.solution import Solution

# The least noise, relative to the kernel, at which a Cholesky factor can still be trusted.
JITTER = 3e-13
FULL_METRIC_FEATURES = 12


@dataclass(frozen=True)
class Covariance:
    """exp(−‖(x − x′)·metric‖²) + linear·(xᵀx′ + 1) + noise·δ, times any scale."""

    metric: Array
    linear: float
    noise: float


def solve_covariance(
    points: Array, targets: Array, most_steps: int, start: Covariance | None = None
) -> Solution[Covariance]:
    """Maximise the likelihood of one output. With many features the metric stays diagonal."""
    count, width = points.shape
    start = start or Covariance(np.eye(width) * 0.4 / np.sqrt(width), 0.1, 1e-4)
    free = (
        np.ones((width, width), bool)
        if width <= FULL_METRIC_FEATURES
        else np.eye(width, dtype=bool)
    )
    products = points @ points.T + 1
    # The metric's entries are searched in this unit, which makes them as stiff as the logarithms.
    unit = 0.05

    def unpack(vector: Array) -> Covariance:
        metric = np.zeros((width, width))
        metric[free] = unit * vector[2:]
        linear, noise = np.exp(vector[:2])
        return Covariance(metric, linear, noise + JITTER * (1 + linear * width))

    def objective(vector: Array) -> tuple[float, Array]:
        covariance = unpack(vector)
        mapped = points @ covariance.metric
        gram = gaussian_kernel(mapped, mapped, 1.0)
        matrix = gram + covariance.linear * products
        matrix.flat[:: count + 1] += covariance.noise
        factor, failed = lapack.dpotrf(matrix.T, lower=True, overwrite_a=True)
        if failed:
            return 1e3, np.zeros_like(vector)
        weights = lapack.dpotrs(factor, targets, lower=True)[0]
        scale = max(float(targets @ weights), 1e-300) / count
        value = np.log(scale) / 2 + np.log(factor.diagonal()).mean()
        lower = lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
        slope = lower + lower.T
        slope.flat[:: count + 1] /= 2
        slope -= np.outer(weights / scale, weights)
        trace = np.trace(slope)
        by_linear = covariance.linear * (np.vdot(slope, products) + JITTER * width * trace)
        slope *= gram
        by_metric = -4 * points.T @ (slope.sum(axis=1)[:, None] * mapped - slope @ mapped)
        gradient = np.concatenate([[by_linear, np.exp(vector[1]) * trace], unit * by_metric[free]])
        return float(value), gradient / (2 * count)

    logs = np.log([start.linear, start.noise])
    bounds = [(-25, 9), (-32, 6)] + [(-200, 200)] * int(free.sum())
    options = {"maxfun": most_steps, "maxiter": most_steps, "ftol": 2e-5, "maxls": 6, "maxcor": 30}
    found = minimize(
        objective,
        np.append(logs, start.metric[free] / unit),
        (),
        "L-BFGS-B",
        True,
        bounds=bounds,
        options=options,
    )
    return Solution(
        unpack(found.x), found.fun, "step limit" if found.status == 1 else "converged", found.nfev
    )
