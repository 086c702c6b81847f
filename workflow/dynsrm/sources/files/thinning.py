"""Keeping every k-th row."""

from dataclasses import replace

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.data.trajectories import Trajectories


def usual_spacing(known: Array) -> int | None:
    """How many rows apart most of the `known` rows are, if there is such a number."""
    spacings = np.diff(np.flatnonzero(known))
    counts = np.bincount(spacings, minlength=1)
    return int(counts.argmax()) if 2 * counts.max() > len(spacings) else None


def rows_since_anchor(data: Trajectories, gaps: Array, every: int) -> Array:
    """A count that starts afresh at each gap, and at each reading after `every` rows without one.

    So a state that is read on every k-th row is kept, whichever row its readings start on.
    """
    rows, measured = np.arange(len(gaps)), np.flatnonzero(data.measured)
    anchors = gaps | (data.time == 0)
    stretch = np.cumsum(anchors)[measured]
    first = np.diff(stretch, prepend=0) > 0
    anchors[measured[first | (np.diff(measured, prepend=0) >= every)]] = True
    return rows - np.maximum.accumulate(np.where(anchors, rows, 0))


def thinned(data: Trajectories, every: int, counted: Array) -> tuple[Trajectories, Array]:
    """The states where `counted` is a multiple of `every`, and their rows. Inputs are averaged."""
    kept = np.flatnonzero(counted % every == 0)
    weights = data.steps[:, None] if data.signals.uneven else np.ones((len(counted), 1))
    inputs = np.add.reduceat(data.inputs * weights, kept) / np.add.reduceat(weights, kept)
    for index, column in enumerate(data.inputs.T):
        known = ~np.isnan(column)
        # An input that is itself read slowly has its readings averaged. Else a hole is a cut.
        if not known.all() and 1 < (usual_spacing(known) or 1) <= every:
            counts = np.add.reduceat(known.astype(int), kept)
            sums = np.add.reduceat(np.nan_to_num(column), kept)
            inputs[:, index] = sums / np.where(counts, counts, np.nan)
    period = data.signals.period
    signals = data.signals.model_copy(
        update={"period": period and float(f"{period * every:.9g}"), "every": every}
    )
    return replace(
        data,
        states=data.states[kept],
        inputs=inputs,
        lengths=np.bincount(data.owner[kept], minlength=len(data)),
        signals=signals,
        stamps=None if data.stamps is None else data.stamps[kept],
        places=None if data.places is None else data.places[kept],
    ), kept
