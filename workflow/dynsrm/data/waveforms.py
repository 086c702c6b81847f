"""Recognising trials that share a few input waveforms."""

import numpy as np

from dynsrm.data.scaling import Scaling
from dynsrm.data.segments import evenly
from dynsrm.data.trajectories import Trajectories

MOST_WAVEFORMS = 10
# Two waveforms are one if they differ by this share of each input's deviation: a sensor's noise.
SAME = 0.1
MOST_TRIALS, MOST_ROWS = 1000, 200


def shared_waveforms(data: Trajectories) -> int | None:
    """How many different inputs the trajectories have, if those are few and each is repeated."""
    if not data.inputs.shape[1] or len(data) < 2:
        return None
    length = int(np.quantile(data.lengths, 0.25))
    starts = evenly(data.starts[data.lengths >= length], MOST_TRIALS)
    rows = starts[:, None] + evenly(np.arange(length), MOST_ROWS)
    scaling = Scaling.of(data)[data.states.shape[1] :]
    unmatched = np.nan_to_num(scaling.standardise(data.inputs[rows]))
    for count in range(1, min(MOST_WAVEFORMS, len(starts) // 2) + 1):
        distances = np.sqrt(np.mean((unmatched - unmatched[0]) ** 2, axis=1)).max(axis=1)
        unmatched = unmatched[distances > SAME]
        if not len(unmatched):
            return count
    return None
