"""Checksums, by which damage to a file or a folder is noticed.

CRC-32 is sure to change with any one bit, and is quick enough to check on every read.
"""

import os
import zlib
from pathlib import Path

from dynsrm.storage.atomic import write_text

LABEL = b"\ndynsrm crc32 "
TRAILER_BYTES = len(LABEL) + 8
LISTING = ".checksums"
CHUNK = 2**20


def _checksum(path: Path, size: int) -> str:
    """Of the file's first `size` bytes."""
    value = 0
    with path.open("rb") as file:
        for start in range(0, size, CHUNK):
            value = zlib.crc32(file.read(min(CHUNK, size - start)), value)
    return f"{value:08x}"


def append_checksum(path: Path) -> None:
    """For a format whose readers ignore what follows the data, as those of netCDF do."""
    trailer = LABEL + _checksum(path, path.stat().st_size).encode()
    with path.open("ab") as file:
        file.write(trailer)


def is_intact(path: Path) -> bool | None:
    """Whether the file agrees with the checksum at its end, or None if there is none."""
    with path.open("rb") as file:
        size = file.seek(max(0, file.seek(0, os.SEEK_END) - TRAILER_BYTES))
        trailer = file.read()
    if not trailer.startswith(LABEL):
        return None
    return trailer == LABEL + _checksum(path, size).encode()


def visible_files(folder: Path) -> dict[str, Path]:
    """The files at any depth, by their relative names. Unfinished ones start with a dot."""
    files = sorted(filter(Path.is_file, folder.rglob("[!.]*")))
    return {path.relative_to(folder).as_posix(): path for path in files}


def _listing(folder: Path) -> str:
    files = visible_files(folder).items()
    return "".join(f"{_checksum(path, path.stat().st_size)} {name}\n" for name, path in files)


def seal(folder: Path) -> None:
    """Record what the folder holds."""
    write_text(folder / LISTING, _listing(folder))


def is_sealed(folder: Path) -> bool:
    """Whether the folder holds exactly what it held when it was sealed."""
    try:
        return (folder / LISTING).read_bytes() == _listing(folder).encode()
    except OSError:
        return False
