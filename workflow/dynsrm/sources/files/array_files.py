"""MATLAB and NumPy files, as named arrays."""

import faulthandler
import warnings
from collections.abc import Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np


def read_matlab(path: Path) -> dict[str, Any]:
    from pymatreader import read_mat

    # A damaged file can crash SciPy's reader, so that runs in a process of its own.
    with (
        warnings.catch_warnings(action="ignore"),
        ProcessPoolExecutor(1, get_context("fork"), faulthandler.disable) as pool,
    ):
        return dict(_flattened(pool.submit(read_mat, path).result()))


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
