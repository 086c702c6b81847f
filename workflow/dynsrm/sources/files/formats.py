"""Opening a file with the reader for its kind."""

from pathlib import Path

from dynsrm.errors import InputError
from dynsrm.sources.files.array_files import read_hdf5, read_matlab, read_numpy, read_parquet
from dynsrm.sources.files.delimited import read_sheet, read_text
from dynsrm.sources.files.netcdf import read_netcdf
from dynsrm.sources.files.reading import Reading
from dynsrm.sources.files.table import MOST_BYTES, Table
from dynsrm.sources.files.variables import array_table


def read_table(path: Path, reading: Reading) -> Table:
    if not path.is_file():
        raise InputError(f"{path} is not a file. Check the path.")
    if path.stat().st_size > MOST_BYTES:
        raise InputError(f"{path} is larger than the limit of {MOST_BYTES / 2**30:g} GB. Thin it.")
    try:
        table = _read(path, reading)
    except (InputError, MemoryError):
        raise
    except Exception as error:
        # Each library has exceptions of its own for a damaged file.
        reason = str(error).partition(". ")[0]
        raise InputError(
            f"{path} cannot be read as a {path.suffix or 'text'} file: {reason:.200}. Check "
            "that it is whole, and that its ending matches its format."
        ) from None
    return table.between(*reading.rows) if reading.rows else table


def _read(path: Path, reading: Reading) -> Table:
    wanted, suffix = reading.names, path.suffix.lower()
    if suffix in (".xlsx", ".xlsm", ".xls", ".ods"):
        return read_sheet(path, wanted, reading.sheet)
    if suffix in (".nc", ".nc4", ".cdf"):
        return read_netcdf(path, wanted, reading.variable, reading.time_axis)
    if suffix in (".parquet", ".pq"):
        return read_parquet(path)
    if suffix in (".h5", ".hdf5", ".hdf"):
        arrays, units = read_hdf5(path)
        return array_table(path, arrays, wanted, reading.variable, reading.time_axis).in_units(
            units
        )
    if suffix in (".mat", ".npy", ".npz"):
        arrays = read_matlab(path) if suffix == ".mat" else read_numpy(path)
        return array_table(path, arrays, wanted, reading.variable, reading.time_axis)
    return read_text(path, wanted, reading.decimal)
