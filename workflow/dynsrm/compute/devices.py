"""Where a solver's large arrays live. Code that takes a `Device` runs on NumPy and torch alike."""

import os
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

import numpy as np

from dynsrm.compute.arrays import BLOCK_CELLS, Array
from dynsrm.compute.locks import try_lock
from dynsrm.errors import InputError

DeviceChoice = Literal["auto", "cpu", "cuda"]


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
    def block_cells(self) -> int:
        """A block that fits a processor's cache, or that keeps a GPU busy."""
        return 2**26 if self.name and self.name.startswith("cuda") else BLOCK_CELLS


@contextmanager
def acquire(choice: DeviceChoice, gains: bool) -> Iterator[Device]:
    """The device for one fit. Under `auto` that is a GPU only if there is one and the fit `gains`.

    A user's jobs on one machine take turns on each GPU, through a lock that dies with the job.
    """
    require_library(choice)
    if choice == "cpu" or (choice == "auto" and not (gains and has_torch())):
        yield Device()
        return
    import torch

    if not torch.cuda.is_available():
        if choice == "cuda":
            raise InputError(
                "`device: cuda` needs a GPU that torch can use, and there is none here. Use "
                "`device: auto`, or install a CUDA build of torch."
            )
        yield Device()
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
