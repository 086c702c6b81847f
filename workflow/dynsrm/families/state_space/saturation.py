"""Which sensors saturate."""

import numpy as np

from dynsrm.data.anchors import resolution
from dynsrm.data.trajectories import Trajectories
from dynsrm.families.state_space.network import Sensors

# A sensor saturates if this share of its readings equals the largest, or the smallest.
SATURATED = 0.01


def find_sensors(data: Trajectories, feedthrough: bool) -> Sensors:
    """A signal runs into a limit. One that starts at an extreme, or creeps there, is at rest."""
    limits = np.array([np.nanmin(data.states, axis=0), np.nanmax(data.states, axis=0)])
    rows, steps = (
        np.arange(len(data.states))[:, None],
        np.abs(np.diff(data.states, axis=0, prepend=0)),
    )
    abrupt = (steps > 1.5 * resolution(data.states)) & (data.age > 0)[:, None]
    # The row on which each reading first took its value.
    arrivals = np.maximum.accumulate(rows * ((steps > 0) | (data.age == 0)[:, None]))
    counts = ((data.states == limits[:, None]) & np.take_along_axis(abrupt, arrivals, 0)).sum(
        axis=1
    )
    saturated = counts > max(SATURATED * len(data.states), 3)
    return Sensors(np.where(saturated, limits, [[-np.inf], [np.inf]]), feedthrough)
