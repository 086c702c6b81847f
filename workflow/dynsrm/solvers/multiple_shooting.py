"""Refining a lagged model by the error of its free runs.

A one-step fit takes noisy measurements as its features, which biases it. A free run takes only
its own predictions. With one lag, each segment's first state is estimated with the parameters.
With more it is not: free lags could cancel an unstable mode, which no real start does.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dynsrm.arrays import Array
from dynsrm.solvers.segmented import Fit, Shooting, solve_shooting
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
    """`step(θ, features)` is (samples, n), and `slopes` its (samples, n, θ) Jacobian."""

    step: Callable[[Array, Array], Array]
    slopes: Callable[[Array, Array], Array]


def _run(
    model: Map, segments: Segments, theta: Array, starts: Array, sensitive: bool
) -> tuple[Array, Array]:
    count, length, n = segments.states.shape
    history, size, own = segments.history, len(theta), segments.history * n
    states = np.empty((count, length, n))
    states[:, :history] = starts[:, None] if history == 1 else segments.states[:, :history]
    slopes = np.zeros((count, length, n, (size + n) * sensitive))
    if sensitive and history == 1:
        slopes[:, 0, :, size:] = np.eye(n)
    nudges = DIFFERENCE * np.eye(own, own + segments.acting.shape[2])
    for time in range(history, length):
        lagged = states[:, time - history : time][:, ::-1].reshape(count, own)
        features = np.concatenate([lagged, segments.acting[:, time - history]], axis=1)
        states[:, time] = model.step(theta, features)
        if sensitive:
            nudged = model.step(theta, (features[:, None] + nudges).reshape(count * own, -1))
            gains = (
                nudged.reshape(count, history, n, n) - states[:, time, None, None]
            ) / DIFFERENCE
            past = slopes[:, time - history : time].reshape(count, own, -1)
            slopes[:, time] = gains[:, ::-1].reshape(count, own, n).mT @ past
            slopes[:, time, :, :size] += model.slopes(theta, features)
    return states, slopes


def refine(model: Map, segments: Segments, theta: Array) -> Solution[Fit]:
    """Minimise the squared free-run error over θ, on the segments where the start stays bounded."""
    starts = segments.states[:, 0]
    errors = np.abs(_run(model, segments, theta, starts, False)[0] - segments.states).max(
        axis=(1, 2)
    )
    bounded = errors < 10 * np.abs(segments.states).max()
    if not bounded.any():
        return Solution(Fit(theta, starts, np.eye(len(theta))), np.inf, "step limit", 0)
    segments, starts = segments[bounded], starts[bounded]
    problem = Shooting(
        lambda theta, starts: (
            _run(model, segments, theta, starts, False)[0] - segments.states
        ).ravel(),
        lambda theta, starts: _run(model, segments, theta, starts, True)[1].reshape(
            segments.states.size, -1
        ),
        np.arange(len(starts) + 1) * segments.states[0].size,
        np.full(len(theta), 1e-6),
    )
    return solve_shooting(problem, theta, starts, MOST_STEPS, SETTLED, PATIENCE)
