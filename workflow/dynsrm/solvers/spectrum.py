"""Features, rotated so that weighted least squares on them is diagonal."""

from dataclasses import dataclass
from typing import Any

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

    def moments(self, factors: Array) -> Array:
        """Those of the basis, on the device, with each weight multiplied by its factor."""
        if factors.min() == factors.max():
            return self.device.put(np.diag(factors[0] * self.eigenvalues))
        return weighted_moments(self.basis, self.weights * factors, self.device)


def weighted_moments(features: Array, weights: Array, device: Device) -> Any:
    """featuresᵀ·diag(weights)·features, for `features` on the `device`, where it stays."""
    roots = device.put(np.sqrt(weights)[:, None])
    rows = device.blocks(len(features), features.shape[1], CELLS)
    return sum(part.T @ part for part in (features[at] * roots[at] for at in rows))


def principal_axes(moments: Array, device: Device) -> tuple[Array, Array]:
    """The eigenvalues and eigenvectors of `moments`, which are on the `device`."""
    eigenvalues, rotation = map(device.get, library(moments).linalg.eigh(moments))
    kept = eigenvalues > CUTOFF * eigenvalues[-1]
    return eigenvalues[kept], np.ascontiguousarray(rotation[:, kept])


def diagonalise(features: Array, weights: Array, device: Device = CPU) -> Spectrum:
    """The spectrum of (samples, p) `features`, which are on the `device` and are overwritten."""
    eigenvalues, rotation = principal_axes(weighted_moments(features, weights, device), device)
    basis, axes = features[:, : len(eigenvalues)], device.put(rotation)
    for rows in device.blocks(len(features), features.shape[1], CELLS):
        basis[rows] = features[rows] @ axes
    return Spectrum(basis, eigenvalues, rotation, weights, device)
