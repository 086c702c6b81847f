"""Trajectories from a caller's arrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dynsrm.arrays import Array
from dynsrm.data.trajectories import Signals, Trajectories, numbered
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


def aligned(inputs: Array, rows: int, name: str = "inputs") -> Array:
    """`inputs` with `rows` rows. The last one acts on nothing, so it may be left out."""
    if inputs.shape[-2] not in (rows, rows - 1):
        raise InputError(
            f"`{name}` has {inputs.shape[-2]} rows for {rows} states. Give one row for each "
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


def join(states: Sequence[Array], inputs: Sequence[Array], signals: Signals) -> Trajectories:
    """From a (..., time, ·) array of states and of inputs for each trajectory or batch of them."""
    lengths = [np.full(np.prod(s.shape[:-2], dtype=int), s.shape[-2]) for s in states]

    def rows(parts: Sequence[Array]) -> Array:
        flat = [part.reshape(np.prod(part.shape[:-1]), part.shape[-1]) for part in parts]
        return flat[0] if len(flat) == 1 else np.concatenate(flat)

    return Trajectories(rows(states), rows(inputs), np.concatenate(lengths), signals).trimmed()


def from_arrays(states: Any, inputs: Any = None, period: float | None = None) -> Trajectories:
    """From (trajectories, time, n), (time, n) or (time,) arrays, or a list of such arrays."""
    several = _is_several(states)
    parts = _parts(states, "states", several)
    if inputs is None:
        acting = [part[..., :0] for part in parts]
    else:
        acting = _parts(inputs, "inputs", several)
        if len(acting) != len(parts):
            raise InputError(f"There are {len(parts)} `states` but {len(acting)} `inputs`.")
        for index, (part, given) in enumerate(zip(parts, acting, strict=True)):
            if given.ndim == 2 < part.ndim and given.shape[0] == part.shape[0]:
                given = given[..., None]
            if given.shape[:-2] != part.shape[:-2]:
                raise InputError(
                    f"`inputs` has the shape {given.shape} and `states` {part.shape}. Give "
                    "inputs for each trajectory, as (trajectories, time, channels)."
                )
            acting[index] = aligned(given, part.shape[-2])
    for name, group in (("states", parts), ("inputs", acting)):
        if len({part.shape[-1] for part in group}) > 1:
            raise InputError(f"The `{name}` differ in their number of signals. Time comes first.")
    signals = numbered(parts[0].shape[-1], acting[0].shape[-1], period)
    names = {"states": _columns(states, several), "inputs": _columns(inputs, several)}
    return join(parts, acting, signals.model_copy(update={k: v for k, v in names.items() if v}))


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
        names = list(_columns(given, several))
        items = (
            item[names] if names and set(names) == set(getattr(item, "columns", ())) else item
            for item in given
        )
        return [as_signals(item, f"{name}[{index}]") for index, item in enumerate(items)]
    return [as_signals(given, name)]


def _columns(given: Any, several: bool) -> tuple[str, ...]:
    """A data frame's column names."""
    columns = getattr(given[0] if several and given is not None else given, "columns", ())
    return tuple(columns) if all(isinstance(name, str) for name in columns) else ()
