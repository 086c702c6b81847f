"""Levenberg–Marquardt for free runs over segments, each with a first state of its own."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.solvers.solution import Solution, Status

PROBE = 0.1


@dataclass(frozen=True)
class Shooting:
    """Minimise ‖residuals(θ, starts)‖² + Σ decay·θ², where each row of `starts` has a segment.

    Segment b owns the residuals from `edges[b]` to `edges[b + 1]`. `jacobian` has a column for
    each entry of θ, and then for each entry of the segment's own start.
    """

    residuals: Callable[[Array, Array], Array]
    jacobian: Callable[[Array, Array], Array]
    edges: Array
    # Relative to the mean squared residual, as a Gaussian prior's precision is.
    decay: Array
    start_decay: float = 0.0


@dataclass(frozen=True)
class Estimate:
    """`curvature` is the Gauss–Newton matrix of θ, with the starts eliminated."""

    theta: Array
    starts: Array
    curvature: Array
    # With which a later call can go on.
    damping: float = 0.0


class _Linearisation:
    """The normal equations. The starts touch one segment each, so they are eliminated."""

    def __init__(self, jacobian: Array, edges: Array, size: int) -> None:
        self.jacobian, self.edges, self.size = jacobian, edges, size
        self.by_start = np.ascontiguousarray(jacobian[:, size:].T)
        if edges[-1] > 4 * size * (len(edges) - 1):
            # A long segment's whole product costs less than a second pass over its rows.
            grams = np.stack([jacobian[a:b].T @ jacobian[a:b] for a, b in pairwise(edges)])
            self.shared, own = grams[:, :size, :size].sum(axis=0), grams[:, size:]
        else:
            self.shared = (jacobian.T @ jacobian)[:size, :size]
            own = np.stack([jacobian[a:b, size:].T @ jacobian[a:b] for a, b in pairwise(edges)])
        self.cross, self.local = own[..., :size], own[..., size:]

    def gradient(self, residuals: Array) -> tuple[Array, Array]:
        own = np.add.reduceat(self.by_start * residuals, self.edges[:-1], axis=1).T
        return (residuals @ self.jacobian)[: self.size], own

    def times(self, step: Array, moves: Array) -> tuple[Array, Array]:
        """The `gradient` of the change that a step makes to the linearised residuals."""
        shared = self.shared @ step + moves.ravel() @ self.cross.reshape(moves.size, self.size)
        return shared, self.cross @ step + (self.local @ moves[..., None])[..., 0]

    def reduced(self, diagonal: Array, local_diagonal: float) -> tuple[Array, Array, Array]:
        largest = np.abs(self.local).max(axis=(1, 2), keepdims=True)
        inverse = np.linalg.inv(
            self.local + (local_diagonal + 1e-13 * largest + 1e-100) * np.eye(self.local.shape[1])
        )
        weighted = inverse @ self.cross
        flat = (-1, self.size)
        return (
            self.shared + np.diag(diagonal) - self.cross.reshape(flat).T @ weighted.reshape(flat),
            inverse,
            weighted,
        )

    def solver(
        self, diagonal: Array, local_diagonal: float
    ) -> Callable[[Array, Array], tuple[Array, Array]]:
        from scipy.linalg import cho_factor, cho_solve

        matrix, inverse, weighted = self.reduced(diagonal, local_diagonal)
        factor = cho_factor(matrix.T, lower=True, overwrite_a=True, check_finite=False)

        def solve(gradient: Array, own: Array) -> tuple[Array, Array]:
            right = own.ravel() @ weighted.reshape(own.size, self.size) - gradient
            step = cho_solve(factor, right, check_finite=False)
            return step, -(inverse @ own[..., None])[..., 0] - weighted @ step

        return solve


def solve_shooting(
    problem: Shooting,
    theta: Array,
    starts: Array,
    most_steps: int,
    tolerance: float,
    patience: int,
    damping: float = 0.0,
) -> Solution[Estimate]:
    """Steps with geodesic acceleration, until `patience` of them gain under the share `tolerance`.

    The objective is the mean squared residual. It is infinite if the first guess diverges.
    """
    residuals, costs = problem.residuals(theta, starts), []
    local = None
    status: Status = "converged"
    for _ in range(most_steps):
        variance = _mean_square(residuals)
        if not 0 < variance < np.inf:
            break
        # What the steps descend: the negative log posterior, with the noise's variance estimated.
        prior = problem.decay @ theta**2 + problem.start_decay * np.vdot(starts, starts)
        costs.append(np.log(variance) + prior / len(residuals))
        if len(costs) > patience and costs[-1] > costs[-1 - patience] - tolerance:
            break
        local = None  # Its Jacobian is the largest array here, so it goes before the next is made.
        local = _Linearisation(problem.jacobian(theta, starts), problem.edges, len(theta))
        if not np.isfinite(local.shared).all():
            local, status = None, "step limit"
            break
        damping = damping or 1e-3 * float(local.shared.diagonal().mean()) + 1e-6 * variance
        found, damping = _step(problem, local, theta, starts, residuals, damping)
        if found is None:
            break
        theta, starts, residuals = found
    else:
        status = "step limit"
    curvature = local.reduced(0 * theta, 0)[0] if local else np.eye(len(theta))
    return Solution(
        Estimate(theta, starts, curvature, damping), _mean_square(residuals), status, len(costs)
    )


def _mean_square(residuals: Array) -> float:
    value = float(residuals @ residuals) / len(residuals)
    return value if value < np.inf else np.inf


def _step(
    problem: Shooting,
    local: _Linearisation,
    theta: Array,
    starts: Array,
    residuals: Array,
    damping: float,
) -> tuple[tuple[Array, Array, Array] | None, float]:
    """A point that lowers the objective, if any damping finds one, and the next damping."""
    variance = _mean_square(residuals)
    decay, start_decay = variance * problem.decay, variance * problem.start_decay

    def objective(theta: Array, starts: Array, residuals: Array) -> float:
        return float(
            residuals @ residuals + decay @ theta**2 + start_decay * np.vdot(starts, starts)
        )

    current = objective(theta, starts, residuals)
    gradient, own = local.gradient(residuals)
    for _ in range(14):
        try:
            # A start acts on one segment only, so it takes that share of the damping.
            solve = local.solver(decay + damping, start_decay + damping / local.edges[-1])
            step, moves = solve(gradient + decay * theta, own + start_decay * starts)
            probed = problem.residuals(theta + PROBE * step, starts + PROBE * moves)
            slopes = zip(
                local.gradient((probed - residuals) / PROBE), local.times(step, moves), strict=True
            )
            turn, turns = solve(*(2 / PROBE * (found - linear) for found, linear in slopes))
        except np.linalg.LinAlgError:
            damping *= 10
            continue
        if np.linalg.norm(turn) <= 1.5 * np.linalg.norm(step):
            trial = (theta + step + turn / 2, starts + moves + turns / 2)
            found = (*trial, problem.residuals(*trial))
            if objective(*found) < current:
                return found, damping / 3
        damping *= 4
    return None, damping
