"""Time and memory of a call or a command."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
SNAKEMAKE = [sys.executable, "-m", "snakemake", "--cores", "all", "--snakefile", ROOT / "Snakefile"]


def timed(call: Callable[[], Any], repeats: int = 1) -> tuple[Any, float]:
    """The call's result, and the seconds of its quickest repeat."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = call()
        seconds.append(time.perf_counter() - start)
    return result, min(seconds)


def command(arguments: Sequence[Any], folder: Path | str = ".") -> tuple[float, float]:
    """A command's seconds, and the peak megabytes of its largest process."""
    start = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([str(argument) for argument in arguments], cwd=folder, **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"This failed in {folder}: {' '.join(map(str, arguments))}")
    return time.perf_counter() - start, usage.ru_maxrss / 1024
