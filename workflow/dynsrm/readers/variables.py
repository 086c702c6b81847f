"""Files of named arrays: MATLAB, NumPy and netCDF."""

import json
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from dynsrm.arrays import Array
from dynsrm.data.arrays import with_rows
from dynsrm.errors import InputError
from dynsrm.readers.table import Table
from dynsrm.settings import choices

# netCDF's fill value for floats is 9.97e36. It also turns up beside another, declared one.
FILL = 9.9e36


class SeveralArrays(InputError):
    """It is open which array holds the trajectories."""

    def __init__(self, message: str, largest: str) -> None:
        super().__init__(message)
        self.largest = largest


def read_matlab(path: Path) -> dict[str, Any]:
    from pymatreader import read_mat

    with warnings.catch_warnings(action="ignore"):
        return dict(_flattened(read_mat(path)))


def _flattened(fields: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """A struct's fields become `struct.field`."""
    for name, value in fields.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{name}.")
        elif not name.startswith("__"):
            yield prefix + name, value


def read_numpy(path: Path) -> dict[str, Any]:
    loaded = np.load(path, allow_pickle=False)
    if not isinstance(loaded, np.ndarray):
        with loaded:
            return dict(loaded)
    return (
        {name: loaded[name] for name in loaded.dtype.names} if loaded.dtype.names else {"x": loaded}
    )


def read_netcdf(
    path: Path, wanted: Sequence[str], variable: str | None, time_axis: int | None
) -> Table:
    import xarray as xr
    from netCDF4 import default_fillvals

    file = xr.load_dataset(path.absolute(), engine="netcdf4", decode_cf=False)
    # A file need not declare the default fill value, which marks cells that were never written.
    for found in file.variables.values():
        if (
            found.dtype.kind in "fiu"
            and found.dtype.itemsize > 1
            and "missing_value" not in found.attrs
        ):
            fill = found.dtype.type(default_fillvals[found.dtype.str[1:]])
            if (found.values == fill).any():
                found.attrs.setdefault("_FillValue", fill)
    file = xr.decode_cf(file, decode_timedelta=False)
    arrays = {}
    for name, found in file.variables.items():
        order = [axis for axis in ("trajectory", "time") if axis in found.dims]
        values = found.transpose(*order, ...).values
        arrays[str(name)] = (
            np.where(np.abs(values) < FILL, values, np.nan) if values.dtype.kind == "f" else values
        )
    if variable is None and "state" in file and "time" in file["state"].dims:
        return _own_format(path, file, arrays)
    if {"trajectory", "time"} <= set(file.dims):
        # One signal for each (trajectory, time) variable.
        arrays = {
            name: v[..., None]
            if file[name].dims[:2] in (("trajectory", "time"), ("time", "trajectory"))
            and v.ndim == 2
            else v
            for name, v in arrays.items()
        }
    if time_axis is None and "time" in file.dims:
        time_axis = int("trajectory" in file.dims)
    table = array_table(path, arrays, wanted, variable, time_axis)
    return replace(table, headings=[_with_unit(name, _unit(file, name)) for name in table.headings])


def _unit(file: Any, name: str) -> str:
    return str(file[name].attrs.get("units", "")) if name in file.variables else ""


def _with_unit(name: str, unit: str) -> str:
    return f"{name} [{unit}]" if unit else name


def _own_format(path: Path, file: Any, arrays: dict[str, Array]) -> Table:
    """`state(trajectory, time, component)` and `input(trajectory, time, channel)`."""
    ours = file.attrs.get("dynsrm") == "trajectories"
    signals = json.loads(file.attrs["description"])["signals"] if ours else {}
    count, length = file.sizes.get("trajectory", 1), file.sizes["time"]
    headings: list[str] = []
    columns: list[Array] = []
    defaults: dict[str, Any] = {"dt": signals.get("period")}
    for name, axis, letter in (("state", "component", "x"), ("input", "channel", "u")):
        values = arrays.get(name, np.empty((count, length, 0)))
        values = values.reshape(count * length, values.size // max(count * length, 1))
        names = signals.get(f"{name}s") or [f"{letter}{index}" for index in range(values.shape[1])]
        if axis in arrays and arrays[axis].dtype.kind in "OU":
            names = list(arrays[axis])
        defaults[f"{name}s"] = list(range(len(columns), len(columns) + len(names)))
        headings += [
            _with_unit(n, signals.get("units", {}).get(n, _unit(file, name))) for n in names
        ]
        columns += list(values.T)
    if "time" in arrays:
        defaults["time"] = len(columns)
        headings.append(_with_unit("time", _unit(file, "time")))
        columns.append(np.tile(arrays["time"], count))
    lengths = np.full(count, length)
    return Table(path, headings, columns, None, lengths, defaults, signals.get("time_unit", ""))


def _cells(value: Any) -> list[Array]:
    """A variable as one matrix or vector for each trajectory, or as none if it holds no signal."""
    if isinstance(value, list) or (isinstance(value, np.ndarray) and value.dtype == object):
        items = list(value.ravel() if isinstance(value, np.ndarray) else value)
        cells = [cell for item in items for cell in _cells(item)]
        return cells if len(cells) >= len(items) else []
    if not isinstance(value, np.ndarray) or value.dtype.kind not in "fiubmMc" or value.size < 2:
        return []
    return {1: [value], 2: [value], 3: list(value)}.get(value.ndim, [])


def _batch(path: Path, name: str, value: Any, time_axis: int | None, variable: str | None) -> Any:
    """Three axes as (trajectories, time, signals). With time first, MATLAB puts the trials last."""
    if getattr(value, "ndim", 0) != 3:
        return value
    if (
        time_axis is None
        and value.shape[1] <= value.shape[2] < value.shape[0]
        and variable in (name, None)
    ):
        raise InputError(f'{path}: "{name}" has the shape {value.shape}. Give its `time_axis`.')
    axis = 1 + (value.shape[2] > value.shape[1]) if time_axis is None else time_axis
    return value.transpose([(2, 0, 1), (0, 1, 2), (0, 2, 1)][axis])


def _time_axis(value: Any, cells: list[Array], given: int | None) -> int:
    """Of a cell: the axis whose length varies, or else the longer."""
    if getattr(value, "ndim", 0) == 3:
        return 0
    shapes = np.array([cell.shape for cell in cells if cell.ndim == 2] or [(1, 0)])
    varying = np.ptp(shapes, axis=0) > 0
    return given if given is not None else int(np.argmax(varying if varying.any() else shapes[0]))


def array_table(
    path: Path,
    arrays: Mapping[str, Any],
    wanted: Sequence[str],
    variable: str | None,
    time_axis: int | None,
) -> Table:
    """The channels of one variable, then those of the others that have its trajectories' lengths.

    A vector's column has its name, and a matrix's are `name[0]`, `name[1]` and so on.
    """
    arrays = {
        name: _batch(path, name, value, time_axis, variable) for name, value in arrays.items()
    }
    signals = {name: cells for name, value in arrays.items() if (cells := _cells(value))}
    main = variable or _main_variable(path, signals, wanted)
    if main not in signals:
        raise InputError(f'{path} has no array "{main}". {choices(main, signals)}')
    axis = _time_axis(arrays[main], signals[main], time_axis)
    if axis not in (0, 1):
        raise InputError(f'{path}: `time_axis` cannot be {time_axis} for "{main}". Correct it.')
    lengths = [cell.shape[axis if cell.ndim == 2 else 0] for cell in signals[main]]

    headings, columns, own = [], [], 0
    first = [main] if variable or signals[main][0].ndim > 1 else []
    for name in dict.fromkeys([*first, *signals]):
        matrix = _stacked(signals[name], lengths, axis)
        if matrix is None and name == main:
            raise InputError(
                f'{path}: the cells of "{main}" differ in their channels. Check `time_axis`.'
            )
        if matrix is not None:
            headings += (
                [name] if matrix.shape[1] == 1 else [f"{name}[{i}]" for i in range(matrix.shape[1])]
            )
            columns += list(matrix.T)
            own = own or len(columns)
    defaults = {"states": list(range(own))} if variable or own == len(columns) else {}
    return Table(path, headings, columns, lengths=np.array(lengths), defaults=defaults)


def _main_variable(path: Path, signals: Mapping[str, list[Array]], wanted: Sequence[str]) -> str:
    for name in wanted:
        for known in signals:
            if known.casefold() == name.partition("[")[0].casefold():
                return known
    sizes = {name: sum(cell.size for cell in cells) for name, cells in signals.items()}
    largest = max(sizes, key=lambda name: sizes[name], default="")
    vectors = all(cell.ndim == 1 for cells in signals.values() for cell in cells)
    if not signals or not (vectors or len(signals) == 1):
        raise SeveralArrays(
            f"{path} holds the arrays {list(signals)}. Choose one with `variable`.", largest
        )
    return largest


def _stacked(cells: list[Array], lengths: list[int], axis: int) -> Array | None:
    """(rows, channels), or None if the cells do not have these lengths."""
    if len(cells) == 1 < len(lengths) and set(lengths) == {cells[0].size}:
        cells = cells * len(lengths)  # One time vector for all trajectories.
    if len(cells) != len(lengths):
        return None
    matrices = []
    for cell, length in zip(cells, lengths, strict=True):
        matrix = cell[:, None] if cell.ndim == 1 else cell.T if axis else cell
        matrix = matrix if len(matrix) in (length, length - 1) else matrix.T
        # The last input acts on nothing, and is often left out.
        matrices.append(with_rows(matrix, length) if len(matrix) == length - 1 else matrix)
    if [len(m) for m in matrices] != lengths or len({m.shape[1] for m in matrices}) > 1:
        return None
    return np.concatenate(matrices)
