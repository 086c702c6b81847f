"""A Gaussian process's metric, linear part and noise, by marginal likelihood."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize

from dynsrm.compute.arrays import Array
from dynsrm.solvers.gaussian import gaussian_kernel
from dynsrm.solvers.solution import Solution

# The least noise, relative to the kernel, at which a Cholesky factor can still be trusted.
JITTER = 3e-14
FULL_METRIC_FEATURES = 12
ROUND_STEPS, TOLERANCE = 20, 0.01
# Changes of the metric are searched in this unit, which makes them as stiff as the logarithms.
UNIT = 0.3


@dataclass(frozen=True)
class Covariance:
    """exp(−‖(x − x′)·metric‖²) + linear·(xᵀx′ + 1) + noise·δ, times any scale."""

    metric: Array
    linear: float
    noise: float


def solve_covariance(
    points: Array, targets: Array, most_steps: int, start: Covariance | None = None
) -> Solution[Covariance]:
    """Maximise the likelihood of one output. With many features the metric stays diagonal.

    The likelihood is steep along directions that the metric has all but shut out. So each round
    searches for a relative change of the last round's metric.
    """
    width = points.shape[1]
    start = start or Covariance(np.eye(width) * 0.4 / np.sqrt(width), 0.1, 1e-4)
    found = _search(points, targets, min(ROUND_STEPS, most_steps), start)
    steps = found.steps
    while steps < most_steps:
        last = found
        found = _search(points, targets, min(ROUND_STEPS, most_steps - steps), last.value)
        steps += found.steps
        if found.objective > last.objective - TOLERANCE:
            break
    return replace(found, steps=steps, status="converged" if steps < most_steps else "step limit")


def _search(
    points: Array, targets: Array, most_steps: int, start: Covariance
) -> Solution[Covariance]:
    count, width = points.shape
    free = (
        np.ones((width, width), bool)
        if width <= FULL_METRIC_FEATURES
        else np.eye(width, dtype=bool)
    )
    products = points @ points.T + 1
    floor = JITTER * (1 + start.linear * width)
    logs = np.log([start.linear, max(start.noise - floor, 0.1 * floor)])

    def unpack(vector: Array) -> Covariance:
        change = np.eye(width)
        change[free] += UNIT * vector[2:]
        metric = start.metric @ change
        linear, noise = np.exp(vector[:2])
        return Covariance(metric, linear, noise + JITTER * (1 + linear * width))

    first = np.append(logs, np.zeros(free.sum()))
    # A failed line search reports its last trial, not its best.
    best = (np.inf, first)

    def objective(vector: Array) -> tuple[float, Array]:
        nonlocal best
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
        best = min(best, (float(value), vector.copy()), key=lambda pair: pair[0])
        lower = lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
        slope = lower + lower.T
        slope.flat[:: count + 1] /= 2
        slope -= np.outer(weights / scale, weights)
        trace = np.trace(slope)
        by_linear = covariance.linear * (np.vdot(slope, products) + JITTER * width * trace)
        slope *= gram
        by_metric = -4 * points.T @ (slope.sum(axis=1)[:, None] * mapped - slope @ mapped)
        by_change = UNIT * (start.metric.T @ by_metric)[free]
        gradient = np.concatenate([[by_linear, np.exp(vector[1]) * trace], by_change])
        return float(value), gradient / (2 * count)

    bounds = [(-25, 9), (-32, 6)] + [(None, None)] * int(free.sum())
    options = {"maxfun": most_steps, "maxiter": most_steps, "ftol": 2e-5, "maxls": 6, "maxcor": 30}
    found = minimize(objective, first, method="L-BFGS-B", jac=True, bounds=bounds, options=options)
    return Solution(unpack(best[1]), best[0], "converged", found.nfev)
