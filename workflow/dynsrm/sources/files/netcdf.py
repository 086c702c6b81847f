"""A user's netCDF file, or one of dynsrm's trajectory files, as a table."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.data.signals import with_unit
from dynsrm.sources.files.table import Table
from dynsrm.sources.files.variables import array_table

# netCDF's fill value for floats is 9.97e36. It also turns up beside another, declared one.
FILL = 9.9e36


def read_netcdf(
    path: Path, wanted: Sequence[str], variable: str | None, time_axis: int | None
) -> Table:
    import xarray as xr
    from netCDF4 import default_fillvals

    from dynsrm.storage.archive import refuse_damaged

    refuse_damaged(path)
    # Past the end of a classic file that was cut short, the netCDF library would read zeros.
    classic = xr.backends.ScipyBackendEntrypoint().guess_can_open(path.absolute())
    file = xr.load_dataset(
        path.absolute(), engine="scipy" if classic else "netcdf4", decode_cf=False
    )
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
    return table.in_units({name: _unit(file, name) for name in arrays})


def _unit(file: Any, name: str) -> str:
    return str(file[name].attrs.get("units", "")) if name in file.variables else ""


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
            with_unit(n, signals.get("units", {}).get(n, _unit(file, name))) for n in names
        ]
        columns += list(values.T)
    if "time" in arrays:
        defaults["time"] = len(columns)
        headings.append(with_unit("time", _unit(file, "time")))
        columns.append(np.tile(arrays["time"], count))
    lengths = np.full(count, length)
    if signals.get("uneven") and "stamp" in arrays:
        timed = ~np.isnan(stamps := arrays["stamp"].ravel())
        defaults |= {"time": len(columns), "dt": None}
        headings.append(with_unit("stamp", signals.get("time_unit")))
        columns = [column[timed] for column in (*columns, stamps)]
        lengths = timed.reshape(count, length).sum(axis=1)
    return Table(path, headings, columns, None, lengths, defaults, signals.get("time_unit", ""))
