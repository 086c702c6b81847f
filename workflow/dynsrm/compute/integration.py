"""Fixed-step integration of many trajectories at once."""

import math
from collections.abc import Callable

from dynsrm.compute.arrays import Array


def runge_kutta(
    field: Callable[[Array], Array], states: Array, duration: float, longest_step: float
) -> Array:
    """Advance `states` by `duration` with classical RK4."""
    steps = max(1, math.ceil(duration / longest_step - 1e-9))
    step = duration / steps
    for _ in range(steps):
        k1 = field(states)
        k2 = field(states + step / 2 * k1)
        k3 = field(states + step / 2 * k2)
        k4 = field(states + step * k3)
        states = states + step / 6 * (k1 + 2 * (k2 + k3) + k4)
    return states
