"""The steps that a field is fitted to, where times are uneven or readings are missing."""

from dataclasses import replace

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.data.interpolation import interpolated
from dynsrm.data.samples import Lags, Samples
from dynsrm.data.segments import evenly
from dynsrm.data.trajectories import Trajectories

# Steps between whole rows are enough once they are this many, and this share of all steps.
ENOUGH_STEPS, ENOUGH_SHARE = 30, 0.1


def with_lengths(data: Trajectories) -> Samples:
    """Every step, with its length in periods as the last feature, and with no reading missing."""
    inputs = np.column_stack([data.inputs, data.steps / (data.signals.period or 1)])
    return Samples(replace(interpolated(data), inputs=inputs), Lags())


def between_whole_rows(data: Trajectories, filled: Samples, most: int) -> tuple[Array, Array]:
    """Features and targets of the steps from one whole row to the next, under constant inputs.

    If those are too few, the `filled` steps serve.
    """
    whole = np.flatnonzero(data.measured)
    changes = np.cumsum(np.diff(data.inputs, axis=0, prepend=np.nan).any(axis=1))
    before, after = whole[:-1], whole[1:]
    usable = (data.age[after] >= after - before) & (changes[after - 1] == changes[before])
    if usable.sum() < max(ENOUGH_STEPS, ENOUGH_SHARE * len(filled.rows)):
        after = evenly(filled.rows, most)
        before = after - 1
    else:
        before, after = evenly(before[usable], most), evenly(after[usable], most)
    states, lengths = filled.data.states, np.append(0, np.cumsum(filled.data.inputs[:, -1]))
    features = [states[before], data.inputs[before], lengths[after] - lengths[before]]
    return np.column_stack(features), states[after]
