"""A linear part plus a Gaussian kernel with a learned metric, for each state's increment."""

from functools import partial
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from dynsrm.arrays import Array, blocks
from dynsrm.data.samples import Samples
from dynsrm.families.base import Cost, ModelClass, Parameters, Predictor, Problem
from dynsrm.settings import Count
from dynsrm.solvers.forward_selection import compress
from dynsrm.solvers.gaussian import gaussian_kernel
from dynsrm.solvers.solution import Solution

# The search starts on this few samples, where a step costs little.
FIRST_SAMPLES = 200
FIRST_STEPS, FINAL_STEPS = 120, 40
CENTRES, CANDIDATES = 800, 1600
MOST_SAMPLES = 20_000
MOST_ITERATIONS = 15

kernel = partial(gaussian_kernel, gamma=1.0)


class AdaptiveKernel(ModelClass):
    """The metric is learned on `search_samples` samples, and the model is then fitted to more.

    With `midpoint` the increment is a function of the step's midpoint, as in the implicit midpoint
    rule. For a flow, that function is closer to its field, and simpler.
    """

    family: Literal["adaptive_kernel"] = "adaptive_kernel"
    midpoint: bool = False
    search_samples: Annotated[Count, Field(le=5000)] = 500

    quiet: ClassVar[tuple[str, ...]] = ("midpoint", "search_samples")

    def cost(self, samples: int, features: int, states: int) -> Cost:
        fitted = min(samples, MOST_SAMPLES) * CENTRES
        operations = FINAL_STEPS * min(samples, self.search_samples) ** 3 + 3 * fitted * CENTRES
        return Cost(
            states * (operations + 50 * samples * CENTRES), 5 * fitted + 6 * self.search_samples**2
        )

    def import_solver(self, samples: Samples) -> None:
        import dynsrm.solvers.marginal_likelihood  # noqa: F401

    def fit(self, problem: Problem) -> Solution[Parameters]:
        samples, n = problem.samples, problem.samples.outputs
        rows = problem.rng.permutation(samples.rows)[:MOST_SAMPLES]
        points = samples.lags.features(samples.data.states, samples.data.inputs, rows)
        increments = samples.data.states[rows] - points[:, :n]
        points[:, :n] += self.midpoint * increments / 2
        fits = [self._fit_state(points, column) for column in increments.T]
        parameters = {
            f"{name}{i}": v for i, fit in enumerate(fits) for name, v in fit.value.items()
        }
        if self.midpoint:
            # Prediction solves an equation, starting from the increments' best linear fit.
            design = np.column_stack([points, np.ones(len(points))])
            parameters["guess"] = np.linalg.lstsq(design, increments, rcond=1e-8)[0]
        objective, steps = sum(fit.objective for fit in fits), sum(fit.steps for fit in fits)
        return Solution(parameters, objective, "converged", steps)

    def _fit_state(self, points: Array, increments: Array) -> Solution[dict[str, Array]]:
        from dynsrm.solvers.kernel_basis import kernel_basis
        from dynsrm.solvers.marginal_likelihood import solve_covariance

        first = min(FIRST_SAMPLES, self.search_samples)
        solution = solve_covariance(points[:first], increments[:first], FIRST_STEPS)
        if first < (more := min(self.search_samples, len(points))):
            solution = solve_covariance(
                points[:more], increments[:more], FINAL_STEPS, solution.value
            )
        covariance = solution.value
        candidates = np.arange(min(CANDIDATES, len(points)))
        basis = kernel_basis(kernel, points @ covariance.metric, candidates, CENTRES)
        root = np.sqrt(covariance.linear)
        design = np.column_stack(
            [basis.values, root * points, np.full(len(points), root), increments]
        )
        size = design.shape[1] - 1
        # Ridge regression by QR: the normal equations would lose the digits that clean data have.
        triangle = compress(
            [np.vstack([design, np.sqrt(covariance.noise) * np.eye(size, size + 1)])]
        )
        weights, rank = (
            np.linalg.solve(triangle[:size, :size], triangle[:size, size]),
            len(basis.centres),
        )
        return solution.holding(
            {
                "metric": covariance.metric,
                "centres": basis.centres,
                "expansion": basis.expansion(weights[:rank]),
                "linear": root * weights[rank:],
            }
        )

    def predictor(self, parameters: Parameters) -> Predictor:
        n = sum(name.startswith("metric") for name in parameters)
        states = [
            [parameters[f"{k}{i}"] for k in ("metric", "centres", "expansion", "linear")]
            for i in range(n)
        ]

        def increment(points: Array) -> Array:
            out = np.empty((len(points), n))
            for i, (metric, centres, expansion, linear) in enumerate(states):
                out[:, i] = points @ linear[:-1] + linear[-1]
                for part in blocks(len(points), len(centres)):
                    out[part, i] += kernel(points[part] @ metric, centres) @ expansion
            return out

        if not self.midpoint:
            return lambda features: features[:, :n] + increment(features)
        return partial(_implicit_step, increment, parameters["guess"])


def _implicit_step(increment: Predictor, guess: Array, features: Array) -> Array:
    """Solve δ = increment(x + δ/2) by Broyden's method, from the linear `guess`."""
    n = guess.shape[1]
    inverse = np.linalg.pinv(np.eye(n) - guess[:n].T / 2)
    delta = (features @ guess[:-1] + guess[-1]) @ inverse.T
    inverses, active = np.tile(inverse, (len(features), 1, 1)), np.arange(len(features))
    step = miss = np.zeros_like(delta)
    for iteration in range(MOST_ITERATIONS):
        points = features[active]
        points[:, :n] += delta[active] / 2
        previous, miss = miss, delta[active] - increment(points)
        if iteration:
            image, left = (
                np.einsum("bij,bj->bi", inverses, miss - previous),
                np.einsum("bi,bij->bj", step, inverses),
            )
            scale = np.einsum("bi,bi->b", step, image)
            # Where rounding rules the last step, the old estimate is the better one.
            usable = scale > 0.1 * np.einsum("bi,bi->b", step, step)
            inverses += (step - image)[:, :, None] * (
                left / np.where(usable, scale, np.inf)[:, None]
            )[:, None]
        step = -np.einsum("bij,bj->bi", inverses, miss)
        delta[active] += step
        going = np.abs(step).max(axis=1) > 1e-7
        active, inverses, step, miss = active[going], inverses[going], step[going], miss[going]
        if not len(active):
            break
    return features[:, :n] + delta
