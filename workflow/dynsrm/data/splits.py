"""Setting data aside, without ever shuffling rows."""

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.data.trajectories import Trajectories


def set_aside(data: Trajectories, share: float, rng: np.random.Generator) -> Array:
    """Mark the rows of a `share` of the units: groups, or else independent trajectories.

    Independent units are drawn at random, and of dependent groups the last are taken. Other data
    lose the end of each trajectory. The choice never depends on the values.
    """
    if share == 0:
        return np.zeros(len(data.states), bool)
    units = data.unit_count
    if units > 1 and (data.independent or data.groups is not None):
        count = np.clip(round(share * units), 1, units - 1)
        ranks = rng.permutation(units) if data.independent else np.arange(units)[::-1]
        return (ranks < count)[data.units[data.owner]]
    kept = data.lengths - np.maximum(np.round(share * data.lengths), 1)
    return data.time >= kept[data.owner]
