"""A generalised linear regression, and the moments that fitting it needs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dynsrm.compute.arrays import Array, blocks


@dataclass(frozen=True)
class Regression:
    """targets ≈ σ(features·Θᵀ), with (samples, p) features and (samples, d) targets."""

    features: Array
    targets: Array
    slope: float

    @cached_property
    def covariance(self) -> Array:
        """Σ̂ = (1/n)·Σ xxᵀ."""
        return self.features.T @ self.features / len(self.features)

    @cached_property
    def correlation(self) -> Array:
        return self.targets.T @ self.features / len(self.features)

    def _blocks(self) -> list[slice]:
        return list(blocks(len(self.features), self.features.shape[1], cells=2**15))

    def surrogate(self, theta: Array) -> tuple[Array, Array]:
        """For each row, the convex loss whose gradient is the pseudogradient Ĝ(Θ); and Ĝ(Θ)."""
        moments = self.slope * theta @ self.covariance
        if self.slope < 1:
            transposed, active = np.ascontiguousarray(theta.T), np.zeros(theta.shape)
            for rows in self._blocks():
                values = self.features[rows] @ transposed
                active += np.maximum(values, 0, out=values).T @ self.features[rows]
            moments += (1 - self.slope) / len(self.features) * active
        # σ is positively homogeneous, so its antiderivative is z·σ(z)/2.
        return (theta * (moments / 2 - self.correlation)).sum(axis=1), moments - self.correlation

    def squares(self, theta: Array) -> tuple[Array, Array]:
        """For each row, half the mean squared error; and its gradient."""
        transposed = np.ascontiguousarray(theta.T)
        errors, gradient = np.zeros(len(theta)), np.zeros(theta.shape)
        for rows in self._blocks():
            values = self.features[rows] @ transposed
            slopes = np.maximum(values > 0, self.slope)
            residuals = slopes * values - self.targets[rows]
            errors += np.einsum("ij,ij->j", residuals, residuals)
            gradient += (slopes * residuals).T @ self.features[rows]
        return errors / (2 * len(self.features)), gradient / len(self.features)

    def part(self, rows: slice) -> "Regression":
        return Regression(self.features[rows], self.targets[rows], self.slope)
