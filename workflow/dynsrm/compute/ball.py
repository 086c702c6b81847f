"""A diagonal quadratic, minimised over a ball."""

import numpy as np

from dynsrm.compute.arrays import Array

MOST_STEPS = 100


def ball_multiplier(
    curvatures: Array, linear_terms: Array, radius: float, guess: Array | None = None
) -> Array:
    """For each column b of `linear_terms`, the least ν ≥ 0 with ‖b/(curvatures + ν)‖ ≤ radius.

    The w = b/(curvatures + ν) minimises Σ curvatureᵢ·wᵢ²/2 − bᵀw over the ball. 1/‖w‖ is concave
    in ν, so Newton's method on it rises to the root from any lower bound, and a `guess` above
    the root falls below it in one step.
    """
    # NumPy is slow to reduce along any axis but a contiguous one.
    terms = np.ascontiguousarray(linear_terms.T) / radius
    least = np.maximum((np.abs(terms) - curvatures).max(axis=1), 0)
    multiplier = least if guess is None else np.maximum(guess, least)
    for _ in range(MOST_STEPS):
        shifted = curvatures + multiplier[:, None]
        solution = terms / shifted
        total = np.vecdot(solution, solution)
        excess, slope = np.sqrt(total) - 1, np.vecdot(solution, solution / shifted)
        step = excess * total / np.maximum(slope, 1e-300)
        multiplier, before = np.maximum(multiplier + step, least), multiplier
        # The error is squared by each step, so this last one has left only rounding.
        if (np.abs(excess) * (multiplier != before)).max() < 1e-7:
            break
    return multiplier


def onto_ball(values: Array, radius: float, axis: int | None = None) -> Array:
    """Shrink `values`, or each of its vectors along `axis`, to a norm of at most `radius`."""
    if np.isinf(radius):
        return values
    norms = np.sqrt((values * values).sum(axis=axis, keepdims=True))
    return values * (radius / np.maximum(norms, radius))
