"""Free runs of any map, in NumPy: a step costs little more for many rows than for one."""

from collections.abc import Callable

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.data.trajectories import Trajectories

# From the states so far and some rows, to the predictions of those rows.
Step = Callable[[Array, Array], Array]

# A few long runs are cut into stretches of this many steps.
STRETCH, FEW_RUNS = 200, 20
# How many stretches the system may take to forget its start.
PATIENCE = 3
# Two predictions agree within this share of a state's size, plus a few of the map's own roundings.
AGREEMENT, ROUNDINGS = 1e-12, 4
# They never agree if they differ by this share of the state, or of its range.
DIGITS = 1e-6


def step_runs(step: Step, runs: Trajectories, known: int, history: int) -> Array:
    """`runs.states`, with all but each run's first `known` rows predicted."""
    states, ends = runs.states.copy(), runs.starts + runs.lengths
    firsts = runs.starts + known
    long = (ends - firsts).max(initial=0) > 4 * PATIENCE * STRETCH
    if long and len(runs) <= FEW_RUNS and history < STRETCH:
        firsts = _step_stretches(step, states, runs, known, history)
    order = np.argsort(firsts - ends, kind="stable")
    firsts, left = firsts[order], (ends - firsts)[order]
    times = np.arange(left.max(initial=0))
    for time, count in zip(times.tolist(), np.searchsorted(-left, -times).tolist(), strict=True):
        rows = firsts[:count] + time
        states[rows] = step(states, rows)
    return states


def _step_stretches(
    step: Step, states: Array, runs: Trajectories, known: int, history: int
) -> Array:
    """Run all stretches at once, each from a guess, and return each run's first unsettled row.

    Each then goes on into the next and overwrites it, until the two agree on a whole `history`. A
    driven, stable system forgets the guess that soon. Any other is left to plain steps.
    """
    ends, free = runs.starts + runs.lengths, runs.time >= known
    states[free] = states[(runs.starts + known - 1)[runs.owner[free]]]
    rows = np.flatnonzero(free & ((runs.time - known) % STRETCH == 0))
    agreed, tolerance = np.zeros(len(rows), int), np.zeros(states.shape[1])
    for time in range((1 + PATIENCE) * STRETCH):
        predicted = step(states, rows)
        if time == STRETCH:
            rounding = np.abs(step(states * (1 + AGREEMENT), rows) - predicted)
            allowed = AGREEMENT * np.abs(predicted) + ROUNDINGS * rounding
            # A slow drift beside a large offset must not pass for rounding.
            allowed = np.minimum(np.median(allowed, axis=0), DIGITS * np.ptp(predicted, axis=0))
            tolerance = np.nan_to_num(allowed, posinf=0)
        if time >= STRETCH:
            # A state near zero may grow again, so it must agree in its own digits.
            near = np.abs(predicted - states[rows]) <= np.minimum(
                tolerance, DIGITS * np.abs(predicted)
            )
            agreed = (agreed + 1) * near.all(axis=1)
        states[rows] = predicted
        going = (agreed < history) & (rows + 1 < ends[runs.owner[rows]])
        rows, agreed = rows[going] + 1, agreed[going]
        if not len(rows):
            break
    np.minimum.at(ends, runs.owner[rows], rows)
    return ends
