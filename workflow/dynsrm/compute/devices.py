"""Where a solver's large arrays live. Code that takes a `Device` runs on NumPy and torch alike."""

import fcntl
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from dynsrm.compute.arrays import BLOCK_CELLS, Array
from dynsrm.errors import InputError

DeviceChoice = Literal["auto", "cpu", "cuda"]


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

    Jobs on one machine take turns on each GPU, through a lock that dies with the job.
    """
    if choice == "cpu" or (choice == "auto" and not gains):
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
    while True:
        for index, name in enumerate(names):
            path = Path(tempfile.gettempdir()) / f"dynsrm-gpu-{name}.lock"
            with suppress(PermissionError):  # Another user's lock file serves as well.
                path.touch()
            with path.open("rb") as file:
                try:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    continue
                yield index
                return
        time.sleep(0.2)
