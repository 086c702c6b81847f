"""What every rule's script shares: its settings, its paths, and how it fails."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

from dynsrm.errors import ERROR_MARK, InputError

S = TypeVar("S", bound=BaseModel)


@contextmanager
def job(kind: type[S]) -> Iterator[tuple[S, list[Path]]]:
    """The settings on standard input, which has no length limit, and the arguments as paths."""
    try:
        yield kind.model_validate_json(sys.stdin.buffer.read()), [Path(a) for a in sys.argv[1:]]
    except (InputError, OSError) as error:
        sys.exit(f"{ERROR_MARK}{error}")
