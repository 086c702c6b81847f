"""A computable confidence set for each row θ of Θ in x⁺ = σ(Θx) + noise.

The self-normalised inequality of Abbasi-Yadkori, Pál and Szepesvári bounds the noise's effect
on the row. The link is monotone, so that bounds the row's distance from any estimate.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import gammaincinv

from dynsrm.bounds.lyapunov import contraction
from dynsrm.compute.arrays import Array, blocks
from dynsrm.families.glm.links import link

# λ is the power of 4 nearest to this share of A's least eigenvalue.
RIDGE_SHARE = 0.08
USUAL_RIDGE_POWER = 4
MOST_STEPS = 100


@dataclass(frozen=True)
class Regressors:
    """The `rows` of `features` that a set is built from.

    Whether a row is among them may depend on anything before its own noise.
    """

    features: Array
    rows: Array
    # λ, fixed beforehand. None takes one from a grid, and pays for the choice.
    given_ridge: float | None = None

    def parts(self, rows: Array | None = None) -> Iterator[tuple[slice, Array]]:
        rows = self.rows if rows is None else rows
        for part in blocks(len(rows), self.features.shape[1], cells=2**18):
            yield part, self.features[rows[part]]

    def gram(self, chosen: Array | slice = slice(None), weights: Array | None = None) -> Array:
        total = np.zeros((self.features.shape[1],) * 2)
        for part, points in self.parts(self.rows[chosen]):
            total += points.T @ (points if weights is None else weights[part, None] * points)
        return total

    @cached_property
    def moments(self) -> Array:
        """A = Σ xxᵀ."""
        return self.gram()

    @cached_property
    def _spectrum(self) -> tuple[Array, Array]:
        return np.linalg.eigh(self.moments)

    @property
    def singular(self) -> bool:
        return bool(self._spectrum[0][0] <= 1e-13 * self._spectrum[0][-1])

    @cached_property
    def ridge(self) -> tuple[float, float]:
        """λ, and its share of the failure probability. Over the grid the shares sum below 1."""
        if self.given_ridge:
            return self.given_ridge, 1.0
        power = round(math.log(RIDGE_SHARE * self._spectrum[0][0], 4))
        distance = abs(power - USUAL_RIDGE_POWER)
        return 4.0**power, 1 / ((distance + 2) * (distance + 3))

    @cached_property
    def whitening(self) -> Array:
        """V^(−1/2), up to a rotation, for V = A + λI."""
        eigenvalues, vectors = self._spectrum
        return vectors / np.sqrt(eigenvalues + self.ridge[0])

    @cached_property
    def lengths(self) -> Array:
        """‖V^(−1/2)x‖ of each row."""
        return np.concatenate([np.linalg.norm(x @ self.whitening, axis=1) for _, x in self.parts()])

    def beta(self, failure: float) -> float:
        ridge, share = self.ridge
        return math.sqrt(-2 * math.log(failure * share) + np.log1p(self._spectrum[0] / ridge).sum())


@dataclass(frozen=True)
class RowSet:
    """‖θ̂ − θ‖_V ≤ `radius`, where V⁻¹ = whitening·whiteningᵀ."""

    radius: float
    whitening: Array


def row_set(
    regressors: Regressors,
    targets: Array,
    estimate: Array,
    slope: float,
    noise: float,
    failure: float,
) -> RowSet | None:
    """The set for one row, whose noise is `noise`-sub-Gaussian. None if it is not identified."""
    if regressors.singular:
        return None
    drives, gradient = np.empty(len(regressors.rows)), np.zeros(len(estimate))
    for part, points in regressors.parts():
        drives[part] = points @ estimate
        gradient += (link(drives[part], slope) - targets[regressors.rows[part]]) @ points
    reach = noise * regressors.beta(failure) + float(
        np.linalg.norm(gradient @ regressors.whitening)
    )
    margins = np.maximum(drives, 0) / np.maximum(regressors.lengths, 1e-300)
    radius = _local_radius(regressors, margins, slope, reach)
    return None if radius is None else RowSet(radius, regressors.whitening)


def _local_radius(
    regressors: Regressors, margins: Array, slope: float, reach: float
) -> float | None:
    """The least r with h(r) > reach. A sample keeps slope 1 until the row has moved by its margin.

    h is concave and rising, so Newton's method approaches that r from below. It aims a hair
    beyond, and only an r that passes the test is returned.
    """
    whitening = regressors.whitening
    # The slopes' matrix of the samples that are still on the steep side, and of all the others.
    slopes = regressors.moments - (1 - slope) * regressors.gram(margins <= 0)
    spent, radius = np.zeros_like(slopes), 0.0
    for _ in range(MOST_STEPS):
        at = radius * slopes + spent if radius else slopes
        values, vectors = np.linalg.eigh(whitening.T @ at @ whitening)
        height = values[0] if radius else 0.0
        if height > reach or reach == 0:
            return radius
        direction = whitening @ vectors[:, 0]
        rise = float(direction @ slopes @ direction)
        if rise <= 1e-12:
            return None
        previous, radius = radius, radius + (reach * (1 + 1e-8) - height) / rise
        passed = (margins > previous) & (margins <= radius)
        slopes = slopes - (1 - slope) * regressors.gram(passed)
        spent += (1 - slope) * regressors.gram(passed, margins[passed])
    return None


def noise_bound(squares: Array, count: int, failure: float) -> Array:
    """Upper bounds on Gaussian noise's deviation, from `count` squared prediction errors' sums."""
    return np.sqrt(squares / (2 * gammaincinv(count / 2, failure)))


def frobenius_bound(sets: Sequence[RowSet]) -> float:
    """A bound on ‖Θ̂ − Θ‖_F."""
    return math.sqrt(sum((row.radius * np.linalg.norm(row.whitening, 2)) ** 2 for row in sets))


def rho_bound(estimate: Array, sets: Sequence[RowSet], weights: Array) -> float:
    """A bound on the true ρ at K = diag(weights), for the states' block of `estimate`."""
    states, roots = len(estimate), np.sqrt(weights)
    spread = sum(
        weight * (row.radius * np.linalg.norm(row.whitening[:states] / roots[:, None], 2)) ** 2
        for weight, row in zip(weights, sets, strict=True)
    )
    return (math.sqrt(contraction(estimate[:, :states], weights)) + math.sqrt(spread)) ** 2
