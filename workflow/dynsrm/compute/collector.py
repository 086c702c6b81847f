"""Sparing the garbage collector's searches where they would find little."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """Loading a library, compiling and drawing make many objects and little garbage.

    Each search for it would walk all that Numba and pandas hold.
    """
    running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if running:
            gc.enable()
