"""The Gaussian kernel."""

import numpy as np

from dynsrm.arrays import Array


def gaussian_kernel(left: Array, right: Array, gamma: float) -> Array:
    """The matrix of exp(−gamma·‖leftᵢ − rightⱼ‖²)."""
    # The exponents come from one matrix product, about an origin near the points to keep digits.
    left, right = left - right[0], right - right[0]
    ours = np.column_stack([left, np.einsum("ij,ij->i", left, left), np.ones(len(left))])
    theirs = np.column_stack([-2 * right, np.ones(len(right)), np.einsum("ij,ij->i", right, right)])
    exponent = ours @ (-gamma * theirs.T)
    # Denormal numbers are slow, and far below the rounding error of any sum.
    return np.exp(np.clip(exponent, -200, 0, out=exponent), out=exponent)
