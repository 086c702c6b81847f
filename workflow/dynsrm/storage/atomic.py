"""Files that appear whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dynsrm.errors import InputError


@contextmanager
def atomic(path: Path | str) -> Iterator[Path]:
    """A temporary name for a file or a new folder, renamed to `path` if the block succeeds.

    The name is unique, because a job can outlive a killed run and meet its own replacement.
    """
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = target.with_name(f".{uuid.uuid4().hex}.partial{target.suffix}")
    try:
        yield temporary
        temporary.replace(target)
    finally:
        shutil.rmtree(temporary, ignore_errors=True)
        temporary.unlink(missing_ok=True)


def require_writable(*folders: Path) -> None:
    """Refuse the first of the folders that exists and is read-only."""
    for folder in folders:
        if folder.exists() and not os.access(folder, os.W_OK | os.X_OK):
            raise InputError(
                f"{folder.absolute()} is read-only, and a run writes there. Run from a folder "
                "that you can write to, or change this one's permissions."
            )


def write_text(path: Path | str, text: str) -> None:
    with atomic(path) as temporary:
        temporary.write_text(text, encoding="utf-8")
