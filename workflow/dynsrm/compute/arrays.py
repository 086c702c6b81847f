"""Array types, and work in blocks of bounded memory."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# Half a megabyte of float64: a block's temporaries stay in the processor's cache.
BLOCK_CELLS = 2**16


def blocks(rows: int, columns: int, cells: int = BLOCK_CELLS) -> Iterator[slice]:
    """Slices that cover `rows`, each of about `cells` numbers."""
    size = max(64, cells // max(1, columns))
    return (slice(start, min(start + size, rows)) for start in range(0, rows, size))


def complete(values: Array) -> Array:
    """Whether each row is finite throughout. NumPy is slow to reduce along a short last axis."""
    finite = np.isfinite(values)
    if finite.all():
        return np.ones(len(values), bool)
    return np.asarray(finite.all(axis=1))
