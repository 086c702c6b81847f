"""A diagonal quadratic, minimised over a ball."""

import numpy as np

from dynsrm.compute.arrays import Array

MOST_STEPS = 100


def ball_multiplier(curvatures: Array, linear_terms: Array, radius: float) -> Array:
    """For each column b of `linear_terms`, the least ν ≥ 0 with ‖b/(curvatures + ν)‖ ≤ radius.

    The w = b/(curvatures + ν) minimises Σ curvatureᵢ·wᵢ²/2 − bᵀw over the ball. 1/‖w‖ is concave
    in ν, so Newton's method on it rises to the root from any lower bound.
    """
    diagonal = curvatures[:, None]
    multiplier = np.maximum((np.abs(linear_terms) / radius - diagonal).max(axis=0), 0)
    for _ in range(MOST_STEPS):
        inverse = 1 / (diagonal + multiplier)
        squares = (linear_terms * inverse) ** 2
        total = squares.sum(axis=0)
        excess = np.maximum(np.sqrt(total) / radius - 1, 0)
        if excess.max() < 1e-12:
            break
        multiplier += excess * total / np.maximum((squares * inverse).sum(axis=0), 1e-300)
    return multiplier


def onto_ball(values: Array, radius: float, axis: int | None = None) -> Array:
    """Shrink `values`, or each of its vectors along `axis`, to a norm of at most `radius`."""
    if np.isinf(radius):
        return values
    norms = np.sqrt((values * values).sum(axis=axis, keepdims=True))
    return values * (radius / np.maximum(norms, radius))
