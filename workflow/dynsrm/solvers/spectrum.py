"""Features, rotated so that weighted least squares on them is diagonal."""

from dataclasses import dataclass

import numpy as np

from dynsrm.compute.arrays import Array, blocks

# Eigenvalues this far below the largest are rounding noise.
CUTOFF = 1e-14


@dataclass(frozen=True)
class Spectrum:
    """`basis` = features·`rotation`, with basisᵀ·diag(weights)·basis = diag(`eigenvalues`).

    The rotation is orthonormal, so coefficients have the same norm in both coordinates.
    """

    basis: Array
    eigenvalues: Array
    rotation: Array
    weights: Array


def diagonalise(features: Array, weights: Array) -> Spectrum:
    """The spectrum of (samples, p) `features`, which are overwritten."""
    count, width = features.shape
    moments = np.zeros((width, width))
    for rows in blocks(count, width, cells=2**21):
        weighted = features[rows] * np.sqrt(weights[rows, None])
        moments += weighted.T @ weighted
    eigenvalues, rotation = np.linalg.eigh(moments)
    kept = eigenvalues > CUTOFF * eigenvalues[-1]
    rotation = np.ascontiguousarray(rotation[:, kept])
    basis = features[:, : rotation.shape[1]]
    for rows in blocks(count, width, cells=2**21):
        basis[rows] = features[rows] @ rotation
    return Spectrum(basis, eigenvalues[kept], rotation, weights)
