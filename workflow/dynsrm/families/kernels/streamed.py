"""A kernel class on more samples than its basis could hold, in passes over blocks of them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.compute.ball import ball_multiplier, onto_ball
from dynsrm.compute.devices import Device
from dynsrm.losses import Loss
from dynsrm.solvers.solution import Solution, Status
from dynsrm.solvers.spectrum import CELLS, principal_axes, weighted_moments

MOST_PASSES = 40
TOLERANCE = 0.006
# After each pass, this many samples for each centre join the curvature.
ADDED = 10


@dataclass(frozen=True)
class Stream:
    """Predictions are kernel(points)·`expansion`·w, and w has the RKHS norm.

    The `kernel` is centred already, and takes points that are on the device.
    """

    kernel: Callable[[Array], Array]
    points: Array
    targets: Array
    weights: Array
    expansion: Array


def solve_streamed(
    stream: Stream,
    loss: Loss,
    radius: float,
    start: Array,
    curvature: Array,
    floor: float,
    device: Device,
) -> Solution[Array]:
    """Minimise the weighted mean loss subject to ‖wⱼ‖ ≤ radius, from a subsample's solution.

    Each pass gives the exact gradient. The step minimises a quadratic model over the ball, whose
    `curvature`, on the device, comes from the subsample. That misses the data's rare corners, where
    steps would overshoot, so the samples whose residuals moved the most join it after each pass.
    Residuals below `floor` count as smooth.
    """
    points, targets, weights, axes = map(
        device.put, (stream.points, stream.targets, stream.weights, stream.expansion)
    )
    centres, joined = len(stream.expansion), np.zeros(len(points), bool)

    def evaluate(coefficients: Array) -> tuple[float, Array, Array]:
        expansion, residuals = device.put(stream.expansion @ coefficients), 0 * targets
        gradient = 0 * expansion
        for rows in device.blocks(len(points), centres, 2**18):
            block = stream.kernel(points[rows])
            residuals[rows] = errors = block @ expansion - targets[rows]
            gradient += block.T @ (weights[rows, None] * loss.reweighting(errors, floor) * errors)
        residuals = device.get(residuals)
        return float(stream.weights @ loss(residuals)), device.get(axes.T @ gradient), residuals

    def missed_curvature(moves: Array, residuals: Array) -> Any:
        sizes = np.where(joined, -1, np.einsum("ij,ij->i", moves, moves))
        most = min(ADDED * centres, len(sizes))
        rows = np.argpartition(sizes, -most)[-most:]
        shares = stream.weights[rows] * loss.reweighting(residuals[rows], floor).mean(axis=1)
        shares[joined[rows]], joined[rows] = 0, True
        return sum(
            weighted_moments(stream.kernel(points[rows[part]]) @ axes, shares[part], device)
            for part in device.blocks(most, centres, CELLS)
        )

    coefficients, (objective, gradient, residuals), length = start, evaluate(start), 1.0
    moves = residuals
    status: Status = "step limit"
    for passes in range(1, MOST_PASSES):  # noqa: B007
        curvature = curvature + missed_curvature(moves, residuals)
        eigenvalues, rotation = principal_axes(curvature, device)
        linear_terms = rotation.T @ (-length * gradient) + eigenvalues[:, None] * (
            rotation.T @ coefficients
        )
        ridge = ball_multiplier(eigenvalues, linear_terms, radius)
        trial = onto_ball(
            rotation @ (linear_terms / (eigenvalues[:, None] + ridge)), radius, axis=0
        )
        expected = -float(np.vdot(gradient, trial - coefficients))
        if expected <= TOLERANCE * length * objective:
            status = "converged"
            break
        trial_objective, trial_gradient, trial_residuals = evaluate(trial)
        moves = trial_residuals - residuals
        if trial_objective < objective:
            coefficients, objective = trial, trial_objective
            gradient, residuals, length = trial_gradient, trial_residuals, min(1.5 * length, 1)
        else:
            length /= 4
    return Solution(coefficients, objective, status, passes)
