"""Keeping the jobs of a local run within this machine's memory."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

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


def limit_memory(workflow: Any) -> list[str]:
    """Act as `--resources mem_mb=…` on a local run that lacks it. A larger job then runs alone.

    This is an input function, of no files, because Snakemake chooses its executor only after it
    has read the Snakefile, and makes its scheduler before `onstart`.
    """
    local = workflow.is_main_process and workflow.local_exec
    if local and workflow.global_resources.get("mem_mb").value is None:
        workflow.register_resource("mem_mb", available_megabytes())
    return []
