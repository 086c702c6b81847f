"""A text file's encoding and first lines, whether it is compressed or not."""

import io
from itertools import islice
from pathlib import Path

from dynsrm.errors import InputError
from dynsrm.sources.files.table import MOST_BYTES

# Among all code pages, a few names above a sea of digits are too little to tell one by.
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
# Stray bytes stay visible and distinct, and the numbers are read all the same.
STRAY_BYTES = "backslashreplace"
SAMPLE_BYTES = 200_000
LONGEST_LINE = 100_000


def first_lines(path: Path, count: int) -> tuple[list[str], str]:
    """Up to `count` lines, each cut at `LONGEST_LINE` characters, and the file's encoding."""
    import chardet
    from fsspec.implementations.local import LocalFileSystem

    with LocalFileSystem().open(str(path.absolute()), compression="infer") as file:
        encoding = chardet.detect(file.read(SAMPLE_BYTES), include_encodings=ENCODINGS)["encoding"]
        if not encoding:
            raise InputError(
                f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Give it the ending of its "
                "format, or save it as UTF-8."
            )
        file.seek(MOST_BYTES)
        if file.read(1):
            raise InputError(f"{path} unpacks to over {MOST_BYTES / 2**30:g} GB. Thin it.")
        file.seek(0)
        text = io.TextIOWrapper(file, encoding, STRAY_BYTES)
        return list(islice(iter(lambda: text.readline(LONGEST_LINE), ""), count)), encoding
