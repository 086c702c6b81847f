"""Where a solver's large arrays live. Code that takes a `Device` runs on NumPy and torch alike."""

import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

import numpy as np

from dynsrm.compute.arrays import BLOCK_CELLS, Array, blocks
from dynsrm.compute.locks import try_lock
from dynsrm.errors import InputError

DeviceChoice = Literal["auto", "cpu", "cuda"]
GPU_BLOCK_CELLS = 2**26


def has_torch() -> bool:
    return find_spec("torch") is not None


def require_torch(what: str, alternative: str) -> None:
    """Not a `FitError`: a stored failure would outlast the installation that cures it."""
    if not has_torch():
        raise InputError(
            f"{what} needs torch, which is not installed. Run `pip install torch`, or "
            f"`pip install '.[torch]'` in dynsrm's clone; or {alternative}."
        )


def require_library(choice: DeviceChoice) -> None:
    if choice == "cuda":
        require_torch("`device: cuda`", "use `device: auto`")


def library(array: Any) -> Any:
    """NumPy or torch, whichever made `array`."""
    return np if isinstance(array, np.ndarray | np.generic) else sys.modules["torch"]


@dataclass(frozen=True)
class Device:
    """`name` is one of torch's devices, or None for NumPy, which spares importing torch."""

    name: str | None = None

    def put(self, array: Array) -> Any:
        if self.name is None:
            return array
        import torch

        return torch.tensor(array, device=self.name)

    def get(self, values: Any) -> Array:
        return values if self.name is None else values.cpu().numpy()

    @property
    def is_gpu(self) -> bool:
        return self.name is not None and self.name.startswith("cuda")

    def blocks(self, rows: int, columns: int, cells: int = BLOCK_CELLS) -> Iterator[slice]:
        """Blocks of about `cells` numbers on a processor, or large enough to keep a GPU busy."""
        return blocks(rows, columns, GPU_BLOCK_CELLS if self.is_gpu else cells)

    def solve_lower(self, factor: Any, rows: Any) -> Any:
        """factor⁻¹·row for each of the `rows`, which may be overwritten."""
        if self.name is not None:
            return library(rows).linalg.solve_triangular(factor, rows.T, upper=False).T
        from scipy.linalg import solve_triangular

        return solve_triangular(factor, rows.T, lower=True, overwrite_b=True, check_finite=False).T

    def warmed_up(self, step: Callable[[], None], times: int) -> Callable[[], None]:
        """Take `step` that many `times`, and return the quickest way to take it again.

        On a GPU that is a CUDA graph, which spares launching each small kernel. So a step may only
        read and change tensors, in place.
        """
        if not self.is_gpu:
            for _ in range(times):
                step()
            return step
        import torch

        # The warm-up must be on a side stream. The capture takes the same one: torch's own stays
        # on the GPU of the process's first capture, and would record nothing from another.
        side, main = torch.cuda.Stream(self.name), torch.cuda.current_stream(self.name)
        side.wait_stream(main)
        with torch.cuda.stream(side):
            for _ in range(times):
                step()
        main.wait_stream(side)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, stream=side):
            step()
        return graph.replay


CPU = Device()


@contextmanager
def acquire(choice: DeviceChoice, gains: bool) -> Iterator[Device]:
    """The device for one fit. Under `auto` that is a GPU only if there is one and the fit `gains`.

    A user's jobs on one machine take turns on each GPU, through a lock that dies with the job.
    """
    require_library(choice)
    if choice == "cpu" or (choice == "auto" and not (gains and has_torch())):
        yield CPU
        return
    import torch

    if not torch.cuda.is_available():
        if choice == "cuda":
            raise InputError(
                "`device: cuda` needs a GPU that torch can use, and there is none here. Use "
                "`device: auto`, or install a CUDA build of torch."
            )
        yield CPU
        return
    names = [
        str(torch.cuda.get_device_properties(i).uuid) for i in range(torch.cuda.device_count())
    ]
    with take_turn(names) as index, torch.cuda.device(index):
        yield Device(f"cuda:{index}")


@contextmanager
def take_turn(names: list[str]) -> Iterator[int]:
    """Wait until one of `names` is free, and hold it."""
    # Each user has locks of their own, so nobody else's can block. So has each on Windows, whose
    # temporary folder is private.
    user = os.getuid() if hasattr(os, "getuid") else ""
    while True:
        for index, name in enumerate(names):
            with try_lock(Path(tempfile.gettempdir()) / f"dynsrm{user}-gpu-{name}.lock") as free:
                if free:
                    yield index
                    return
        time.sleep(0.2)
