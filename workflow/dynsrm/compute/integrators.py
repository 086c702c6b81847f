"""Adaptive integration over one row's time, in NumPy that can be traced.

Steps only ever halve and double, so a result's derivatives are those of fixed steps.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.compute.symbols import repeat

# From (runs, size) states and what stays fixed meanwhile: the slopes.
Field = Callable[[Array, Array], Array]

# Cash and Karp's pair of orders 5 and 4.
EXPLICIT = [
    [1 / 5],
    [3 / 40, 9 / 40],
    [3 / 10, -9 / 10, 6 / 5],
    [-11 / 54, 5 / 2, -70 / 27, 35 / 27],
    [1631 / 55296, 175 / 512, 575 / 13824, 44275 / 110592, 253 / 4096],
]
FIFTH = np.array([37 / 378, 0, 250 / 621, 125 / 594, 0, 512 / 1771])
FOURTH = np.array([2825 / 27648, 0, 18575 / 48384, 13525 / 55296, 277 / 14336, 1 / 4])

# Hairer and Wanner's RODAS: an L-stable Rosenbrock pair of orders 4 and 3.
GAMMA = 0.25
LAST = [1.221224509226641, 6.019134481288629, 12.53708332932087, -0.6878860361058950]
STAGES = [
    [1.544],
    [0.9466785280815826, 0.2557011698983284],
    [3.314825187068521, 2.896124015972201, 0.9986419139977817],
    LAST,
    [*LAST, 1],
]
COUPLINGS = [
    [-5.6688],
    [-2.430093356833875, -0.2063599157091915],
    [-0.1073529058151375, -9.594562251023355, -20.47028614809616],
    [7.496443313967647, -10.24680431464352, -33.99990352819905, 11.70890893206160],
    [
        8.083246795921522,
        -7.981132988064893,
        -31.52159432874371,
        16.31930543123136,
        -6.058818238834054,
    ],
]
# As a share of the row's time. A run that needs a shorter step has met a singularity.
SHORTEST = 1e-14
NUDGE = 3e-8


@dataclass(frozen=True)
class Integrator:
    """Each step's error stays below `tolerance`·(|x| + `floor`). A `stiff` one is implicit.

    A run that needs over `most_steps` within a row becomes NaN.
    """

    field: Field
    stiff: bool
    tolerance: float
    floor: Array
    most_steps: int

    def __call__(self, states: Array, fixed: Array, duration: Array) -> Array:
        """The `states` after the (runs, 1) `duration`."""
        whole = np.ones_like(duration)
        first = np.hstack([states, whole, whole])
        last = repeat(self._attempt, first, fixed, duration, most=self.most_steps)
        return np.where(last[:, -2:-1] <= 0, last[:, :-2], np.nan)

    def _attempt(self, carried: Array, fixed: Array, duration: Array) -> tuple[Array, Array]:
        """`carried` has the states, the share of the time that is left, and the next step's."""
        states, left, share = carried[:, :-2], carried[:, -2:-1], carried[:, -1:]
        method = self._rosenbrock if self.stiff else self._explicit
        following, error = method(states, fixed, share * duration)
        error = error / (abs(states) + self.floor)
        excess = (error * error).sum(axis=1, keepdims=True)
        allowed = self.tolerance**2
        passed = excess <= allowed
        left = np.where(passed, left - share, left)
        shrunk = np.where(excess <= 1e6 * allowed, 0.5, 0.125)
        factor = np.where(passed, np.where(excess <= 4e-4 * allowed, 2.0, 1.0), shrunk)
        share = np.minimum(share * factor, left)
        return np.hstack([np.where(passed, following, states), left, share]), share > SHORTEST

    def _explicit(self, states: Array, fixed: Array, step: Array) -> tuple[Array, Array]:
        moves = [step * self.field(states, fixed)]
        for weights in EXPLICIT:
            point = np.stack([states, *moves], axis=2) @ np.array([1, *weights])
            moves.append(step * self.field(point, fixed))
        stacked = np.stack(moves, axis=2)
        return states + stacked @ FIFTH, stacked @ (FIFTH - FOURTH)

    def _rosenbrock(self, states: Array, fixed: Array, step: Array) -> tuple[Array, Array]:
        slopes, axes = self.field(states, fixed), np.eye(states.shape[1])
        nudges = NUDGE * (abs(states) + self.floor)
        nudged = np.stack([self.field(states + nudges * axis, fixed) for axis in axes], axis=2)
        jacobian = (nudged - slopes[:, :, None]) / nudges[:, None]
        inverse = _invert(jacobian * -step[:, :, None] + axes / GAMMA)

        def solve(right: Array) -> Array:
            return (inverse @ right[:, :, None])[:, :, 0]

        moves = [solve(step * slopes)]
        for weights, couplings in zip(STAGES, COUPLINGS, strict=True):
            stacked = np.stack(moves, axis=2)
            point = states + stacked @ np.array(weights)
            moves.append(solve(step * self.field(point, fixed) + stacked @ np.array(couplings)))
        return point + moves[-1], moves[-1]


def _invert(matrices: Array) -> Array:
    """Gauss–Jordan without pivoting. A poor pivot fails the step, and a shorter one has none."""
    size = matrices.shape[1]
    joined = np.concatenate([matrices, np.zeros_like(matrices) + np.eye(size)], axis=2)
    for at in range(size):
        row = joined[:, at, 1:] / joined[:, at, :1]
        joined = joined[:, :, 1:] - joined[:, :, :1] * row[:, None]
        joined[:, at] = row
    return joined
