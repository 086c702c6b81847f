"""The times that a caller gives beside arrays of signals."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.data.signals import PERIOD_TOLERANCE
from dynsrm.data.timing import on_times
from dynsrm.data.trajectories import Trajectories
from dynsrm.errors import InputError


def with_times(data: Trajectories, times: Array) -> Trajectories:
    """Rows that only pad a batch need no time."""
    padding = np.isnan(times)
    if padding.any():
        wrong = padding & ~np.isnan(data.states).all(axis=1)
        wrong |= ~padding & (data.count_within(padding) > 0)
        if wrong.any():
            raise InputError(f"`time` is missing at or before {data.place(int(wrong.argmax()))}.")
        data, times = data.keep(~padding), times[~padding]
    require_rising(data, times)
    timed = on_times(data, times)
    given, found = data.signals.period, timed.signals.period
    if given and found and abs(given / found - 1) > PERIOD_TOLERANCE:
        raise InputError(f"`dt` is {given:g}, but `time` steps by {found:g}. Give only one.")
    return timed


def require_rising(data: Trajectories, times: Array) -> None:
    wrong = np.flatnonzero(~(np.diff(times, prepend=np.nan) > 0) & (data.time > 0))
    if len(wrong):
        raise InputError(
            f"`time` must rise, but at {data.place(wrong[0])} it goes from "
            f"{times[wrong[0] - 1]:.12g} to {times[wrong[0]]:.12g}."
        )


def as_times(given: Any, rows: Sequence[int], name: str = "time") -> Array:
    """As (..., time, 1), with one of those numbers of `rows`. Dates and durations give seconds."""
    values: Array = np.asarray(given) if np.ndim(given) else np.empty(0)
    if values.dtype.kind == "O" and values.size and hasattr(values.flat[0], "timestamp"):
        values = np.vectorize(lambda date: date.timestamp())(values)
    if values.dtype.kind == "M":
        values = values - values[..., :1]
    if values.dtype.kind == "m":
        values = values / np.timedelta64(1, "s")
    if values.ndim < 2 or values.shape[-1] > 1 or values.shape[-2] not in rows:
        values = values[..., None]
    if values.shape[-2] not in rows:
        raise InputError(
            f"`{name}` has {values.shape[-2]} entries for {rows[0]} rows. Give one for each row."
        )
    if values.dtype.kind not in "fiu" or np.isinf(values).any():
        raise InputError(f"`{name}` must hold finite numbers, dates or durations.")
    return values.astype(float)


def times_of(given: Any, parts: Sequence[Array], several: bool) -> list[Array]:
    """One array for each trajectory, or one for them all."""
    shared = not several or not np.ndim(given[0] if isinstance(given, list | tuple) else given)
    shared |= several and not isinstance(given, list | tuple) and np.ndim(given) == 1
    each = [given] * len(parts) if shared else list(given)
    if len(each) != len(parts):
        raise InputError(f"There are {len(parts)} `states` but {len(each)} arrays of `time`.")
    times = []
    for index, (own, part) in enumerate(zip(each, parts, strict=True)):
        name = "time" if shared else f"time[{index}]"
        try:
            values = as_times(own, part.shape[-2:-1], name)
            times.append(np.broadcast_to(values, (*part.shape[:-1], 1)))
        except ValueError as error:
            if isinstance(error, InputError):
                raise
            raise InputError(f"`{name}` must have an entry for each row of `states`.") from None
    return times
