"""The Gaussian kernel."""

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.compute.devices import library
from dynsrm.compute.exponential import exp_in_place
from dynsrm.compute.programs import compiled_is_preferred
from dynsrm.compute.symbols import is_traced


class Gaussians:
    """From points to the matrix of exp(−gamma·‖pointᵢ − centreⱼ‖²), for arrays or tensors."""

    def __init__(self, centres: Array, gamma: float) -> None:
        xp = library(centres)
        # The exponents are one matrix product, about an origin near the points to keep digits.
        self.origin, centres = centres[0], centres - centres[0]
        lengths = (centres * centres).sum(1)
        self._matrix = -gamma * xp.column_stack([-2 * centres, xp.ones_like(lengths), lengths]).T
        self._gamma, self._longest = gamma, lengths.max()

    def __call__(self, points: Array) -> Array:
        xp, points = library(self._matrix), points - self.origin
        lengths = (points * points).sum(1)
        exponent = xp.column_stack([points, lengths, xp.ones_like(lengths)]) @ self._matrix
        # Denormal numbers slow BLAS, and are far below the rounding error of any sum.
        if not is_traced(points) and 2 * self._gamma * (lengths.max() + self._longest) > 600:
            xp.clip(exponent, -200, 0, out=exponent)
        if isinstance(exponent, np.ndarray) and compiled_is_preferred():
            exp_in_place(exponent.ravel("K"))
            return exponent
        return xp.exp(exponent, out=exponent)


def gaussian_kernel(left: Array, right: Array, gamma: float) -> Array:
    return Gaussians(right, gamma)(left)
