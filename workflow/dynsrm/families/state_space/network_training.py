"""Training a network on the squared error of its free runs, and tuning its filter."""

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.data.segments import Segments
from dynsrm.dynamics.filtered import Filtered
from dynsrm.families.state_space.network import Network
from dynsrm.solvers.levenberg_marquardt import Shooting, solve_shooting
from dynsrm.solvers.solution import Solution

LINEAR_DECAY = 1e-3
TOLERANCE, PATIENCE = 0.003, 10
START_DECAY = 0.3
PROCESS_NOISES = (1e-4, 1e-3, 1e-2, 1e-1, 1.0)


def train(
    network: Network,
    segments: Segments,
    decay: float,
    observer: float | None,
    most_steps: int,
) -> Solution[Network]:
    """`decay` is the prior precision of the units' weights, and `observer` that of the gain K."""
    order = len(network.m)
    free_outputs = np.ones(network.c.shape, bool)
    free_outputs[:, order:-1] = network.sensors.feedthrough
    # The units add to the states' increments, so their weights are judged by those.
    increments = np.diff(network.run(segments)[1], axis=0)
    pace = np.clip(np.nan_to_num(np.median((increments**2).mean(axis=1))), 1e-6, 1)
    held = (np.arange(network.m.shape[1]) == 0) & network.integrator
    precisions: list[Array | float] = [
        np.where(held, np.inf, LINEAR_DECAY),
        decay / pace,
        np.where(held, np.inf, decay),
        np.where(free_outputs, LINEAR_DECAY, np.inf),
        observer or np.inf,
    ]
    decays = np.concatenate(
        [
            np.broadcast_to(p, m.shape).ravel()
            for p, m in zip(precisions, network.matrices, strict=True)
        ]
    )
    fixed = np.flatnonzero(np.isinf(decays))
    buffer = np.empty((segments.states.size, len(decays) + order))

    def jacobian(theta: Array, starts: Array) -> Array:
        network.run_with(theta, starts, segments, buffer)
        buffer[:, fixed] = 0
        return buffer

    problem = Shooting(
        lambda theta, starts: network.run_with(theta, starts, segments)[0],
        jacobian,
        segments.edges * segments.states.shape[1],
        np.where(np.isinf(decays), 0, decays),
        START_DECAY,
    )
    theta = np.where(np.isinf(decays), 0, network.theta)
    if network.integrator:
        theta[0] = 1
    solution = solve_shooting(
        problem, theta, np.ascontiguousarray(network.starts), most_steps, TOLERANCE, PATIENCE
    )
    return solution.with_value(network.with_theta(solution.value.theta, solution.value.starts))


def tune_filter(network: Network, segments: Segments) -> tuple[Array, Array]:
    """The filter's prior and noise: the training states' Gaussian, and the best of a grid."""
    residuals, states = network.run(segments)
    covariance = np.atleast_2d(np.cov(states.T))
    prior = np.vstack([states.mean(axis=0), covariance + 1e-9 * np.eye(len(covariance))])
    sensors = np.mean(residuals.reshape(segments.states.shape) ** 2, axis=0) + 1e-14
    settled = segments.time >= min(10, segments.time.max())

    def error(noise: Array) -> float:
        data = (segments.states, segments.inputs, segments.lengths)
        errors = Filtered(network, prior, noise).track(*data) - segments.states
        return float(np.nan_to_num(np.mean(errors[settled] ** 2), nan=np.inf))

    noises = [np.append(share * sensors.mean(), sensors) for share in PROCESS_NOISES]
    errors = np.array([error(noise) for noise in noises])
    # Less process noise leaves a better start for a free run, so it wins unless clearly worse.
    return prior, noises[int(np.argmax(errors <= 1.2 * errors.min()))]
