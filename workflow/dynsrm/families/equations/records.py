"""Choosing the rows that a fit sees, and guessing where their runs begin."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.data.scaling import moments
from dynsrm.data.segments import Segments, cut_segments
from dynsrm.data.trajectories import Trajectories
from dynsrm.families.equations.prediction_error import Record
from dynsrm.families.equations.system import System
from dynsrm.families.symbolic.formulas import split_lag
from dynsrm.solvers.bounded import Bounds

# A record is thinned until a state moves by about this share of its spread from row to row.
LARGEST_MOVE = 0.25


def cut(
    data: Trajectories, feedthrough: bool, rows: int, most_rows: int, every: int = 1
) -> Segments:
    """Runs of about `rows` rows, each `every` rows apart. No missing reading ends one."""
    timed = replace(data, inputs=np.column_stack([data.inputs, data.steps, data.elapsed]))
    timed = timed.with_signals(bridged=True)
    whole = cut_segments(timed, feedthrough, rows * every, most_rows * every, min(2 * every, rows))
    if every == 1:
        return whole
    kept = whole.time % every == 0
    inputs = whole.inputs[kept]
    inputs[:, -2] = np.add.reduceat(whole.inputs[:, -2], np.flatnonzero(kept))
    return Segments(whole.states[kept], inputs, -(-whole.lengths // every), whole.firsts)


def thinning(data: Trajectories, most_rows: int) -> int:
    """How many rows a field may take as one. Inputs change from row to row, so they allow none."""
    every, spread = 1, moments(data.states)[1]
    if data.signals.inputs or not data.measured.all():
        return every
    while len(data.states) >= (longer := every + 1 + every // 3) * most_rows:
        later = np.flatnonzero(data.age >= longer)[:: 1 + len(data.states) // 5000]
        if data.typical_length < 20 * longer:
            break
        moves = np.sqrt(np.mean((data.states[later] - data.states[later - longer]) ** 2, axis=0))
        if (moves > LARGEST_MOVE * spread).any():
            break
        every = longer
    return every


def magnitudes(values: Array, otherwise: Array | float) -> Array:
    """Each column's root mean square, without what is not finite."""
    sizes = np.hypot(*moments(np.where(np.isfinite(values), values, np.nan)))
    return np.where((sizes > 1e-100) & (sizes < 1e100), sizes, otherwise)


def with_read_sizes(system: System, segments: Segments) -> System:
    sizes, read = system.accuracy.sizes.copy(), magnitudes(segments.states, 1)
    for signal, state in system.direct.items():
        sizes[state] = read[signal]
    return system.tuned(sizes=sizes)


def record_for(
    system: System, segments: Segments, hidden: Array, initial: Mapping[str, float]
) -> Record:
    """A state starts at its first reading, or else at `hidden`. At time 0, `initial` is known."""
    firsts, size = segments.edges[:-1], len(system.states)
    centre = np.zeros((len(firsts), size)) + hidden
    reach = np.tile(system.accuracy.sizes, (len(firsts), 1))
    for signal, state in system.direct.items():
        read = np.flatnonzero(~np.isnan(segments.states[:, signal]))
        same = system.rows_of(state) & [not name.startswith("@") for name in system.states]
        if len(read):
            nearest = read[np.minimum(np.searchsorted(read, firsts), len(read) - 1)]
            centre[:, same] = segments.states[nearest, signal, None]
    begins = segments.inputs[firsts, -1] <= 0
    for state, value in enumerate(initial_values(system, initial)):
        if not np.isnan(value):
            centre[begins, state], reach[begins, state] = value, 0
    return Record(segments, centre, reach, Bounds.none(size))


def initial_values(system: System, initial: Mapping[str, float]) -> Array:
    """For each state, with NaN for an unknown one."""
    return np.array([initial.get(split_lag(name)[0], np.nan) for name in system.states])
