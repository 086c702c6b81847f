"""Refining a lagged model by the error of its free runs.

A one-step fit takes noisy measurements as its features, which biases it. A free run takes only
its own predictions. With one lag, each segment's first state is estimated with the parameters.
With more it is not: free lags could cancel an unstable mode, which no real start does.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.solvers.levenberg_marquardt import Fit, Shooting, solve_shooting
from dynsrm.solvers.solution import Solution

DIFFERENCE = 1e-7
MOST_STEPS = 15
SETTLED = 0.01
PATIENCE = 2


@dataclass(frozen=True)
class Segments:
    """Stretches of equal length: (segments, history + steps, n) `states`, and for each predicted
    row its features that come from the inputs, (segments, steps, ·)."""

    states: Array
    acting: Array

    @property
    def history(self) -> int:
        return self.states.shape[1] - self.acting.shape[1]

    def __getitem__(self, chosen: Array) -> "Segments":
        return Segments(self.states[chosen], self.acting[chosen])


@dataclass(frozen=True)
class Map:
    """`step(θ)` maps features to (samples, n), and `slopes(θ, features)` is its Jacobian in θ."""

    step: Callable[[Array], Callable[[Array], Array]]
    slopes: Callable[[Array, Array], Array]


def _run(model: Map, segments: Segments, theta: Array, starts: Array) -> tuple[Array, Array]:
    """The states, and the (segments, steps, ·) features from which they were predicted."""
    (count, length, n), history = segments.states.shape, segments.history
    step, states = model.step(theta), np.empty((count, length, n))
    states[:, :history] = starts[:, None] if history == 1 else segments.states[:, :history]
    features = np.concatenate(
        [np.empty((count, length - history, history * n)), segments.acting], 2
    )
    for time in range(length - history):
        features[:, time, : history * n] = states[:, time : time + history][:, ::-1].reshape(
            count, -1
        )
        states[:, time + history] = step(features[:, time])
    return states, features


def _sensitivities(model: Map, segments: Segments, theta: Array, starts: Array) -> Array:
    """Each predicted state's derivatives in θ, and then in its segment's start."""
    (count, length, n), history = segments.states.shape, segments.history
    states, features = _run(model, segments, theta, starts)
    points, following = features.reshape(-1, features.shape[2]), states[:, history:].reshape(-1, n)
    step = model.step(theta)
    nudges = DIFFERENCE * np.eye(history * n, points.shape[1]).reshape(history, n, -1)[::-1]
    gains = (
        np.stack(
            [step(points + nudge) - following for nudge in np.concatenate(nudges)], axis=2
        ).reshape(count, -1, n, history * n)
        / DIFFERENCE
    )
    slopes = np.zeros((count, length, n, len(theta) + n))
    slopes[:, history:, :, :-n] = model.slopes(theta, points).reshape(count, -1, n, len(theta))
    if history == 1:
        slopes[:, 0, :, -n:] = np.eye(n)
    for time in range(length - history):
        past = slopes[:, time : time + history].reshape(count, history * n, -1)
        slopes[:, time + history] += gains[:, time] @ past
    return slopes.reshape(segments.states.size, -1)


def refine(
    model: Map,
    segments: Segments,
    theta: Array,
    decay: Array | float = 1e-6,
    most_steps: int = MOST_STEPS,
) -> Solution[Fit]:
    """Minimise the squared free-run error over θ, on the segments where the start stays bounded.

    `decay` is the precision of a Gaussian prior on θ.
    """
    starts = segments.states[:, 0]
    errors = np.abs(_run(model, segments, theta, starts)[0] - segments.states).max(axis=(1, 2))
    bounded = errors < 10 * np.abs(segments.states).max()
    if not bounded.any():
        return Solution(Fit(theta, starts, np.eye(len(theta))), np.inf, "step limit", 0)
    segments, starts = segments[bounded], starts[bounded]
    problem = Shooting(
        lambda theta, starts: (_run(model, segments, theta, starts)[0] - segments.states).ravel(),
        partial(_sensitivities, model, segments),
        np.arange(len(starts) + 1) * segments.states[0].size,
        np.broadcast_to(decay, theta.shape),
    )
    return solve_shooting(problem, theta, starts, most_steps, SETTLED, PATIENCE)
