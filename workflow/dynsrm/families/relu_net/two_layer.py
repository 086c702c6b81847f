"""A two-layer ReLU network, by variable projection and Levenberg–Marquardt steps."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, lapack

from dynsrm.compute.arrays import Array, blocks
from dynsrm.compute.ball import ball_multiplier, onto_ball
from dynsrm.losses import Loss
from dynsrm.solvers.solution import Solution, Status

# Weight decay on the summed loss, for features of unit size, and the most it may be per sample.
DECAY = 0.15
DECAY_PER_SAMPLE = 2e-4
FIRST_NORM = 4.0
MOST_STEPS = 200
# The search ends once PATIENCE steps together gain less than this share of the error.
TOLERANCE = 0.04
PATIENCE = 4


@dataclass(frozen=True)
class _Network:
    """A first layer with the best output layer for it, under the current sample weights."""

    first: Array
    hidden: Array
    last: Array
    residuals: Array
    ridge: float


def solve_two_layer(
    features: Array,
    targets: Array,
    weights: Array,
    loss: Loss,
    width: int,
    cap: float,
    rng: np.random.Generator,
) -> Solution[list[Array]]:
    """Minimise the weighted mean of loss(V·[relu(W·[x, 1]), 1] − y) with ‖W‖_F, ‖V‖_F ≤ cap.

    Returns [W, V]. Reweighting turns the loss into a quadratic with the same gradient, in which V
    has a closed form; a step in W is kept only if the true objective falls. A light weight decay,
    which fades with the number of samples, balances the two layers' norms.
    """
    points = np.column_stack([features, np.ones(len(features))])
    counts = weights * len(weights)
    size = float(np.sqrt(np.mean(targets**2))) or 1.0
    spread = min(1.0, float(np.sqrt(features.var(axis=0).mean())))
    strength = spread * min(DECAY, DECAY_PER_SAMPLE * len(features))
    first = _first_layer(points, width, cap, rng)
    network = _project(points, targets, counts[:, None], first, 1e-3 * spread**2, cap)
    damping, errors = 1.0, []
    status: Status = "step limit"

    for _ in range(MOST_STEPS):
        typical = np.maximum(weights @ np.abs(network.residuals), 1e-9 * size)
        errors.append(float(weights @ loss(network.residuals)))
        if len(errors) > 3 * PATIENCE and errors[-1] >= (1 - TOLERANCE) * errors[-1 - PATIENCE]:
            status = "converged"
            break
        floor = 0.1 * float(typical.mean())
        importance = counts[:, None] * loss.reweighting(network.residuals, floor)
        # The loss's slope at the typical residual, so that the decay weighs the same on any loss.
        decay = strength * float(np.linalg.norm(loss.reweighting(typical, floor) * typical))
        network = _project(points, targets, importance, network.first, decay, cap)
        network, damping = _step(
            points, targets, counts, loss, importance, network, decay, cap, damping
        )

    error = float(weights @ loss(network.residuals))
    return Solution([network.first, network.last], error, status, len(errors))


def _first_layer(points: Array, width: int, cap: float, rng: np.random.Generator) -> Array:
    """Random directions, each with its kink through a training point."""
    spread = points[:, :-1].std(axis=0)
    directions = rng.standard_normal((width, len(spread))) / np.where(spread > 0, spread, np.inf)
    through = points[rng.integers(len(points), size=width), :-1]
    first = np.column_stack([directions, -(directions * through).sum(axis=1)])
    first /= np.maximum(np.linalg.norm(first, axis=1, keepdims=True), 1e-300)
    return onto_ball(first * FIRST_NORM / np.sqrt(width), cap)


def _project(
    points: Array, targets: Array, importance: Array, first: Array, decay: float, cap: float
) -> _Network:
    """Solve for the output layer. `importance` has one column, or one for each output."""
    hidden = np.ones((len(points), len(first) + 1))
    np.maximum(points @ first.T, 0, out=hidden[:, :-1])
    moments = _moments(hidden, importance)
    moments += (decay + 1e-13 * moments.max()) * np.eye(hidden.shape[1])
    cross_moments = ((importance * targets).T @ hidden).reshape(len(moments), -1, hidden.shape[1])
    last = np.linalg.solve(moments, cross_moments.mT).mT
    extra = 0.0
    if np.linalg.norm(last) > cap:
        eigenvalues, vectors = np.linalg.eigh(moments)
        rotated = cross_moments @ vectors
        curvatures = np.broadcast_to(eigenvalues[:, None], rotated.shape)
        extra = float(ball_multiplier(curvatures.ravel(), rotated.reshape(-1, 1), cap)[0])
        last = onto_ball(rotated / (curvatures + extra) @ vectors.mT, cap)
    last = last.reshape(targets.shape[1], -1)
    return _Network(first, hidden, last, hidden @ last.T - targets, decay + extra)


def _moments(hidden: Array, importance: Array) -> Array:
    weighted = (hidden * np.sqrt(column)[:, None] for column in importance.T)
    return np.stack([rows.T @ rows for rows in weighted])


def _gauss_newton(points: Array, importance: Array, network: _Network) -> Array:
    """The upper triangle of the Gauss–Newton matrix in W, with V eliminated.

    It is an elementwise product of two Gram matrices, so the Jacobian is never formed. It only
    shapes a step that is then checked, so single precision is enough.
    """
    width, inputs = network.first.shape
    size = width * inputs
    outputs = network.last[:, :-1].reshape(importance.shape[1], -1, width)
    matrix = np.zeros((inputs, width, inputs, width), np.float32)
    for column, moments, last in zip(
        importance.T, _moments(network.hidden, importance), outputs, strict=True
    ):
        gram = np.zeros((size, size), np.float32, order="F")
        cross = np.zeros((width + 1, size), np.float32)
        moments += (network.ridge + 1e-13 * moments.max()) * np.eye(width + 1)
        whiten = np.linalg.inv(np.linalg.cholesky(moments))
        for rows in blocks(len(points), size, cells=2**20):
            root = np.sqrt(column[rows, None])
            active = (network.hidden[rows, None, :-1] > 0).astype(np.float32)
            slopes = (active * (root * points[rows]).astype(np.float32)[:, :, None]).reshape(
                -1, size
            )
            gram = blas.ssyrk(1.0, slopes.T, beta=1.0, c=gram, lower=True, overwrite_c=True)
            cross += (whiten @ (root * network.hidden[rows]).T).astype(np.float32) @ slopes
        gram = blas.ssyrk(-1.0, cross.T, beta=1.0, c=gram, lower=True, overwrite_c=True)
        matrix += gram.T.reshape(matrix.shape) * (last.T @ last).astype(np.float32)[:, None]
    return matrix.reshape(size, size)


def _step(
    points: Array,
    targets: Array,
    counts: Array,
    loss: Loss,
    importance: Array,
    network: _Network,
    decay: float,
    cap: float,
    damping: float,
) -> tuple[_Network, float]:
    """One step that lowers the objective, and the damping for the next."""

    def objective(trial: _Network) -> float:
        squares = np.vdot(trial.first, trial.first) + np.vdot(trial.last, trial.last)
        return float(counts @ loss(trial.residuals) + decay / 2 * squares)

    back = ((importance * network.residuals) @ network.last[:, :-1]) * (network.hidden[:, :-1] > 0)
    position = network.first.T.ravel()
    gradient = (points.T @ back).ravel() + decay * position
    matrix = _gauss_newton(points, importance, network)
    # Each feature is damped by its own curvature, so that their units do not matter.
    curvatures = matrix.diagonal().reshape(points.shape[1], -1).mean(axis=1)
    unit = np.repeat(0.01 * np.abs(curvatures) + decay, len(network.first))
    sides = np.column_stack([gradient, position]).astype(np.float32)
    current = objective(network)
    for _ in range(8):
        damped = matrix.copy()
        damped.flat[:: len(damped) + 1] += decay + damping * unit
        _, solved, failed = lapack.sposv(damped.T, sides, lower=True, overwrite_a=True)
        if not failed:
            descent, inward = -solved.T.astype(float)
            # The multiplier that keeps the step within the cap, to first order.
            overshoot = (position @ position - cap**2) / 2 + position @ descent
            step = descent + inward * max(overshoot, 0) / max(-position @ inward, 1e-300)
            first = onto_ball((position + step).reshape(points.shape[1], -1).T, cap)
            trial = _project(points, targets, importance, first, decay, cap)
            if objective(trial) < current:
                return trial, max(damping / 3, 1e-5)
        damping = min(damping * 4, 1e8)
    return network, damping
