"""Time and memory of a call or a command."""

import ctypes
import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
SNAKEMAKE = [sys.executable, "-m", "snakemake", "--cores", "all", "--snakefile", ROOT / "Snakefile"]
PR_SET_CHILD_SUBREAPER = 36


def timed(
    call: Callable[[], Any], repeats: int = 1, clock: Callable[[], float] = time.perf_counter
) -> tuple[Any, float]:
    """The call's result, and the seconds of its quickest repeat."""
    seconds = []
    for _ in range(repeats):
        start = clock()
        result = call()
        seconds.append(clock() - start)
    return result, min(seconds)


def cpu_seconds() -> float:
    """Those of this process, and of its children that have ended."""
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def cpu_timed(call: Callable[[], Any], repeats: int = 1) -> tuple[Any, float]:
    return timed(call, repeats, cpu_seconds)


def command(arguments: Sequence[Any], folder: Path | str = ".") -> tuple[float, float]:
    """A command's seconds, and the peak megabytes of its largest process."""
    megabytes, seconds = timed(lambda: _run(arguments, folder))
    return seconds, megabytes


def cpu_command(arguments: Sequence[Any], folder: Path | str = ".") -> tuple[float, float]:
    """The same in CPU seconds, summed over all its processes."""
    megabytes, seconds = cpu_timed(lambda: _run(arguments, folder))
    return seconds, megabytes


def _run(arguments: Sequence[Any], folder: Path | str) -> float:
    """The command is left an orphan, since a child's peak memory starts at its parent's.

    Linux hands orphans to this process. So a run's warm process, which outlives it, counts too.
    """
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)
    words = [str(argument) for argument in arguments]
    orphan = ["sh", "-c", '"$@" >/dev/null 2>&1 & echo $!', "sh", *words]
    with subprocess.Popen(orphan, cwd=folder, process_group=0, stdout=subprocess.PIPE) as shell:
        pid = int(shell.communicate()[0])
    _, status, usage = os.wait4(pid, 0)
    if status:
        raise SystemExit(f"This failed in {folder}: {' '.join(words)}")
    kilobytes = [usage.ru_maxrss]
    with suppress(ChildProcessError):
        while True:
            kilobytes.append(os.wait4(-shell.pid, 0)[2].ru_maxrss)
    return max(kilobytes) / 1024
