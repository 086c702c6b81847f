"""The netCDF files that dynsrm writes: named arrays, and a JSON description."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.errors import InputError
from dynsrm.storage.atomic import atomic

FORMAT_VERSION = 2
END = "complete"


@contextmanager
def create(path: Path | str, content: str, description: str) -> Iterator[netCDF4.Dataset]:
    """A new file. The classic format has no HDF5 beneath it, whose locks fail on NFS."""
    try:
        with (
            atomic(Path(path).absolute()) as temporary,
            netCDF4.Dataset(temporary, "w", format="NETCDF3_64BIT_OFFSET") as file,
        ):
            file.set_fill_off()
            file.setncatts(
                {"dynsrm": content, "format_version": FORMAT_VERSION, "description": description}
            )
            yield file
    except RuntimeError as error:
        raise OSError(f"{path} cannot be written: {error}. Is the disk full?") from None


def store(file: netCDF4.Dataset, arrays: Mapping[str, tuple[tuple[str, ...], Array]]) -> None:
    """Write each (dimensions, values). All are declared first: a later one would move the rest."""
    arrays = {**arrays, END: ((), np.ones(()))}
    for name, (dimensions, values) in arrays.items():
        for dimension, size in zip(dimensions, values.shape, strict=True):
            if dimension not in file.dimensions:
                file.createDimension(dimension, size)
        file.createVariable(name, "f8", dimensions)
    for name, (_, values) in arrays.items():
        if values.size:
            file[name][...] = values


def read(path: Path | str, content: str) -> tuple[dict[str, Any], dict[str, Array]]:
    """The description and the arrays of a file that holds `content`."""
    try:
        file = netCDF4.Dataset(Path(path).absolute())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Give a {content} file of dynsrm's.") from None
    with file:
        if getattr(file, "dynsrm", None) != content:
            raise InputError(f"{path}: this is not a {content} file. Give one that dynsrm wrote.")
        if file.format_version > FORMAT_VERSION:
            raise InputError(
                f"{path}: its format version is {file.format_version}, and this dynsrm reads up "
                f"to {FORMAT_VERSION}. Upgrade dynsrm."
            )
        file.set_auto_mask(False)
        arrays = {name: values[...] for name, values in file.variables.items()}
        # The library reads zeros past the end of a file, so the last variable is a mark.
        if arrays.pop(END, None) != 1:
            raise InputError(f"{path} has been cut short. Copy it again.")
        try:
            return json.loads(file.description), arrays
        except (AttributeError, ValueError):
            raise InputError(
                f"{path} is damaged: its description is lost. Copy it again."
            ) from None
