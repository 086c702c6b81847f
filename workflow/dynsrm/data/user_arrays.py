"""Trajectories from a caller's arrays."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.data.groups import with_groups
from dynsrm.data.signals import (
    Signals,
    numbered,
    positions,
    require_unit,
    split_unit,
)
from dynsrm.data.timing import bridged_if_needed
from dynsrm.data.trajectories import Trajectories
from dynsrm.data.user_times import times_of, with_times
from dynsrm.errors import InputError


def as_signals(given: Any, name: str) -> Array:
    """Real numbers with the shape (..., time, signals). One axis alone is one signal's time."""
    try:
        if np.iscomplexobj(given):
            raise TypeError("they are complex")
        values: Array = np.ma.filled(np.ma.asarray(given, dtype=float), np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"`{name}` must be an array of real numbers: {error}") from None
    if values.ndim == 0:
        raise InputError(f"`{name}` is a single number. Give a (time, signals) array.")
    if np.isinf(values).any():
        place = ", ".join(map(str, np.argwhere(np.isinf(values))[0]))
        raise InputError(f"`{name}[{place}]` is infinite. Mark a missing value with NaN.")
    return values[:, None] if values.ndim == 1 else values


def by_name(given: Any, names: Sequence[str], argument: str) -> Any:
    """A data frame's columns, or a row of one, in the order of `names`. Anything else as it is.

    A name may end in its unit, and the column's must then be the same.
    """
    if len(names) == 1 and (heading := _series_name(given)):
        require_unit(names[0], heading, f"`{argument}`")
    labels = list(given.keys()) if hasattr(given, "iloc") else []
    if not names or not labels or not all(isinstance(label, str) for label in labels):
        return given
    order = positions(names, labels, f"`{argument}`")
    return given if order is None else given.take(order, axis=given.ndim - 1)


def matching(given: Any, names: Sequence[str], argument: str) -> Array:
    """`given` as (..., time, signals), with a signal for each of the `names`."""
    given = by_name(given, names, argument)
    values = as_signals(given, argument)
    if np.ndim(given) == 1 and len(names) == len(values) > 1:
        values = values.T
    if values.shape[-1] != len(names):
        raise InputError(
            f"`{argument}` has the shape {np.shape(given)}, but its last axis must hold the "
            f"model's {len(names)} signals ({', '.join(names) or 'it has none'})."
        )
    return values


def lag_rows(given: Any, lags: int, names: Sequence[str], argument: str) -> Array:
    """`lags` rows, from as many or from one."""
    values = np.asarray(() if given is None else by_name(given, names, argument), dtype=float)
    if values.size not in (len(names), lags * len(names)) or not np.isfinite(values).all():
        raise InputError(f"`{argument}` must be {len(names)} finite numbers, or {lags} such rows.")
    return np.resize(values, (lags, len(names)))


def aligned(inputs: Array, rows: int) -> Array:
    """`inputs` with `rows` rows. The last one acts on nothing, so it may be left out."""
    if inputs.shape[-2] not in (rows, rows - 1):
        raise InputError(
            f"`inputs` has {inputs.shape[-2]} rows for {rows} states. Give one row for each "
            "state, or one fewer: inputs[t] acts between states[t] and states[t + 1]."
        )
    return with_rows(inputs, rows)


def with_rows(values: Array, rows: int) -> Array:
    """`values` cut, or padded with NaN, to `rows` along time."""
    missing = rows - values.shape[-2]
    if missing <= 0:
        return values[..., :rows, :]
    padding = np.full((*values.shape[:-2], missing, values.shape[-1]), np.nan)
    return np.concatenate([values, padding], axis=-2)


def join(
    states: Sequence[Array],
    inputs: Sequence[Array],
    signals: Signals,
    groups: Any = None,
    times: Sequence[Array] | None = None,
) -> Trajectories:
    """From a (..., time, ·) array of states and of inputs for each trajectory or batch of them."""
    lengths = [np.full(np.prod(s.shape[:-2], dtype=int), s.shape[-2]) for s in states]

    def rows(parts: Sequence[Array]) -> Array:
        flat = [part.reshape(np.prod(part.shape[:-1]), part.shape[-1]) for part in parts]
        return flat[0] if len(flat) == 1 else np.concatenate(flat)

    data = Trajectories(rows(states), rows(inputs), np.concatenate(lengths), signals)
    data = replace(data, places=np.stack([data.owner, data.time], axis=1, dtype=np.int32))
    data = data if groups is None else with_groups(data, groups)
    if times is not None:
        data = with_times(data, rows(times)[:, 0])
    return bridged_if_needed(data).trimmed()


def from_arrays(
    states: Any,
    inputs: Any = None,
    period: float | None = None,
    groups: Any = None,
    time: Any = None,
) -> Trajectories:
    """From (trajectories, time, n), (time, n) or (time,) arrays, or a list of such arrays."""
    several = _is_several(states)
    parts = _parts(states, "states", several)
    if inputs is None:
        controls = [part[..., :0] for part in parts]
    else:
        controls = _parts(inputs, "inputs", several)
        if len(controls) != len(parts):
            raise InputError(f"There are {len(parts)} `states` but {len(controls)} `inputs`.")
        for index, (part, given) in enumerate(zip(parts, controls, strict=True)):
            if given.ndim == 2 < part.ndim and given.shape[0] == part.shape[0]:
                given = given[..., None]
            if given.shape[:-2] != part.shape[:-2]:
                raise InputError(
                    f"`inputs` has the shape {given.shape} and `states` {part.shape}. Give "
                    "inputs for each trajectory, as (trajectories, time, channels)."
                )
            controls[index] = aligned(given, part.shape[-2])
    for name, group in (("states", parts), ("inputs", controls)):
        if len({part.shape[-1] for part in group}) > 1:
            raise InputError(f"The `{name}` differ in their number of signals. Time comes first.")
    signals = numbered(parts[0].shape[-1], controls[0].shape[-1], period)
    names = {"states": _columns(states, several), "inputs": _columns(inputs, several)}
    update: dict[str, Any] = {key: value for key, value in names.items() if value}
    headings = {
        "x0": _series_name(_first(states, several)),
        "u0": _series_name(_first(inputs, several)),
    }
    update["units"] = {name: u for name, text in headings.items() if (u := split_unit(text)[1])}
    signals = signals.model_copy(update=update)
    return join(
        parts, controls, signals, groups, None if time is None else times_of(time, parts, several)
    )


def _is_several(given: Any) -> bool:
    """Whether this is a list of trajectories, and not one trajectory typed as a list of rows."""
    if not isinstance(given, list | tuple) or not given:
        return False
    first = given[0]
    if not isinstance(first, list | tuple):
        return np.ndim(first) > 0
    nested = bool(first) and hasattr(first[0], "__len__")
    return (
        nested
        or len({len(item) for item in given if hasattr(item, "__len__")}) > 1
        or len(first) > len(given)
    )


def _parts(given: Any, name: str, several: bool) -> list[Array]:
    if several:
        names = _columns(given, several) or tuple(filter(None, [_series_name(given[0])]))
        places = (f"{name}[{i}]" for i in range(len(given)))
        return [as_signals(by_name(x, names, at), at) for x, at in zip(given, places, strict=True)]
    return [as_signals(given, name)]


def _first(given: Any, several: bool) -> Any:
    return given[0] if several and given is not None else given


def _series_name(given: Any) -> str:
    """The name of one column of a data frame."""
    is_series = hasattr(given, "iloc") and given.ndim == 1
    return given.name if is_series and isinstance(given.name, str) else ""


def _columns(given: Any, several: bool) -> tuple[str, ...]:
    """A data frame's column names."""
    columns = getattr(_first(given, several), "columns", ())
    return tuple(columns) if all(isinstance(name, str) for name in columns) else ()
