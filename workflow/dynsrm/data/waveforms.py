"""Recognising trials that share a few input waveforms."""

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.data.scaling import Scaling
from dynsrm.data.segments import evenly
from dynsrm.data.trajectories import Trajectories

MOST_WAVEFORMS = 10
# Two waveforms are one if they differ by this share of each input's deviation: a sensor's noise.
SAME = 0.1
MOST_TRIALS, MOST_ROWS = 1000, 200


def shared_waveforms(data: Trajectories) -> int | None:
    """How many different inputs the trajectories have, if those are few and each is repeated."""
    length = int(np.quantile(data.lengths, 0.25))
    labels = waveform_labels(data, evenly(data.starts[data.lengths >= length], MOST_TRIALS), length)
    return None if labels is None else int(labels.max()) + 1


def waveform_labels(data: Trajectories, starts: Array, length: int) -> Array | None:
    """A number for each of the `starts`, shared by those whose next `length` inputs are alike.

    None unless the waveforms are few, and repeated.
    """
    if not data.inputs.shape[1]:
        return None
    scaling = Scaling.of(data)[data.states.shape[1] :]
    rows = starts[:, None] + evenly(np.arange(length), MOST_ROWS)
    inputs, labels = np.nan_to_num(scaling.standardise(data.inputs[rows])), np.full(len(starts), -1)
    for label in range(min(MOST_WAVEFORMS, len(starts) // 2)):
        distances = np.sqrt(np.mean((inputs - inputs[labels.argmin()]) ** 2, axis=1)).max(axis=1)
        labels[(labels < 0) & (distances <= SAME)] = label
        if labels.min() >= 0:
            return labels
    return None
