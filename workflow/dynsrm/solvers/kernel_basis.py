"""Coordinates for a kernel's function space, from a pivoted Cholesky factorisation."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack, solve_triangular

from dynsrm.compute.arrays import Array, blocks

Kernel = Callable[[Array, Array], Array]

# A point whose distance² from the centres' span is below this share of κ(x, x) adds only noise.
PIVOT_FLOOR = 1e-13


@dataclass(frozen=True)
class KernelBasis:
    """Orthonormal functions that span κ(centre, ·): their `values` at the training points."""

    centres: Array
    factor: Array
    values: Array

    def expansion(self, coefficients: Array) -> Array:
        """The α with Σ αᵢ·κ(centreᵢ, ·) equal to that combination of the functions."""
        return solve_triangular(self.factor, coefficients, lower=True, trans="T")


def kernel_basis(
    kernel: Kernel, points: Array, candidates: Array, most: int, floor: float = PIVOT_FLOOR
) -> KernelBasis:
    """Take up to `most` centres from `points[candidates]`, each the farthest from the others' span.

    When all points are candidates and `most` does not bind, this is the whole span of the data, in
    which the optimum lies. Otherwise it is a Nyström subspace of it, with the same norm. No point
    is taken whose distance² from that span is below the share `floor` of κ(x, x).
    """
    pool = points[candidates]
    gram = kernel(pool, pool)
    lengths = np.sqrt(np.maximum(gram.diagonal(), np.finfo(float).tiny))
    gram /= lengths
    gram /= lengths[:, None]
    packed, pivots, rank, _ = lapack.dpstrf(gram.T, tol=floor, lower=True, overwrite_a=True)
    order, rank = pivots - 1, min(max(rank, 1), most)
    lower = np.tril(packed[:, :rank]) * lengths[order, None]
    centres, factor = pool[order[:rank]], lower[:rank]

    values = np.empty((len(points), rank))
    if len(pool) == len(points):
        values[candidates[order]] = lower
    else:
        for rows in blocks(len(points), rank, cells=2**19):
            columns = kernel(points[rows], centres).T
            values[rows] = solve_triangular(factor, columns, lower=True, check_finite=False).T
    return KernelBasis(centres, factor, values)
