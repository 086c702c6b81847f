"""The netCDF files that dynsrm writes: named arrays, and a JSON description."""

import json
import math
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

import netCDF4
import numpy as np
from numpy.typing import NDArray

from dynsrm.errors import InputError
from dynsrm.storage.atomic import atomic
from dynsrm.storage.checksums import append_checksum, is_intact

FORMAT_VERSION = 2
END = "complete"
# The attribute `format_version`, one 32-bit integer, as a classic netCDF header spells it.
VERSION = re.compile(rb"\x0eformat_version\0\0\0\0\0\x04\0\0\0\x01(....)", re.DOTALL)
CLASSIC, HDF5 = b"CDF", b"\x89HDF"
HEADER_BYTES = 2**24
WRITTEN_AT_ONCE = 2**20


class Values(Protocol):
    """An array, or what makes its rows on demand."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, rows: slice, /) -> NDArray[Any]: ...


@contextmanager
def create(path: Path | str, content: str, description: str) -> Iterator[netCDF4.Dataset]:
    """A new file. The classic format has no HDF5 beneath it, whose locks fail on NFS."""
    try:
        with atomic(Path(path).absolute()) as temporary:
            with netCDF4.Dataset(temporary, "w", format="NETCDF3_64BIT_OFFSET") as file:
                file.set_fill_off()
                file.setncatts(
                    {
                        "dynsrm": content,
                        "format_version": FORMAT_VERSION,
                        "description": description,
                    }
                )
                yield file
            append_checksum(temporary)
    except RuntimeError as error:
        raise OSError(f"{path} cannot be written: {error}. Is the disk full?") from None


def store(file: netCDF4.Dataset, arrays: Mapping[str, tuple[tuple[str, ...], Values]]) -> None:
    """Write each (dimensions, values). All are declared first: a later one would move the rest."""
    arrays = {**arrays, END: ((), np.ones(()))}
    # Classic netCDF has one dimension of length 0 at most, which must come first. Of any other
    # empty array, only the shape is kept.
    empty = {name: pair for name, pair in arrays.items() if not all(pair[1].shape)}
    allowed = next((axes[0] for axes, values in empty.values() if all(values.shape[1:])), None)
    if shapes := {
        name: arrays.pop(name)[1].shape
        for name, (axes, values) in empty.items()
        if axes[0] != allowed or not all(values.shape[1:])
    }:
        file.empty_arrays = json.dumps(shapes)
    for name, (dimensions, values) in arrays.items():
        for dimension, size in zip(dimensions, values.shape, strict=True):
            if dimension not in file.dimensions:
                file.createDimension(dimension, size)
        file.createVariable(name, "f8", dimensions)
    for name, (_, values) in arrays.items():
        if not values.shape:
            file[name][...] = values
        elif all(values.shape):
            step = max(1, WRITTEN_AT_ONCE // math.prod(values.shape[1:]))
            for start in range(0, values.shape[0], step):
                rows = slice(start, min(start + step, values.shape[0]))
                file[name][rows] = values[rows]


def with_own_axes(
    arrays: Mapping[str, NDArray[Any]],
) -> dict[str, tuple[tuple[str, ...], NDArray[Any]]]:
    """For `store`: arrays that share no dimension."""
    return {k: (tuple(f"{k}_{axis}" for axis in range(v.ndim)), v) for k, v in arrays.items()}


def read(path: Path | str, content: str) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    """The description and the arrays of a file that holds `content`."""
    try:
        intact = _verify(path, content)
        file = netCDF4.Dataset(Path(path).absolute())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Give a {content} file of dynsrm's.") from None
    with file:
        if getattr(file, "dynsrm", None) != content:
            raise _foreign(path, content)
        _require_known(path, getattr(file, "format_version", 0), intact)
        file.set_auto_mask(False)
        arrays = {name: values[...] for name, values in file.variables.items()}
        # The library reads zeros past the end of a file, so the last variable is a mark.
        if arrays.pop(END, None) != 1:
            raise InputError(f"{path} has been cut short. Copy it again.")
        try:
            shapes = json.loads(getattr(file, "empty_arrays", "{}"))
            return json.loads(file.description), arrays | {
                k: np.empty(v) for k, v in shapes.items()
            }
        except (AttributeError, ValueError):
            raise InputError(
                f"{path} is damaged: its description is lost. Copy it again."
            ) from None


def refuse_damaged(path: Path) -> None:
    """For a file of any origin: only one that ends in a checksum can fail."""
    if is_intact(path) is False:
        raise _damaged(path)


def _verify(path: Path | str, content: str) -> bool | None:
    """As `is_intact`. It works on the bytes: a damaged header can crash the netCDF library."""
    intact = is_intact(Path(path))
    if not intact:
        with Path(path).open("rb") as file:
            header = file.read(HEADER_BYTES)
        if intact is None and not (header.startswith((CLASSIC, HDF5)) and b"dynsrm" in header):
            raise _foreign(path, content)
        # The library may have saved a file of format 1 anew, in HDF5.
        if not header.startswith(HDF5):
            found = VERSION.search(header)
            _require_known(path, int.from_bytes(found[1]) if found else 0, intact)
    return intact


def _require_known(path: Path | str, version: int, intact: bool | None) -> None:
    """Only format 1 has no checksum. So it takes damage to both to pass for that format."""
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path}: its format version is {version}, and this dynsrm reads up to "
            f"{FORMAT_VERSION}. Upgrade dynsrm."
            + ("" if intact else " If no newer one wrote it, it is damaged: copy it again.")
        )
    if not intact and (version, intact) != (1, None):
        raise _damaged(path)


def _foreign(path: Path | str, content: str) -> InputError:
    return InputError(f"{path}: this is not a {content} file. Give a {content} file of dynsrm's.")


def _damaged(path: Path | str) -> InputError:
    return InputError(
        f"{path} is damaged: its checksum shows that it has been changed or cut short. Copy it "
        "again, or repeat the run that wrote it."
    )
