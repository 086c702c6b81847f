"""A state's increment as a linear part plus a Gaussian kernel, and its training on free runs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from dynsrm.compute.arrays import Array, blocks
from dynsrm.data.samples import Lags
from dynsrm.data.segments import Segments
from dynsrm.solvers.forward_selection import compress
from dynsrm.solvers.gaussian import Gaussians, gaussian_kernel
from dynsrm.solvers.multiple_shooting import ParametricMap, refine
from dynsrm.solvers.solution import Solution

# The search starts on this few samples, where a step costs little.
FIRST_SAMPLES = 200
FIRST_STEPS, FINAL_STEPS = 120, 40
CENTRES = 800
# Free runs can settle a function that single steps leave this much to the prior.
LEAST_INFORMATION = 1e-3
ROUNDING = 1e-14
REFINING_STEPS = 10

kernel = partial(gaussian_kernel, gamma=1.0)


@dataclass(frozen=True)
class Increment:
    """κ(x·metric, centres)·expansion + (x, 1)·linear. With columns, it is a function for each."""

    metric: Array
    centres: Array
    expansion: Array
    linear: Array

    @cached_property
    def _gaussians(self) -> Gaussians:
        return Gaussians(self.centres, 1.0)

    def _kernel_sums(self, mapped: Array, weights: Array) -> Array:
        parts = blocks(len(mapped), len(self.centres))
        return np.concatenate([self._gaussians(mapped[part]) @ weights for part in parts])

    def __call__(self, points: Array) -> Array:
        sums = self._kernel_sums(points @ self.metric, self.expansion)
        return points @ self.linear[:-1] + self.linear[-1] + sums

    def with_gradient(self, points: Array) -> tuple[Array, Array]:
        """Of one function: its values, and their (points, features) derivatives."""
        mapped, origin = points @ self.metric, self._gaussians.origin
        moments = np.column_stack([np.ones(len(self.centres)), self.centres - origin])
        sums = self._kernel_sums(mapped, self.expansion[:, None] * moments)
        gradient = (sums[:, 1:] - (mapped - origin) * sums[:, :1]) @ (2 * self.metric.T)
        return points @ self.linear[:-1] + self.linear[-1] + sums[:, 0], gradient + self.linear[:-1]

    def combined(self, weights: Array) -> "Increment":
        return replace(self, expansion=self.expansion @ weights, linear=self.linear @ weights)


@dataclass(frozen=True)
class Posterior:
    """A fit as `weights` on `functions`, which are independent under a prior of one `variance`.

    `triangle` is the root of the weights' precision, in units of the noise's.
    """

    functions: Increment
    weights: Array
    variance: float
    triangle: Array

    @property
    def mean(self) -> Increment:
        return self.functions.combined(self.weights)

    def directions(self, most: int) -> Array:
        """As columns, the combinations of the functions about which the data say most."""
        _, sizes, axes = np.linalg.svd(self.triangle)
        return np.asarray(
            axes[: np.clip(np.count_nonzero(sizes**2 > 1 + LEAST_INFORMATION), 1, most)].T
        )


def solve_increment(
    points: Array, increments: Array, search_samples: int, centres: int, rng: np.random.Generator
) -> Solution[Posterior]:
    """Learn the covariance on the first `search_samples`, and then fit all the samples."""
    from dynsrm.families.adaptive_kernel.marginal_likelihood import solve_covariance
    from dynsrm.solvers.kernel_basis import kernel_basis, synthetic_points

    first = min(FIRST_SAMPLES, search_samples)
    solution = solve_covariance(points[:first], increments[:first], FIRST_STEPS)
    if first < (more := min(search_samples, len(points))):
        solution = solve_covariance(points[:more], increments[:more], FINAL_STEPS, solution.value)
    covariance, count = solution.value, len(points)
    mapped = points @ covariance.metric
    candidates = synthetic_points(mapped, 2 * centres, rng)
    # What further centres could add is lost in the noise, or in rounding.
    floor = max(0.01 * covariance.noise / count, ROUNDING)
    basis = kernel_basis(kernel, mapped, candidates, centres, floor)
    root, rank = np.sqrt(covariance.linear), len(basis.centres)
    design = np.column_stack([basis.values, root * points, np.full(count, root), increments])
    size = design.shape[1] - 1
    # Ridge regression by QR: the normal equations would lose the digits that clean data have.
    triangle = compress([np.vstack([design / np.sqrt(covariance.noise), np.eye(size, size + 1)])])
    parts = np.eye(size)
    return solution.with_value(
        Posterior(
            Increment(
                covariance.metric, basis.centres, basis.expansion(parts[:rank]), root * parts[rank:]
            ),
            np.linalg.solve(triangle[:size, :size], triangle[:size, size]),
            triangle[size, size] ** 2 / count + 1e-300,
            triangle[:size, :size],
        )
    )


def refine_increments(
    fits: Sequence[Posterior], lags: Lags, segments: Sequence[Segments], most: int
) -> Solution[list[Increment]]:
    """Refine up to `most` directions of each state's fit, on each of the ever longer `segments`."""
    directions = [fit.directions(most) for fit in fits]
    edges = np.cumsum([0] + [axes.shape[1] for axes in directions])
    start = np.concatenate([fit.weights @ axes for fit, axes in zip(fits, directions, strict=True)])
    means = [fit.mean for fit in fits]
    bases = [fit.functions.combined(axes) for fit, axes in zip(fits, directions, strict=True)]

    def moved(theta: Array) -> list[Increment]:
        moves = map(Increment.combined, bases, np.split(theta - start, edges[1:-1]))
        return [
            replace(
                mean, expansion=mean.expansion + move.expansion, linear=mean.linear + move.linear
            )
            for mean, move in zip(means, moves, strict=True)
        ]

    def jacobians(theta: Array, features: Array) -> tuple[Array, Array]:
        gradients = np.stack([f.with_gradient(features)[1] for f in moved(theta)], axis=1)
        by_theta = np.zeros((len(features), len(fits), edges[-1]))
        for state, basis in enumerate(bases):
            by_theta[:, state, edges[state] : edges[state + 1]] = basis(features)
        return gradients + np.eye(*gradients.shape[1:]), by_theta

    model = ParametricMap(lags, lambda theta: partial(explicit_step, moved(theta)), jacobians)
    theta, decay = start, np.repeat([1 / fit.variance for fit in fits], np.diff(edges))
    for stage in segments:
        solution = refine(model, stage, theta, decay, REFINING_STEPS)
        theta = solution.value.theta
    return solution.with_value(moved(theta))


def explicit_step(increments: Sequence[Increment], features: Array) -> Array:
    return features[:, : len(increments)] + np.column_stack([f(features) for f in increments])
