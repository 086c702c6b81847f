"""Trajectories on their real times, and signals that are read at different times."""

from dataclasses import replace

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.data.period import about_one_period, find_period, keeps_period, pauses
from dynsrm.data.segments import evenly
from dynsrm.data.trajectories import Trajectories

# Missing readings are few while they cost at most this number, or this share, of the steps.
FEW_LOST, FEW_LOST_SHARE = 5, 0.1
# An input is held over holes of up to this many times their median length.
LONGEST_HOLD = 10
# Jitter matters once it causes this share of the error of interpolating a row from its neighbours.
JITTER_SHARE = 0.3
NEIGHBOURS, FEWEST_ROWS, MOST_ROWS = 3, 10, 20_000


def on_times(data: Trajectories, times: Array) -> Trajectories:
    """`data` with its period, and a row of NaN at each gap. `times` rise within a trajectory."""
    period, gaps, uneven = find_period(times, data.owner)
    data = data.with_signals(period=period or data.signals.period, uneven=uneven, bridged=uneven)
    stamps = times - times[data.starts][data.owner]
    if not uneven and np.abs(stamps - data.elapsed).max() <= 1e-3 * (period or 1):
        return data
    return _with_gaps(replace(data, stamps=stamps), gaps)


def _with_gaps(data: Trajectories, gaps: Array) -> Trajectories:
    """With a row of NaN before each of the rows `gaps`, whose place it has."""
    data = data.taken(np.insert(np.arange(len(data.states)), gaps, gaps))
    for values in (data.states, data.inputs, data.elapsed):
        values[gaps + np.arange(len(gaps))] = np.nan
    return data


def as_uneven(data: Trajectories) -> Trajectories:
    """With each row at its own time. Of the gaps, only long pauses still cut."""
    if data.signals.uneven:
        return data
    data = replace(data, stamps=data.elapsed).with_signals(uneven=True, bridged=True)
    rows = np.flatnonzero(~np.isnan(data.elapsed))
    if len(rows) == len(data.states) or len(rows) < 2:
        return data
    paused = rows[:-1][pauses(np.diff(data.elapsed[rows]).clip(min=0))] + 1
    return data.taken(np.union1d(rows, paused))


def as_even(data: Trajectories, period: float) -> Trajectories | None:
    """With a gap at each step that is not about one `period`. None unless most steps are."""
    after = np.flatnonzero((data.time > 0) & data.passable & np.roll(data.passable, 1))
    steps = data.steps[after - 1]
    ordinary = about_one_period(steps, period)
    if 2 * ordinary.sum() <= len(steps) or not keeps_period(steps[ordinary], period):
        return None
    return _with_gaps(data.with_signals(period=period, uneven=False), after[~ordinary])


def bridged_if_needed(data: Trajectories) -> Trajectories:
    """Where missing values are too many to cut at, inputs are held and readings are bridged."""
    data = _with_inputs_held(data)
    if data.signals.bridged or data.measured.all():
        return data
    bridged = data.with_signals(bridged=True)
    after_a_reading = bridged.count_within(bridged.scored) > 1
    steps = int((bridged.scored & after_a_reading & (bridged.age > 0)).sum())
    return bridged if _many(steps - data.transitions, steps) else data


def _many(lost: int, steps: int) -> bool:
    return lost > max(FEW_LOST, FEW_LOST_SHARE * steps)


def _with_inputs_held(data: Trajectories) -> Trajectories:
    """An input that is read on rows of its own keeps each value until the next."""
    missing = np.isnan(data.inputs)
    if not missing.any():
        return data
    inputs, rows, gaps = data.inputs.copy(), np.arange(len(missing)), np.isnan(data.elapsed)
    held, present = [], np.asarray(~np.isnan(data.states).all(axis=1) | ~missing.all(axis=1))
    for name, column, hole in zip(data.signals.inputs, inputs.T, missing.T, strict=True):
        last = np.maximum.accumulate(np.where(~hole | gaps | (data.time == 0), rows, 0))
        # The row before each reading that ends a hole.
        ends = np.flatnonzero(hole[:-1] & ~hole[1:] & (data.time[1:] > 0) & present[:-1])
        if _many(len(ends), int((~hole).sum())):
            near = rows - last <= LONGEST_HOLD * max(np.median(ends - last[ends]), 1)
            column[near] = column[last[near]]
            held.append(name)
    remarks = (f'"{name}" is not read on every row, and keeps its last value.' for name in held)
    return replace(data, inputs=inputs, remarks=(*data.remarks, *remarks))


def jitter_matters(data: Trajectories) -> bool:
    """Whether some state lies on a much smoother curve at its stamps than at even times."""
    if data.stamps is None or data.signals.uneven:
        return False
    last = np.flatnonzero(data.in_pieces.age >= 2 * NEIGHBOURS)
    if len(last) < FEWEST_ROWS:
        return False
    rows, offsets = evenly(last - NEIGHBOURS, MOST_ROWS), np.arange(-NEIGHBOURS, NEIGHBOURS + 1)
    window = rows[:, None] + offsets
    stamps = (data.stamps[window] - data.stamps[rows, None]) / (data.signals.period or 1)
    if np.abs(stamps - offsets).max() < 1e-3:
        return False
    stamped, even = (
        np.median(np.abs(np.einsum("rk,rkn->rn", _differences(t), data.states[window])), axis=0)
        for t in (stamps, np.broadcast_to(offsets, window.shape))
    )
    margin = 1 + 4 / np.sqrt(len(rows))
    return bool((margin * stamped**2 < (1 - JITTER_SHARE) * even**2).any())


def _differences(times: Array) -> Array:
    """Weights of the highest divided difference, scaled so that white noise keeps its size."""
    apart = times[:, :, None] - times[:, None] + np.eye(times.shape[1])
    weights = 1 / apart.prod(axis=2)
    return weights / np.linalg.norm(weights, axis=1, keepdims=True)


def timing_remarks(data: Trajectories) -> list[str]:
    """Which classes the times and the missing readings leave, and why."""
    if data.signals.uneven:
        steps = data.steps[np.flatnonzero(data.age > 0) - 1]
        span = f"{steps.min():.3g} to {steps.max():.3g} {data.signals.time_unit}".strip()
        return [
            f"The times are uneven, with steps from {span}. Models in continuous time follow each "
            "step for as long as it lasts. Maps step by one period, so they stand aside."
        ]
    if not data.signals.bridged:
        return []
    return [
        f"{np.isnan(data.states).mean():.0%} of the readings are missing. Runs go on across them, "
        "and errors count the readings that exist. Maps learn only from consecutive rows in which "
        "every state is read, and stand aside if there are none."
    ]
