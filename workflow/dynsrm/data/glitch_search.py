"""Finding glitches: wrong readings that explain a surprise far beyond the data's own tail."""

from dataclasses import dataclass, replace

import numpy as np

from dynsrm.compute.arrays import Array, blocks
from dynsrm.data.anchors import resolution
from dynsrm.data.explanations import LEFT, LONGEST_BURST, SURPRISE, Surprises, explanations
from dynsrm.data.forecaster import MOST_ROWS, Forecaster, fit_forecaster, windows_at
from dynsrm.data.tails import beyond_the_tail
from dynsrm.data.trajectories import Trajectories

# An error below this share of a signal's spread is never a glitch.
LEAST_SHARE = 0.02
# A value is wild this many widths outside the central 96% of its signal.
WILD = 3
# A signal with fewer repeated readings than this is noisy, and never rests on one value.
REPEATS = 0.25
# Glitches within a few rows of each other are found one a round.
ROUNDS = 5
# A forecast whose errors pass this share of the signal's spread cannot stand in for a reading.
ROUGH = 0.25

CELL = np.dtype(
    [
        ("row", int),
        ("signal", int),
        ("estimate", float),
        ("exact", bool),
        # The surprise that the cell explains: its row, its state and its size.
        ("surprise", int),
        ("state", int),
        ("size", float),
        ("confirmed", bool),
    ]
)


@dataclass(frozen=True)
class Glitches:
    """The wrong cells. `signals` count the states, then the inputs. An estimate may be NaN."""

    rows: Array
    signals: Array
    estimates: Array


def find_glitches(data: Trajectories) -> Glitches:
    """In time linear in the rows. Signals that are constant or often missing are passed over."""
    values = np.hstack([data.states, data.inputs], dtype=float)
    sample = values[:: 1 + len(values) // MOST_ROWS | 1]
    dense = np.isfinite(sample).mean(axis=0) >= 0.5
    signals = np.flatnonzero(dense & (np.fmax.reduce(sample) > np.fmin.reduce(sample)))
    n = int(np.count_nonzero(signals < data.states.shape[1]))
    nothing = Glitches(np.zeros(0, int), np.zeros(0, int), np.zeros(0))
    if not n:
        return nothing
    sample = sample[:, signals]
    if len(signals) < values.shape[1]:
        values = values.take(signals, axis=1)
    low, centre, high = np.nanquantile(sample, [0.02, 0.5, 0.98], axis=0)
    width = np.where(high > low, high - low, np.inf)
    wild = (values < low - WILD * width) | (values > high + WILD * width)
    spread = np.where(high > low, (high - low) / 4, np.nanmax(np.abs(sample - centre), axis=0))
    values -= centre
    values /= spread
    # So that no square overflows.
    values.clip(-1e30, 1e30, out=values)

    stuck = np.nonzero(_stuck(values[:, :n], wild[:, :n], data.owner))
    values[stuck] = np.nan
    view = replace(data, states=values[:, :n], inputs=values[:, n:])
    least = np.maximum(resolution(sample[:, :n]) / spread[:n] / 2, LEAST_SHARE / SURPRISE)
    forecaster = fit_forecaster(values, view.age, wild, least)
    if forecaster is None:
        return nothing
    cells, errors = _explained(forecaster, values, wild, view)
    cells = cells[_significant(cells, errors)]
    smooth = np.append(forecaster.scales[-1, 1] < ROUGH, np.ones(len(signals) - n, bool))
    at = cells["signal"]
    estimates = np.where(cells["exact"] & smooth[at], cells["estimate"], np.nan)
    idle_rows, idle = _idle_inputs(view, wild[:, n:])
    lost_rows, lost = np.append(stuck[0], idle_rows), np.append(stuck[1], n + idle)
    return Glitches(
        np.append(cells["row"], lost_rows),
        signals[np.append(at, lost)],
        np.append(estimates * spread[at] + centre[at], np.full(len(lost), np.nan)),
    )


def _explained(
    forecaster: Forecaster, values: Array, wild: Array, view: Trajectories
) -> tuple[Array, Array]:
    """The cells that explain surprises, which are replaced in `values`, and the errors left."""
    found, ages = [np.zeros(0, CELL)], view.age
    errors = forecaster.errors(values, ages)
    reach = forecaster.lags + LONGEST_BURST
    for _ in range(ROUNDS):
        rows = np.unique(np.nonzero(errors > SURPRISE)[0])
        before = errors[rows - 1].max(axis=1)
        rows = rows[(before <= SURPRISE) | (before < LEFT**2 * errors[rows].max(axis=1))]
        cells = np.concatenate(
            [found[0]]
            + [
                _explain(forecaster, values, ages, wild, rows[part])
                for part in blocks(len(rows), reach * values.shape[1], cells=2**19)
            ]
        )
        # A surprise soon after a glitch may be its echo.
        rows = np.unique(cells["surprise"])
        firsts = rows[np.diff(rows, prepend=-reach) >= reach]
        cells = cells[np.isin(cells["surprise"], firsts)]
        if not len(cells):
            break
        _measure(cells, errors)
        values[cells["row"], cells["signal"]] = cells["estimate"]
        found.append(cells)
        if np.isnan(cells["estimate"]).any():
            ages = replace(view).age
        near = np.unique((firsts[:, None] + np.arange(-1, reach)).clip(0, len(values) - 1))
        errors[near] = forecaster.forecast(windows_at(values, near, forecaster.lags), ages[near])[1]
    return np.concatenate(found), errors[ages > 0]


def _measure(cells: Array, errors: Array) -> None:
    """Fill in each surprise's state and size. Inputs and first rows may show more a row later."""
    rows = cells["surprise"]
    after = np.minimum(rows + 1, len(errors) - 1)
    of_states = np.isin(rows, rows[(cells["signal"] < errors.shape[1]) & (cells["row"] == rows)])
    sizes = np.where(of_states[:, None], errors[rows], np.maximum(errors[rows], errors[after]))
    cells["state"], cells["size"] = sizes.argmax(axis=1), sizes.max(axis=1)


def _explain(forecaster: Forecaster, values: Array, ages: Array, wild: Array, rows: Array) -> Array:
    """The cells of the first explanation that holds for each surprising row."""
    found = []
    for explain in explanations(inputs=values.shape[1] > forecaster.states):
        around = (windows_at(x, rows, forecaster.lags, LONGEST_BURST) for x in (values, ages, wild))
        seen = Surprises(forecaster, *around)
        # Past the end of the data, the last row is repeated.
        seen.ages[:, forecaster.lags :][
            rows[:, None] + np.arange(LONGEST_BURST + 1) >= len(ages)
        ] = 0
        mended = explain(seen)
        changed = (mended.values != seen.values) & ~np.isnan(seen.values)
        index, offset, signal = np.nonzero(changed & mended.holds[:, None, None])
        cells = np.zeros(len(index), CELL)
        cells["row"], cells["signal"] = rows[index] + offset - forecaster.lags, signal
        cells["estimate"], cells["exact"] = (
            mended.values[index, offset, signal],
            mended.exact[index],
        )
        cells["surprise"], cells["confirmed"] = rows[index], mended.confirmed[index]
        found.append(cells)
        rows = rows[~mended.holds]
    return np.concatenate(found)


def _significant(cells: Array, errors: Array) -> Array:
    """Whether each cell's surprise lies beyond the tail of its state's errors."""
    passed = np.zeros(len(cells), bool)
    for state in np.unique(cells["state"]):
        ours = cells["state"] == state
        _, firsts, each = np.unique(cells["surprise"][ours], return_index=True, return_inverse=True)
        suspects = cells[ours][firsts]
        passed[ours] = beyond_the_tail(suspects["size"], suspects["confirmed"], errors[:, state])[
            each
        ]
    return passed


def _stuck(values: Array, wild: Array, owner: Array) -> Array:
    """Runs of one wild value in a signal that seldom repeats itself, as a lost sensor leaves."""
    stuck = np.zeros(values.shape, bool)
    for signal in np.flatnonzero(wild.any(axis=0)):
        column, far = values[:, signal], wild[:, signal]
        repeats = (column[1:] == column[:-1]) & (owner[1:] == owner[:-1])
        if repeats[~far[1:]].mean() > REPEATS:
            continue
        firsts = np.flatnonzero(np.append(True, ~repeats))
        lengths = np.diff(firsts, append=len(column))
        # A signal that climbs to a sensor's limit has wild values on the way.
        padded = np.pad(far, 1)
        lost = far[firsts] & (lengths > 1) & ~padded[firsts] & ~padded[firsts + lengths + 1]
        stuck[:, signal] = np.repeat(lost, lengths)
    return stuck


def _idle_inputs(data: Trajectories, wild: Array) -> tuple[Array, Array]:
    """Inputs in last rows, far from all that act. No state shows them, but they skew scales."""
    last = data.starts + data.lengths - 1
    index, channels = np.nonzero(wild[last])
    if not len(index):
        return index, channels
    largest = np.fmax.reduce(np.abs(np.delete(data.inputs, last, axis=0)))
    far = np.abs(data.inputs[last[index], channels]) > 2 * WILD * largest[channels]
    return last[index[far]], channels[far]
