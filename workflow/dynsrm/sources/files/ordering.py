"""Which rows of a table make up each trajectory, and in which order."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from dynsrm.compute.arrays import Array
from dynsrm.data.period import find_period
from dynsrm.sources.files import cells
from dynsrm.sources.files.notes import Note
from dynsrm.sources.files.table import Table

HOUR, DAY = 3600, 86400
# Clocks are put back in the small hours, to no later than this.
LATEST_CLOCK_CHANGE = 4 * HOUR
# With more repeated stamps than this share, the stamps are too coarse for the rows.
MOST_REPEATS = 0.25


@dataclass(frozen=True)
class Order:
    """`rows` of the table, trajectory by trajectory. `owner` numbers each one's trajectory."""

    rows: Array
    owner: Array
    notes: tuple[Note, ...] = ()

    def without(self, dropped: Array, table: Table, what: str) -> "Order":
        if not dropped.any():
            return self
        notes = self.notes + table.note(what, self.rows[dropped])
        return Order(self.rows[~dropped], pd.factorize(self.owner[~dropped])[0], notes)

    def steps(self, times: Array) -> Array:
        """The time from each row to the next, or NaN where that starts another trajectory."""
        return np.where(np.diff(self.owner) == 0, np.diff(times[self.rows]), np.nan)


def grouped(table: Table, label_columns: list[int], backwards: bool = False) -> Order:
    """A trajectory for each combination of labels, in order of first appearance."""
    rows, owner = np.arange(len(table)), table.owner
    if not label_columns and not backwards:
        return Order(rows, owner)
    # Trajectories that the format keeps apart have an order of their own.
    rows = np.lexsort((-rows, owner)) if backwards else rows
    for column in label_columns:
        codes, found = cells.labels(table, column)
        owner = pd.factorize(owner * len(found) + codes[rows])[0]
    order = np.argsort(owner, kind="stable")
    return Order(rows[order], owner[order])


def in_time(
    table: Table, label_columns: list[int], times: Array, dated: bool, signals: list[Array]
) -> tuple[Order, Array]:
    """The rows oldest first and each once, and the `times` without the hour that a clock repeats.

    Any other time that fails to rise is left for `require_rising` to name.
    """
    order = grouped(table, label_columns)
    steps = order.steps(times)
    if not (steps <= 0).any() and not np.isnan(times).any():
        return order, times
    if (steps < 0).sum() > 2 * (steps > 0).sum():
        order = grouped(table, label_columns, backwards=True)
        # The runs themselves may be listed oldest first.
        starts = times[order.rows[np.diff(order.owner, prepend=-1) > 0]]
        if (np.diff(starts) < 0).all():
            turned = np.argsort(-order.owner, kind="stable")
            order = Order(order.rows[turned], order.owner[-1] - order.owner[turned])
        order = replace(order, notes=table.note("Newest first, so read backwards", order.rows))
    order = order.without(np.isnan(times[order.rows]), table, "Left out for want of a time")
    frame = pd.DataFrame(
        dict(enumerate([order.owner, *(c[order.rows] for c in (times, *signals))]))
    )
    order = order.without(frame.duplicated().to_numpy(), table, "Written twice, and counted once")
    return _without_repeated_hour(table, order, times) if dated else (order, times)


def one_row_an_instant(
    table: Table, order: Order, times: Array, signals: list[Array]
) -> tuple[Order, list[Array]]:
    """Rows that share a stamp as one row, with each signal's last reading.

    That is done where they hold different signals, or where a logger writes at each event. On a
    steady clock a repeated stamp is a fault, which is left for `require_rising` to name.
    """
    steps = order.steps(times)
    earlier = np.append(steps == 0, False)
    if not earlier.any() or (steps < 0).any():
        return order, signals
    instant = np.cumsum(~np.roll(earlier, 1))
    readings = pd.DataFrame(np.column_stack(signals)[order.rows]).groupby(instant)
    merged = order.without(earlier, table, "Merged with the next row, which has the same time")
    if (readings.nunique() > 1).any(axis=None) and (
        earlier.mean() > MOST_REPEATS or not find_period(times[merged.rows], merged.owner)[2]
    ):
        return order, signals
    values = np.array(signals)
    values[:, merged.rows] = readings.last().to_numpy().T
    return merged, list(values)


def _without_repeated_hour(table: Table, order: Order, times: Array) -> tuple[Order, Array]:
    steps = order.steps(times)
    if not (steps > 0).any():
        return order, times
    usual = np.median(steps[steps > 0])
    put_back = (steps <= 0) & (np.abs(steps + HOUR - usual) < usual / 2)
    put_back &= times[order.rows[1:]] % DAY < LATEST_CLOCK_CHANGE
    # Stamps that repeat night after night are a fault, not the end of summer time.
    if not 0 < put_back.sum() <= 1 + np.ptp(times[order.rows]) / (360 * DAY):
        return order, times
    times = times.copy()
    times[order.rows[1:]] += HOUR * np.cumsum(put_back)
    notes = table.note("Taken for the end of summer time", order.rows[1:][put_back])
    return replace(order, notes=order.notes + notes), times
