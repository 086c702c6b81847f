"""What every rule's script shares: its settings, its paths, and how it fails."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

from dynsrm.errors import ERROR_MARK, InputError
from dynsrm.storage.checksums import seal

LESS_MEMORY = "Thin the data with `every`, list smaller classes, or use a larger machine."
FINAL = "The same input would fail again, so this job is not retried."

S = TypeVar("S", bound=BaseModel)


@contextmanager
def job(kind: type[S]) -> Iterator[tuple[S, list[Path]]]:
    """The settings on standard input, which has no length limit, and the arguments as paths.

    The first path is an output: the job's own folder, or a file in it.
    """
    paths = [Path(argument) for argument in sys.argv[1:]]
    with plain_errors():
        yield kind.model_validate_json(sys.stdin.buffer.read()), paths
        seal(paths[0] if paths[0].is_dir() else paths[0].parent)


@contextmanager
def plain_errors() -> Iterator[None]:
    """End with a message, and no traceback, on a failure that is not a bug."""
    try:
        yield
    except MemoryError:
        sys.exit(f"{ERROR_MARK}a job ran out of memory. {LESS_MEMORY}")
    except InputError as error:
        sys.exit(f"{FINAL}\n{ERROR_MARK}{error}")
    except OSError as error:
        sys.exit(f"{ERROR_MARK}{error}")
