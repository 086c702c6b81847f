"""Refining a lagged model by the error of its free runs.

A one-step fit takes noisy measurements as its features, which biases it. A free run takes only
its own predictions. With one lag, each segment's first state is estimated with the parameters.
With more it is not: free lags could cancel an unstable mode, which no real start does.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.compute.programs import Recursion, prefer_compiled
from dynsrm.data.samples import Lags, Samples
from dynsrm.data.segments import Segments, cut_segments
from dynsrm.errors import FitError
from dynsrm.solvers.levenberg_marquardt import Estimate, Shooting, solve_shooting
from dynsrm.solvers.sensitivities import carry_along_lags
from dynsrm.solvers.solution import Solution

MOST_STEPS = 15
TOLERANCE, PATIENCE = 0.01, 2
# The sensitivities of all segments are held at once: this many numbers at most.
MOST_VALUES = 20_000_000
MOST_ROWS = 20_000
MOST_PARAMETERS = 10_000


@dataclass(frozen=True)
class ParametricMap:
    """`predictor(θ)` maps the features of `lags` to (samples, n).

    `jacobians(θ, features)` gives its (samples, n, ·) derivatives in the features, of which only
    the states' are needed, and in θ.
    """

    lags: Lags
    predictor: Callable[[Array], Callable[[Array], Array]]
    jacobians: Callable[[Array, Array], tuple[Array, Array]]


def lengthening_segments(samples: Samples, steps: int, parameters: int) -> list[Segments]:
    """Short runs, which cannot stray far, then runs of about `steps`, if the data allow."""
    history, feedthrough = samples.lags.history, samples.lags.feedthrough
    steps = min(steps, samples.data.typical_length - history - feedthrough)
    if steps < 2:
        raise FitError("the trajectories are too short to train on free runs.")
    if parameters > MOST_PARAMETERS:
        raise FitError(
            f"it has {parameters:,} parameters, and free runs can refine {MOST_PARAMETERS:,}. "
            "Lower `history`, or remove `free_run_steps`."
        )
    rows = min(MOST_ROWS, MOST_VALUES // (samples.outputs * (parameters + samples.outputs)))
    short = max(steps // 5, 2 * history + 2)
    return [
        cut_segments(samples.data, feedthrough, history + length, rows, history + 1)
        for length in ([short, steps] if short < steps else [steps])
    ]


@dataclass(frozen=True)
class FreeRunError:
    """The residuals of free runs over `segments`, and their derivatives."""

    model: ParametricMap
    segments: Segments

    @cached_property
    def _rows(self) -> Array:
        return np.flatnonzero(self.segments.time >= self.model.lags.history)

    @cached_property
    def _features(self) -> tuple[Array, Array]:
        """The measured states that start each segment, and the inputs of each predicted row."""
        segments, lags = self.segments, self.model.lags
        firsts, none = segments.edges[:-1] + lags.history, segments.states[:, :0]
        return (
            lags.features(segments.states, none, firsts),
            lags.features(none, segments.inputs, self._rows),
        )

    def run(self, theta: Array, starts: Array) -> Array:
        segments, history, n = self.segments, self.model.lags.history, starts.shape[1]
        predict, (past, inputs) = self.model.predictor(theta), self._features
        states = segments.states.copy()
        if history == 1:
            states[segments.edges[:-1]] = past = starts

        def advance(lagged: Array, inputs: Array) -> tuple[Array, Array]:
            following = predict(np.hstack([lagged, inputs]))
            return np.hstack([following, lagged[:, :-n]]), following

        recursion = Recursion(advance, history * n, inputs.shape[1], n)
        states[self._rows] = recursion.run(past, inputs, segments.lengths - history)[1]
        return states

    def residuals(self, theta: Array, starts: Array) -> Array:
        return self._of_readings((self.run(theta, starts) - self.segments.states).ravel())

    def _of_readings(self, values: Array) -> Array:
        if self.segments.read is not None:
            values[~self.segments.read.ravel()] = 0
        return values

    def jacobian(self, theta: Array, starts: Array) -> Array:
        """Each residual's derivatives in θ, and then in its segment's start."""
        segments, lags, n = self.segments, self.model.lags, starts.shape[1]
        features = lags.features(self.run(theta, starts), segments.inputs, self._rows)
        sensitivities = np.zeros((len(segments.states), n, len(theta) + n))
        by_features, sensitivities[self._rows, :, :-n] = self.model.jacobians(theta, features)
        if lags.history == 1:
            sensitivities[segments.edges[:-1], :, -n:] = np.eye(n)
        oldest_first = np.arange(lags.history * n).reshape(-1, n)[::-1].ravel()
        sensitivities = sensitivities.reshape(segments.states.size, -1)
        carry_along_lags(by_features.take(oldest_first, axis=2), self._rows, sensitivities)
        return self._of_readings(sensitivities)


@prefer_compiled()
def refine(
    model: ParametricMap,
    segments: Segments,
    theta: Array,
    decay: Array | float = 1e-6,
    most_steps: int = MOST_STEPS,
) -> Solution[Estimate]:
    """Minimise the squared free-run error over θ, on the segments where the start stays bounded.

    `decay` is the precision of a Gaussian prior on θ.
    """
    starts = segments.states[segments.edges[:-1]]
    errors = np.abs(FreeRunError(model, segments).run(theta, starts) - segments.states).max(axis=1)
    bounded = np.maximum.reduceat(errors, segments.edges[:-1]) < 10 * np.abs(segments.states).max()
    if not bounded.any():
        return Solution(Estimate(theta, starts, np.eye(len(theta))), np.inf, "step limit", 0)
    error = FreeRunError(model, segments.keep(bounded))
    edges, decays = error.segments.edges * starts.shape[1], np.broadcast_to(decay, theta.shape)
    problem = Shooting(error.residuals, error.jacobian, edges, decays)
    return solve_shooting(problem, theta, starts[bounded], most_steps, TOLERANCE, PATIENCE)
