"""Training a network on the squared error of its free runs."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.data.segments import Segments
from dynsrm.families.state_space.network import Network
from dynsrm.families.state_space.probe import Probe
from dynsrm.solvers.levenberg_marquardt import Shooting, solve_shooting
from dynsrm.solvers.solution import Solution

LINEAR_DECAY = 1e-3
TOLERANCE, PATIENCE = 0.003, 10
START_DECAY = 0.3
OPENING_ROWS, START_STEPS = 100, 12


def train(
    network: Network,
    segments: Segments,
    decay: float,
    observer: float | None,
    most_steps: int,
    probe: Probe | None = None,
) -> Solution[Network]:
    """`decay` is the prior precision of the units' weights, and `observer` that of the gain K."""
    order, readings = len(network.m), segments.states.size
    free_outputs = np.ones(network.c.shape, bool)
    free_outputs[:, order:-1] = network.sensors.feedthrough
    # The units add to the states' increments, so their weights are judged by those.
    increments = np.diff(network.run(segments)[1], axis=0)
    pace = np.clip(np.nan_to_num(np.median((increments**2).mean(axis=1))), 1e-6, 1)
    held = (np.arange(network.m.shape[1]) == 0) & network.integrator
    idle = np.count_nonzero(network.w, axis=1) == 0
    precisions: list[Array | float] = [
        np.where(held, np.inf, LINEAR_DECAY),
        np.where(idle, np.inf, decay / pace),
        np.where(held | idle[:, None], np.inf, decay),
        np.where(free_outputs, LINEAR_DECAY, np.inf),
        observer or np.inf,
    ]
    decays = np.concatenate(
        [
            np.broadcast_to(p, m.shape).ravel()
            for p, m in zip(precisions, network.matrices, strict=True)
        ]
    )
    weight, starts = 0.0, network.starts
    if probe:
        weight = probe.weight(float(np.mean(network.run(segments)[0] ** 2)))
        segments, starts = segments.followed_by(probe.run), np.vstack([starts, starts.mean(axis=0)])
    free = np.flatnonzero(np.isfinite(decays))
    columns = np.append(free, len(decays) + np.arange(order))
    buffer, theta = np.empty((segments.states.size, len(columns))), np.zeros(len(decays))
    theta[0] = network.integrator

    def filled(values: Array) -> Array:
        theta[free] = values
        return theta

    def residuals(values: Array, starts: Array) -> Array:
        errors = network.run_with(filled(values), starts, segments)[0]
        errors[readings:] *= weight
        return errors

    def jacobian(values: Array, starts: Array) -> Array:
        network.run_with(filled(values), starts, segments, buffer, columns)
        buffer[readings:] *= weight
        return buffer

    edges = segments.edges * segments.states.shape[1]
    problem = Shooting(residuals, jacobian, edges, decays[free], START_DECAY)
    first = network.theta[free], np.ascontiguousarray(starts)
    solution = solve_shooting(problem, *first, most_steps, TOLERANCE, PATIENCE, network.damping)
    found = solution.value
    if probe and np.isfinite(solution.objective):
        error = np.mean(residuals(found.theta, found.starts)[:readings] ** 2)
        solution = replace(solution, objective=float(error))
    trained = network.with_theta(filled(found.theta), found.starts[: len(network.starts)])
    return solution.with_value(replace(trained, damping=found.damping))


def with_best_starts(network: Network, segments: Segments, guesses: Sequence[Array]) -> Network:
    """The best of the `guesses` for each segment, after Gauss–Newton steps on its first rows."""
    order, lengths = len(network.m), np.minimum(segments.lengths, OPENING_ROWS)
    part = Segments.of(segments.states, segments.inputs, segments.edges[:-1], lengths)
    theta, firsts = network.theta, part.edges[:-1] * part.states.shape[1]
    jacobian, columns = np.empty((part.states.size, order)), len(theta) + np.arange(order)
    best, least = guesses[0].copy(), np.full(len(lengths), np.inf)
    for starts in guesses:
        for _ in range(START_STEPS):
            residuals = network.run_with(theta, starts, part, jacobian, columns)[0]
            errors = np.add.reduceat(residuals**2, firsts)
            best[errors < least], least = starts[errors < least], np.fmin(errors, least)
            both = np.column_stack([jacobian, residuals])
            sums = np.add.reduceat(jacobian[:, :, None] * both[:, None], firsts)
            sums[~(errors < 1e6)] = 0
            # The worse the fit, the shorter the step.
            ridge = np.fmin(errors, 1e6)[:, None, None] / 4 + 1e-9 * np.abs(sums).max() + 1e-12
            steps = np.linalg.solve(sums[..., :-1] + ridge * np.eye(order), sums[..., -1:])
            starts = starts - steps[..., 0]
    return replace(network, starts=best)
