"""Finding trajectories that share rows, and joining overlapping windows into their recording."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from dynsrm.compute.arrays import Array, complete
from dynsrm.data.anchors import Anchors
from dynsrm.data.trajectories import Trajectories
from dynsrm.errors import InputError

CANDIDATES = 8
# Overlaps of this share of a typical trajectory's changes must be provable, or else rare.
SOUGHT, RARE = 0.4, 0.2
MOST_PROBED, FEWEST_COMPARED = 1000, 10

# (a, b, offset): trajectory b repeats a's rows from `offset`, until either ends.
Overlap = tuple[int, int, int]


def find_overlaps(anchors: Anchors) -> list[Overlap]:
    """The overlaps that are too long for chance."""
    if len(anchors.data) < 2:
        return []
    return [
        overlap
        for candidates in _candidates(anchors, anchors.length)
        for overlap in candidates[:CANDIDATES]
        if _holds(anchors, overlap)
    ]


def may_hide_overlaps(anchors: Anchors, first: int = 0) -> bool:
    """Whether the trajectories from `first` on often overlap others, too briefly for a proof."""
    count, sought = len(anchors.data) - first, _sought(anchors, first)
    if not 0 < sought < anchors.length:
        return not sought
    stride = 1 + count // MOST_PROBED
    doubtful = sum(
        len(candidates) > CANDIDATES or any(_holds(anchors, overlap) for overlap in candidates)
        for candidates in _candidates(anchors, sought, np.arange(first, first + count, stride))
    )
    return doubtful * stride > RARE * count


def mostly_copied(data: Trajectories, originals: int) -> bool:
    """Whether the later trajectories mostly repeat the first `originals`, to single precision."""
    states, inputs = (
        values.clip(-1e38, 1e38).astype(np.float32).astype(float)
        for values in (data.states, data.inputs)
    )
    anchors = Anchors(replace(data, states=states, inputs=inputs))
    first, second = np.split(anchors.states, [data.starts[originals]])
    if np.array_equal(first, second) and len(anchors.changes):
        return True

    def shares(count: int) -> tuple[float, float]:
        """Of later runs found among the originals, and of the originals' runs found twice."""
        rows, keys = anchors.runs(count)
        later = data.owner[rows] >= originals
        counts = np.unique(keys[~later], return_counts=True)[1]
        return (
            np.isin(keys[later], keys[~later]).sum() / max(later.sum(), 1),
            counts[counts > 1].sum() / max(counts.sum(), 1),
        )

    if shares(anchors.length)[0] > 0.5:
        return True
    # Shorter runs repeat by chance, but no more often in new data than among the originals.
    count = 2 * _sought(anchors, originals)
    if not 0 < count < anchors.length or min(originals, len(data) - originals) < FEWEST_COMPARED:
        return False
    copied, chance = shares(count)
    return copied > max(0.9, chance + 0.6)


def _sought(anchors: Anchors, first: int) -> int:
    """The changes in the shortest overlap that matters: 0 if most trajectories never change."""
    changes = np.bincount(anchors.data.owner[anchors.changes], minlength=len(anchors.data))
    typical = int(np.median(changes[first:]))
    return max(int(SOUGHT * typical), min(typical, 1))


def _candidates(
    anchors: Anchors, count: int, among: Array | None = None
) -> Iterator[list[Overlap]]:
    """For each trajectory, a few places where its first `count` changes appear in others."""
    data = anchors.data
    rows, keys = anchors.runs(count)
    owners = data.owner[rows]
    heads = np.flatnonzero(np.diff(owners, prepend=-1))
    if among is not None:
        heads = heads[np.isin(owners[heads], among)]
    repeats = np.flatnonzero(np.isin(keys, keys[heads]))
    repeats = repeats[np.lexsort((data.time[rows[repeats]], keys[repeats]))]
    first, last = (np.searchsorted(keys[repeats], keys[heads], side) for side in ("left", "right"))
    for index in np.flatnonzero(last - first > 1):
        head, found = heads[index], []
        for match in repeats[first[index] : last[index]][: CANDIDATES + 2]:
            a, b = int(owners[match]), int(owners[head])
            offset = int(data.time[rows[match]] - data.time[rows[head]])
            if a != b:
                found.append((a, b, offset) if offset >= 0 else (b, a, -offset))
        yield found


def _holds(anchors: Anchors, overlap: Overlap) -> bool:
    (a, b, offset), data = overlap, anchors.data
    length = min(data.lengths[a] - offset, data.lengths[b])
    ours, theirs = data.starts[a] + offset, data.starts[b]
    # The last row's inputs act on nothing.
    return all(
        np.array_equal(hashes[ours : ours + rows], hashes[theirs : theirs + rows])
        for hashes, rows in ((anchors.states, length), (anchors.inputs, length - 1))
    )


def stitch(data: Trajectories, overlaps: list[Overlap]) -> Trajectories:
    """Join overlapping windows, so that no row counts twice or lands on both sides of a split."""
    neighbours = defaultdict(list)
    for a, b, offset in overlaps:
        neighbours[a].append((b, offset))
        neighbours[b].append((a, -offset))
    firsts, roots, lengths, total = np.full(len(data), -1), [], [], 0
    for root in range(len(data)):
        if firsts[root] >= 0:
            continue
        offsets, queue = {root: 0}, [root]
        for window in queue:
            for other, offset in neighbours[window]:
                if other not in offsets:
                    offsets[other] = offsets[window] + offset
                    queue.append(other)
        begins = np.array(list(offsets.values())) - min(offsets.values())
        firsts[queue] = total + begins
        roots.append(root)
        lengths.append(int((begins + data.lengths[queue]).max()))
        total += lengths[-1]

    rows = firsts[data.owner] + data.time
    states, inputs = (np.full((total, v.shape[1]), np.nan) for v in (data.states, data.inputs))
    known = complete(data.inputs)
    states[rows], inputs[rows[known]] = data.states, data.inputs[known]
    if not np.array_equal(states[rows], data.states, equal_nan=True):
        a, b, _ = overlaps[0]
        raise InputError(
            f"Trajectories {a} and {b} share rows, and they are not windows of one recording. "
            "Give each recording once, whole."
        )
    places = None
    if data.places is not None:
        places = np.zeros((total, 2), data.places.dtype)
        places[rows] = data.places
    groups = None if data.groups is None else data.groups[roots]
    joined = replace(data, states=states, inputs=inputs, lengths=np.array(lengths), stamps=None)
    if data.signals.uneven:
        steps, inner = np.zeros(total), np.flatnonzero(data.time > 0)
        steps[rows[inner]] = data.steps[inner - 1]
        stamps = np.cumsum(steps)
        joined = replace(joined, stamps=stamps - stamps[joined.starts][joined.owner])
    return replace(joined, groups=groups, places=places)
