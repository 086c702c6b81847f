"""Setting data aside, without ever shuffling rows."""

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.data.trajectories import Trajectories


def set_aside(data: Trajectories, share: float, rng: np.random.Generator) -> Array:
    """Mark the rows of a random `share` of independent trajectories, or else the end of each.

    The choice depends on the lengths alone, never on the values.
    """
    if share == 0:
        return np.zeros(len(data.states), bool)
    if data.independent and len(data) > 1:
        count = np.clip(round(share * len(data)), 1, len(data) - 1)
        return (rng.permutation(len(data)) < count)[data.owner]
    kept = data.lengths - np.maximum(np.round(share * data.lengths), 1)
    return data.time >= kept[data.owner]
