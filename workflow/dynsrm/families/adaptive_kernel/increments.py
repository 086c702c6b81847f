"""A state's increment as a linear part plus a Gaussian kernel, and its training on free runs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from dynsrm.compute.arrays import Array, blocks
from dynsrm.solvers.forward_selection import compress
from dynsrm.solvers.gaussian import gaussian_kernel
from dynsrm.solvers.multiple_shooting import Map, Segments, refine
from dynsrm.solvers.solution import Solution

# The search starts on this few samples, where a step costs little.
FIRST_SAMPLES = 200
FIRST_STEPS, FINAL_STEPS = 120, 40
CENTRES, CANDIDATES = 800, 1600
# Free runs can settle a function that single steps leave this much to the prior.
FAINTEST = 1e-3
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

    def __call__(self, points: Array) -> Array:
        out = points @ self.linear[:-1] + self.linear[-1]
        for part in blocks(len(points), len(self.centres)):
            out[part] += kernel(points[part] @ self.metric, self.centres) @ self.expansion
        return out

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
        return np.asarray(axes[: np.clip(np.count_nonzero(sizes**2 > 1 + FAINTEST), 1, most)].T)


def solve_increment(points: Array, increments: Array, search_samples: int) -> Solution[Posterior]:
    """Learn the covariance on the first `search_samples`, and then fit all the samples."""
    from dynsrm.families.adaptive_kernel.marginal_likelihood import solve_covariance
    from dynsrm.solvers.kernel_basis import kernel_basis

    first = min(FIRST_SAMPLES, search_samples)
    solution = solve_covariance(points[:first], increments[:first], FIRST_STEPS)
    if first < (more := min(search_samples, len(points))):
        solution = solve_covariance(points[:more], increments[:more], FINAL_STEPS, solution.value)
    covariance, count = solution.value, len(points)
    mapped, candidates = points @ covariance.metric, np.arange(min(CANDIDATES, count))
    # What further centres could add is lost in the noise, or in rounding.
    floor = max(0.01 * covariance.noise / count, ROUNDING)
    basis = kernel_basis(kernel, mapped, candidates, CENTRES, floor)
    root, rank = np.sqrt(covariance.linear), len(basis.centres)
    design = np.column_stack([basis.values, root * points, np.full(count, root), increments])
    size = design.shape[1] - 1
    # Ridge regression by QR: the normal equations would lose the digits that clean data have.
    triangle = compress([np.vstack([design / np.sqrt(covariance.noise), np.eye(size, size + 1)])])
    parts = np.eye(size)
    return solution.holding(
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
    fits: Sequence[Posterior], segments: Sequence[Segments], most: int
) -> Solution[list[Increment]]:
    """Refine up to `most` directions of each state's fit, on each of the ever longer `segments`."""
    directions = [fit.directions(most) for fit in fits]
    edges = np.cumsum([0] + [axes.shape[1] for axes in directions])
    start = np.concatenate([fit.weights @ axes for fit, axes in zip(fits, directions, strict=True)])
    means = [fit.mean for fit in fits]
    movers = [fit.functions.combined(axes) for fit, axes in zip(fits, directions, strict=True)]

    def holding(theta: Array) -> list[Increment]:
        moves = map(Increment.combined, movers, np.split(theta - start, edges[1:-1]))
        return [
            replace(
                mean, expansion=mean.expansion + move.expansion, linear=mean.linear + move.linear
            )
            for mean, move in zip(means, moves, strict=True)
        ]

    def slopes(_: Array, features: Array) -> Array:
        values = np.zeros((len(features), len(fits), edges[-1]))
        for state, mover in enumerate(movers):
            values[:, state, edges[state] : edges[state + 1]] = mover(features)
        return values

    model = Map(lambda theta: partial(explicit_step, holding(theta)), slopes)
    theta, decay = start, np.repeat([1 / fit.variance for fit in fits], np.diff(edges))
    for stage in segments:
        solution = refine(model, stage, theta, decay, REFINING_STEPS)
        theta = solution.value.theta
    return solution.holding(holding(theta))


def explicit_step(increments: Sequence[Increment], features: Array) -> Array:
    return features[:, : len(increments)] + all_increments(increments, features)


def all_increments(increments: Sequence[Increment], points: Array) -> Array:
    return np.column_stack([increment(points) for increment in increments])
