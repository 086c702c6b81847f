"""The Gaussian kernel."""

from dynsrm.compute.arrays import Array
from dynsrm.compute.devices import library


def gaussian_kernel(left: Array, right: Array, gamma: float) -> Array:
    """The matrix of exp(−gamma·‖leftᵢ − rightⱼ‖²), for arrays or tensors."""
    xp = library(left)
    # The exponents come from one matrix product, about an origin near the points to keep digits.
    left, right = left - right[0], right - right[0]
    lengths, others = (left * left).sum(1), (right * right).sum(1)
    ours = xp.column_stack([left, lengths, xp.ones_like(lengths)])
    theirs = xp.column_stack([-2 * right, xp.ones_like(others), others])
    exponent = ours @ (-gamma * theirs.T)
    # Denormal numbers are slow, and far below the rounding error of any sum.
    if 2 * gamma * (lengths.max() + others.max()) > 600:
        xp.clip(exponent, -200, 0, out=exponent)
    return xp.exp(exponent, out=exponent)
