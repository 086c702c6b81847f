"""A step whose increment is a function of its own midpoint."""

from collections.abc import Callable

import numpy as np

from dynsrm.compute.arrays import Array

MOST_ITERATIONS = 15


def implicit_step(increment: Callable[[Array], Array], guess: Array, features: Array) -> Array:
    """Solve δ = increment(x + δ/2) by Broyden's method, from the linear `guess`."""
    n = guess.shape[1]
    inverse = np.linalg.pinv(np.eye(n) - guess[:n].T / 2)
    delta = (features @ guess[:-1] + guess[-1]) @ inverse.T
    inverses, active = np.tile(inverse, (len(features), 1, 1)), np.arange(len(features))
    step = miss = np.zeros_like(delta)
    for iteration in range(MOST_ITERATIONS):
        points = features[active]
        points[:, :n] += delta[active] / 2
        previous, miss = miss, delta[active] - increment(points)
        if iteration:
            image = np.einsum("bij,bj->bi", inverses, miss - previous)
            left = np.einsum("bi,bij->bj", step, inverses)
            scale = np.einsum("bi,bi->b", step, image)
            # Where rounding rules the last step, the old estimate is the better one.
            usable = scale > 0.1 * np.einsum("bi,bi->b", step, step)
            inverses += (step - image)[:, :, None] * (
                left / np.where(usable, scale, np.inf)[:, None]
            )[:, None]
        step = -np.einsum("bij,bj->bi", inverses, miss)
        delta[active] += step
        going = np.abs(step).max(axis=1) > 1e-7
        active, inverses, step, miss = active[going], inverses[going], step[going], miss[going]
        if not len(active):
            break
    return features[:, :n] + delta
