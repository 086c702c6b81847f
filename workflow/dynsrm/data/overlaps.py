"""Finding trajectories that share rows, and joining overlapping windows into their recording."""

import math
from collections import defaultdict
from dataclasses import replace

import numpy as np

from dynsrm.compute.arrays import Array, blocks, complete
from dynsrm.data.trajectories import Trajectories
from dynsrm.errors import InputError

MOST_ROWS_FOR_RESOLUTION = 20_000
CANDIDATES = 8
# Coarse readings repeat by chance. A match must hold this many bits more than chance offers.
SPARE_BITS = 12
FINE_BITS = 10

# (a, b, offset): trajectory b repeats a's rows from `offset`, until either ends.
Overlap = tuple[int, int, int]


def resolution(data: Trajectories) -> Array:
    """The least difference between two readings of each state, or 0 for a constant one."""
    gaps = np.diff(np.sort(data.states[:MOST_ROWS_FOR_RESOLUTION], axis=0), axis=0)
    least = np.where(gaps > 0, gaps, np.inf).min(axis=0, initial=np.inf)
    return np.where(np.isinf(least), 0, least)


def _hashes(data: Trajectories) -> Array:
    """A number for each row, equal for equal states."""
    factors = (
        np.random.default_rng(0).integers(2**63, size=data.states.shape[1], dtype=np.uint64) * 2 + 1
    )
    hashes = np.empty(len(data.states), np.uint64)
    for rows in blocks(*data.states.shape):
        bits = np.ascontiguousarray(data.states[rows] + 0.0).view(np.uint64)
        mixed = (bits ^ (bits >> 32)) * factors
        hashes[rows] = (mixed ^ (mixed >> 29)).sum(axis=1)
    return hashes


def _changes_needed(data: Trajectories) -> int:
    steps = np.abs(np.diff(data.states[:MOST_ROWS_FOR_RESOLUTION], axis=0))
    bits = [
        math.log2(np.median(column[column > 0]) / unit)
        for column, unit in zip(steps.T, resolution(data), strict=True)
        if unit and (column > 0).any()
    ]
    wanted = math.log2(len(data.states) * len(data)) + SPARE_BITS
    # The last digits of fine readings are independent. Coarse ones move together, and rest at
    # common values, so only the finest counts, and the row before the first change does not.
    if fine := sum(count for count in bits if count > FINE_BITS):
        return max(math.ceil(wanted / fine) - 1, 1)
    return math.ceil(wanted / max([1, *bits]))


def _anchors(data: Trajectories, hashes: Array) -> tuple[Array, Array]:
    """Each run of changes that is too long to repeat by chance: its first row, and its hash."""
    needed = _changes_needed(data)
    changes = np.flatnonzero((hashes != np.roll(hashes, 1)) & (data.age > 0))
    owners = data.owner[changes]
    anchors = np.flatnonzero(owners[: max(len(changes) - needed + 1, 0)] == owners[needed - 1 :])
    keys = hashes[changes[anchors] - 1]
    for lag in range(needed):
        keys = keys * np.uint64(0x9E3779B97F4A7C15) + hashes[changes[anchors + lag]]
    return changes[anchors], keys


def mostly_copied(data: Trajectories, originals: int) -> bool:
    """Whether the later trajectories mostly repeat the first `originals`, to single precision."""
    rounded = replace(data, states=data.states.clip(-1e38, 1e38).astype(np.float32).astype(float))
    rows, keys = _anchors(rounded, _hashes(rounded))
    later = data.owner[rows] >= originals
    return 2 * np.isin(keys[later], keys[~later]).sum() > later.sum()


def find_overlaps(data: Trajectories) -> list[tuple[int, int, int]]:
    """Each (a, b, offset) where trajectory b repeats a's rows from `offset`, until either ends."""
    if len(data) < 2:
        return []
    hashes = _hashes(data)
    rows, keys = _anchors(data, hashes)
    owners = data.owner[rows]
    heads = np.flatnonzero(np.diff(owners, prepend=-1))
    repeats = np.flatnonzero(np.isin(keys, keys[heads]))
    repeats = repeats[np.lexsort((data.time[rows[repeats]], keys[repeats]))]
    first, last = (np.searchsorted(keys[repeats], keys[heads], side) for side in ("left", "right"))

    found = []
    for index in np.flatnonzero(last - first > 1):
        head, matches = heads[index], repeats[first[index] : last[index]]
        for match in matches[:CANDIDATES]:
            a, b = int(owners[match]), int(owners[head])
            offset = int(data.time[rows[match]] - data.time[rows[head]])
            if offset < 0:
                a, b, offset = b, a, -offset
            length = min(data.lengths[a] - offset, data.lengths[b])
            ours, theirs = (
                hashes[row : row + length] for row in (data.starts[a] + offset, data.starts[b])
            )
            if a != b and np.array_equal(ours, theirs):
                found.append((a, b, offset))
    return found


def stitch(data: Trajectories, overlaps: list[tuple[int, int, int]]) -> Trajectories:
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
    acting = complete(data.inputs)
    states[rows], inputs[rows[acting]] = data.states, data.inputs[acting]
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
    return replace(
        data, states=states, inputs=inputs, lengths=np.array(lengths), groups=groups, places=places
    )
