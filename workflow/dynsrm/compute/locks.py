"""Locks that die with the process which holds them."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path


@contextmanager
def try_lock(path: Path, quiet: bool = False) -> Iterator[bool]:
    """Whether to go ahead, which is False only while another process holds the lock.

    Where there can be no lock, as on a file system without `flock`, it says so and goes ahead. A
    marker file is no substitute: one left by a killed job on another node would block for good.
    """
    from filelock import FileLock, Timeout

    with ExitStack() as stack:
        free = True
        try:
            stack.enter_context(FileLock(path, blocking=False, mode=0o666, fallback_to_soft=False))
        except Timeout:
            free = False
        except (OSError, NotImplementedError) as error:
            if not quiet:
                print(
                    f"dynsrm: {path} cannot be locked ({error}). Going on without the lock: start "
                    "only one run at a time.",
                    file=sys.stderr,
                )
        yield free
