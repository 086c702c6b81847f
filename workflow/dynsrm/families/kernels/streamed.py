"""A kernel class on more samples than its basis could hold, in passes over blocks of them."""

from dataclasses import dataclass

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.compute.ball import ball_multiplier, onto_ball
from dynsrm.compute.devices import Device
from dynsrm.losses import Loss
from dynsrm.solvers.kernel_basis import Kernel
from dynsrm.solvers.solution import Solution, Status

MOST_PASSES = 40
TOLERANCE = 0.006


@dataclass(frozen=True)
class Stream:
    """Predictions are κ(points, centres)·`expansion`·w, and w has the RKHS norm."""

    kernel: Kernel
    points: Array
    targets: Array
    weights: Array
    centres: Array
    expansion: Array


def solve_streamed(
    stream: Stream,
    loss: Loss,
    radius: float,
    start: Array,
    curvature: tuple[Array, Array],
    floor: float,
    device: Device,
) -> Solution[Array]:
    """Minimise the weighted mean loss subject to ‖wⱼ‖ ≤ radius, from a subsample's solution.

    Each pass gives the exact gradient. The step minimises a quadratic model over the ball, whose
    `curvature`, as eigenvalues and eigenvectors, comes from the subsample. Residuals below `floor`
    count as smooth.
    """
    points, targets, weights, centres = map(
        device.put, (stream.points, stream.targets, stream.weights, stream.centres)
    )

    def evaluate(coefficients: Array) -> tuple[float, Array]:
        expansion, residuals = device.put(stream.expansion @ coefficients), 0 * targets
        gradient = 0 * expansion
        for rows in device.blocks(len(points), len(centres)):
            block = stream.kernel(points[rows], centres)
            residuals[rows] = errors = block @ expansion - targets[rows]
            gradient += block.T @ (weights[rows, None] * loss.reweighting(errors, floor) * errors)
        return float(stream.weights @ loss(device.get(residuals))), stream.expansion.T @ device.get(
            gradient
        )

    eigenvalues, rotation = curvature
    coefficients, (objective, gradient), length = start, evaluate(start), 1.0
    status: Status = "step limit"
    for passes in range(1, MOST_PASSES):  # noqa: B007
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
        trial_objective, trial_gradient = evaluate(trial)
        if trial_objective < objective:
            coefficients, objective, gradient = trial, trial_objective, trial_gradient
            length = min(1.5 * length, 1)
        else:
            length /= 4
    return Solution(coefficients, objective, status, passes)
