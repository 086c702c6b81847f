"""How much memory this process may still take."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

MEMBERSHIP = Path("/proc/self/cgroup")
CGROUPS = Path("/sys/fs/cgroup")
# By controller: version 2 of control groups names none.
LIMIT_FILES = {"": "memory.max", "memory": "memory.limit_in_bytes"}


def _cgroup_limits() -> Iterator[int]:
    """In bytes, of this process's control groups and those above: a container's or SLURM's."""
    lines = MEMBERSHIP.read_text().splitlines() if MEMBERSHIP.exists() else []
    for _, controller, group in (line.split(":", 2) for line in lines):
        if controller in LIMIT_FILES:
            own = PurePosixPath(group.lstrip("/"))
            for folder in (own, *own.parents):
                with suppress(OSError, ValueError):  # No limit is no file, or the word "max".
                    yield int((CGROUPS / controller / folder / LIMIT_FILES[controller]).read_text())


def available_megabytes() -> int:
    return max(1, min([psutil.virtual_memory().available, *_cgroup_limits()]) // 10**6)
