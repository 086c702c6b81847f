"""Setting data aside, without ever shuffling rows."""

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.data.scaling import Scaling, moments
from dynsrm.data.trajectories import Trajectories
from dynsrm.settings import random_stream

VALIDATION_SHARE = 0.25
# Whole recordings are set aside if their share of the rows is this close to the wanted one.
LEEWAY = 0.5
# A stretch is at rest if its states vary by less than these shares of what they do in all the
# data, and in the liveliest stretch of its trajectory.
REST_OF_ALL, REST_OF_LIVELIEST = 0.25, 0.5
# The stretches that are tried, and the rows from which the spread of each is taken.
POSITIONS, FEWEST_ROWS, MOST_ROWS = 25, 10, 2000


def set_aside(data: Trajectories, share: float, rng: np.random.Generator) -> Array:
    """Mark the test rows: a `share` of the groups or independent trajectories, or else of the rows.

    Independent units are drawn at random. Of other data the end is taken, so that no training row
    follows a test row. The choice never depends on the values.
    """
    rows, units = len(data.states), data.unit_count
    if share == 0:
        return np.zeros(rows, bool)
    if _has_units(data):
        count = np.clip(round(share * units), 1, units - 1)
        ranks = rng.permutation(units) if data.independent else np.arange(units)[::-1]
        return (ranks < count)[data.units[data.owner]]
    wanted = max(round(share * rows), 1)
    nearest = data.starts[np.abs(rows - data.starts - wanted).argmin()]
    whole = nearest > 0 and abs(rows - nearest - wanted) <= LEEWAY * wanted
    return np.arange(rows) >= (nearest if whole else rows - wanted)


def validation_rows(train: Trajectories, seed: int) -> Array:
    """Whole units or recordings where there are enough, or else one stretch of each recording.

    No claim rests on these rows, so their choice may look at the values.
    """
    if _has_units(train):
        return set_aside(train, VALIDATION_SHARE, random_stream(seed, "validation"))
    # From all over the list, since neighbours are often repeats of one experiment.
    count = max(round(VALIDATION_SHARE * len(train)), 1)
    held = np.isin(train.owner, len(train) - 1 - np.arange(count) * len(train) // count)
    if abs(held.mean() - VALIDATION_SHARE) <= LEEWAY * VALIDATION_SHARE:
        return held
    spread = Scaling.of(train).spread[: train.states.shape[1]]
    sizes = np.maximum(np.round(VALIDATION_SHARE * train.lengths).astype(int), 1)
    firsts = [
        _last_lively(train.states[start : start + length] / spread, size)
        for start, length, size in zip(train.starts, train.lengths, sizes, strict=True)
    ]
    past = train.time - np.array(firsts)[train.owner]
    return np.asarray((past >= 0) & (past < sizes[train.owner]))


def without(data: Trajectories, rows: Array) -> Trajectories:
    """A trajectory for each stretch that remains once the `rows` that are true are taken out."""
    kept = np.flatnonzero(~rows)
    opens = np.flatnonzero((np.diff(kept, prepend=-2) > 1) | (data.time[kept] == 0))
    if len(opens) == len(np.unique(data.owner[kept[opens]])):
        return data.keep(~rows)  # This copies nothing of a single recording.
    return data.windows(kept[opens], np.diff(opens, append=len(kept)))


def _has_units(data: Trajectories) -> bool:
    return data.unit_count > 1 and (data.independent or data.groups is not None)


def _last_lively(states: Array, size: int) -> int:
    """The first row of the last stretch of `size` standardised rows that is not at rest."""
    if size < FEWEST_ROWS:
        return len(states) - size
    firsts = np.linspace(len(states) - size, size // 2, POSITIONS).astype(int)
    stride = 1 + size // MOST_ROWS
    spreads = [moments(states[first : first + size : stride])[1] for first in firsts]
    motion = np.sqrt(np.mean(np.square(spreads), axis=1))
    return int(firsts[np.argmax(motion >= min(REST_OF_ALL, REST_OF_LIVELIEST * motion.max()))])
