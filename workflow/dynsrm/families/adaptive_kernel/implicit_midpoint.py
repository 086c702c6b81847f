"""A step whose increment is a function of its own midpoint."""

from collections.abc import Sequence

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.compute.symbols import iterate
from dynsrm.families.adaptive_kernel.increments import Increment

MOST_ITERATIONS = 12
# After a Newton step this short, the error is about its square.
TOLERANCE = 1e-7


class ImplicitMidpoint:
    """Solves δ = increments(x + δ/2) by Newton's method, from the linear fit `guess`."""

    def __init__(self, increments: Sequence[Increment], guess: Array) -> None:
        self.increments, self.n = increments, len(increments)
        self.guess = guess @ np.linalg.pinv(np.eye(self.n) - guess[: self.n] / 2)

    def __call__(self, features: Array) -> Array:
        delta = features @ self.guess[:-1] + self.guess[-1]
        delta = iterate(self._newton, delta, features, most=MOST_ITERATIONS, tolerance=TOLERANCE)
        return features[:, : self.n] + delta

    def _newton(self, delta: Array, features: Array) -> Array:
        n = self.n
        points = np.hstack([features[:, :n] + delta / 2, features[:, n:]])
        values, gradients = zip(*(f.with_gradient(points) for f in self.increments), strict=True)
        matrix = np.eye(n) - np.stack(gradients, axis=1)[..., :n] / 2
        system = np.concatenate([matrix, (np.column_stack(values) - delta)[..., None]], axis=2)
        # Gauss–Jordan elimination, which can be traced. The matrix is near the identity.
        for row in range(n):
            pivot = system[:, row] / system[:, row, row, None]
            system = system - system[:, :, row, None] * pivot[:, None]
            system[:, row] = pivot
        return delta + system[..., n]
