"""MATLAB, NumPy and HDF5 files as named arrays, and Parquet files as tables."""

import faulthandler
import warnings
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dynsrm.errors import InputError
from dynsrm.sources.files.table import MOST_BYTES, Table


def _isolated(read: Callable[[Path], Any], path: Path) -> Any:
    """A damaged file can crash a compiled reader, so that runs in a process of its own."""
    with (
        warnings.catch_warnings(action="ignore"),
        ProcessPoolExecutor(1, get_context("fork"), faulthandler.disable) as pool,
    ):
        return pool.submit(read, path).result()


def read_matlab(path: Path) -> dict[str, Any]:
    from pymatreader import read_mat

    return dict(_flattened(_isolated(read_mat, path)))


def _flattened(fields: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """A struct's fields become `struct.field`."""
    if {"values", "dimensions", "label"} <= fields.keys() and isinstance(fields["values"], list):
        # Simulink logs signals as an array of structs, which elsewhere would hold trajectories.
        labels = [label if isinstance(label, str) else "" for label in fields["label"]]
        fields = {
            label if label and labels.count(label) == 1 else f"values{index}": values
            for index, (label, values) in enumerate(zip(labels, fields["values"], strict=True))
        }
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
    return _fields(loaded, "") or {"x": loaded}


def _fields(records: np.ndarray, prefix: str) -> dict[str, Any]:
    return {prefix + name: records[name] for name in records.dtype.names or ()}


def read_hdf5(path: Path) -> tuple[dict[str, Any], dict[str, str]]:
    """The datasets by their paths, as `group/name`, and their units."""
    return _isolated(_datasets, path)


def _datasets(path: Path) -> tuple[dict[str, Any], dict[str, str]]:
    import h5py

    arrays: dict[str, Any] = {}
    units = {}
    with h5py.File(path, locking=False) as file:
        names: list[str] = []
        file.visit(names.append)
        datasets = {name: file[name] for name in names if isinstance(file[name], h5py.Dataset)}
        if sum(dataset.nbytes for dataset in datasets.values()) > MOST_BYTES:
            raise InputError(f"{path} unpacks to over {MOST_BYTES / 2**30:g} GB. Thin it.")
        for name, dataset in datasets.items():
            values = np.asarray(dataset[()])
            values = values.ravel() if values.ndim == 2 and 1 in values.shape else values
            arrays |= _fields(values, f"{name}.") or {name: values}
            unit = dataset.attrs.get("units", dataset.attrs.get("unit", ""))
            units[name] = "".join(np.ravel(unit).astype("T"))
    return arrays, units


def read_parquet(path: Path) -> Table:
    frame = _isolated(_frame, path)
    if frame.empty:
        raise InputError(f"{path} has no rows. Give a file with data.")
    frame = frame.reset_index(drop=isinstance(frame.index, pd.RangeIndex) and not frame.index.name)
    return Table(path, [str(name) for name in frame], [_array(frame[name]) for name in frame])


def _frame(path: Path) -> pd.DataFrame:
    with path.open("rb") as file:
        return pd.read_parquet(file, engine="fastparquet")


def _array(column: pd.Series) -> np.ndarray:
    zoned = isinstance(column.dtype, pd.DatetimeTZDtype)
    return (column.dt.tz_convert(None) if zoned else column).to_numpy()
