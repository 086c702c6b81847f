"""Features, rotated so that weighted least squares on them is diagonal."""

from dataclasses import dataclass

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.compute.devices import CPU, Device, library

# Eigenvalues this far below the largest are rounding noise.
CUTOFF = 1e-14
# Blocks this large keep BLAS at its full speed.
CELLS = 2**21


@dataclass(frozen=True)
class Spectrum:
    """`basis` = features·`rotation`, with basisᵀ·diag(weights)·basis = diag(`eigenvalues`).

    The rotation is orthonormal, so coefficients have the same norm in both coordinates. The basis
    alone is on the `device`.
    """

    basis: Array
    eigenvalues: Array
    rotation: Array
    weights: Array
    device: Device = CPU

    def combine(self, coefficients: Array) -> Array:
        """basis·coefficients."""
        return self.device.get(self.basis @ self.device.put(coefficients))

    def correlate(self, values: Array) -> Array:
        """basisᵀ·diag(weights)·values."""
        return self.device.get(self.device.put(self.weights * values.T) @ self.basis).T

    def reweighted(self, factors: Array) -> tuple[Array, Array]:
        """The `principal_axes` of the basis, with each weight multiplied by its factor."""
        if factors.min() == factors.max():
            return factors[0] * self.eigenvalues, np.eye(len(self.eigenvalues))
        return principal_axes(self.basis, self.weights * factors, self.device)


def principal_axes(features: Array, weights: Array, device: Device = CPU) -> tuple[Array, Array]:
    """The eigenvalues and eigenvectors of the weighted moments of `features`, on the `device`."""
    roots = device.put(np.sqrt(weights)[:, None])
    parts = (
        features[rows] * roots[rows]
        for rows in device.blocks(len(features), features.shape[1], CELLS)
    )
    moments = sum(part.T @ part for part in parts)
    eigenvalues, rotation = map(device.get, library(features).linalg.eigh(moments))
    kept = eigenvalues > CUTOFF * eigenvalues[-1]
    return eigenvalues[kept], np.ascontiguousarray(rotation[:, kept])


def diagonalise(features: Array, weights: Array, device: Device = CPU) -> Spectrum:
    """The spectrum of (samples, p) `features`, which are on the `device` and are overwritten."""
    eigenvalues, rotation = principal_axes(features, weights, device)
    basis, axes = features[:, : len(eigenvalues)], device.put(rotation)
    for rows in device.blocks(len(features), features.shape[1], CELLS):
        basis[rows] = features[rows] @ axes
    return Spectrum(basis, eigenvalues, rotation, weights, device)
