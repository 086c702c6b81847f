"""Coordinates for a kernel's function space, from a pivoted Cholesky factorisation."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack, solve_triangular

from dynsrm.compute.arrays import Array
from dynsrm.compute.devices import CPU, Device, library

Kernel = Callable[[Array, Array], Array]

# A point whose distance² from the centres' span is below this share of κ(x, x) adds only noise.
PIVOT_FLOOR = 1e-13
# A synthetic point moves by this share of the way to so many neighbours, and of the data's spread.
MIXING, NEIGHBOURS, LEAST_MOVE = 0.25, 8, 0.02


@dataclass(frozen=True)
class KernelBasis:
    """Orthonormal functions that span κ(centre, ·).

    Their `values` at the training points are on the device that computed them.
    """

    centres: Array
    factor: Array
    values: Array

    def expansion(self, coefficients: Array) -> Array:
        """The α with Σ αᵢ·κ(centreᵢ, ·) equal to that combination of the functions."""
        return solve_triangular(self.factor, coefficients, lower=True, trans="T")


def synthetic_points(points: Array, most: int, rng: np.random.Generator) -> Array:
    """Up to `most` random points that are spread as the first `points` are, and are none of them.

    Each mixes a point with its nearest neighbours, so it stays near the surface that they lie on.
    """
    # With only as many centres as points, a close fit would have no freedom left to be smooth.
    count = min(2 * len(points), most)
    pool = np.unique(points[:count], axis=0)
    pool = pool - (origin := pool.mean(axis=0))
    distances = (pool * pool).sum(axis=1) - 2 * pool @ pool.T
    nearest = min(NEIGHBOURS + 1, len(pool))
    own = np.arange(count) % len(pool)
    neighbours = np.argpartition(distances, nearest - 1, axis=1)[own, :nearest]
    weights = MIXING / np.sqrt(nearest) * rng.standard_normal(neighbours.shape)
    moves = np.einsum("ik,ikj->ij", weights, pool[neighbours] - pool[own, None])
    # Where readings crowd together, as at rest, mixing alone would hardly move them.
    moves += LEAST_MOVE * pool.std(axis=0) * rng.standard_normal(moves.shape)
    return origin + pool[own] + moves


def kernel_basis(
    kernel: Kernel,
    points: Array,
    pool: Array,
    most: int,
    floor: float = PIVOT_FLOOR,
    device: Device = CPU,
) -> KernelBasis:
    """Take up to `most` centres from `pool`, each the farthest from the others' span.

    When the pool is all the points and `most` does not bind, this is the whole span of the data, in
    which the optimum lies. Otherwise it is a Nyström subspace, with the same norm. No centre is
    taken whose distance² from that span is below the share `floor` of κ(x, x).
    """
    gram = kernel(pool, pool)
    lengths = np.sqrt(np.maximum(gram.diagonal(), np.finfo(float).tiny))
    gram /= lengths
    gram /= lengths[:, None]
    # torch has no pivoted factorisation. This one grows with the pool, and not with the samples.
    packed, pivots, rank, _ = lapack.dpstrf(gram.T, tol=floor, lower=True, overwrite_a=True)
    order, rank = pivots - 1, min(max(rank, 1), most)
    lower = np.tril(packed[:, :rank]) * lengths[order, None]
    centres, factor = pool[order[:rank]], lower[:rank]

    if np.array_equal(pool, points):
        return KernelBasis(centres, factor, device.put(lower[np.argsort(order)]))
    given, chosen, triangle = map(device.put, (points, centres, np.asfortranarray(factor)))
    values = library(given).empty((len(points), rank), dtype=triangle.dtype, device=given.device)
    for rows in device.blocks(len(points), rank, cells=2**20):
        values[rows] = device.solve_lower(triangle, kernel(given[rows], chosen))
    return KernelBasis(centres, factor, values)
