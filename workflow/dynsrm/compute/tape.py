"""Recording arithmetic as instructions for the interpreter. A value is known by its address."""

import math
from collections.abc import Callable

import numpy as np

from dynsrm.compute import interpreter
from dynsrm.compute.arrays import Array

# A constant matrix with more entries is stored whole, and multiplied by vector instructions.
SMALL_MATRIX = 48
# The passes that a loop with a tolerance is expected to take.
TYPICAL_PASSES = 4


class Tape:
    """`calls` counts what NumPy would be called for, and `products` what it would leave to BLAS."""

    def __init__(self, arguments: int) -> None:
        self.arguments = self._cells = arguments
        self.calls = self.products = 0
        self._code: list[Array] = []
        self._constants: list[tuple[int, Array]] = []
        self._matrices: list[Array] = []

    def _allocate(self, shape: tuple[int, ...]) -> Array:
        first, self._cells = self._cells, self._cells + math.prod(shape)
        return np.arange(first, self._cells).reshape(shape)

    def _record(
        self, operation: int, shape: tuple[int, ...], *operands: Array | list[int]
    ) -> Array:
        head = [operation, math.prod(shape), self._cells]
        if head[1]:
            self._code += [np.ravel(part) for part in (head, *operands)]
        return self._allocate(shape)

    def constant(self, values: Array) -> Array:
        self._constants.append((self._cells, values.ravel()))
        return self._allocate(values.shape)

    def elementwise(self, operation: int, *operands: Array) -> Array:
        addresses = np.empty((*np.broadcast(*operands, 0).shape, len(operands)), int)
        for position, operand in enumerate(operands):
            addresses[..., position] = operand
        return self._record(operation, addresses.shape[:-1], addresses)

    def _contiguous(self, cells: Array) -> Array:
        in_order = cells.size and (np.diff(cells.ravel()) == 1).all()
        return cells if in_order else self.elementwise(interpreter.COPY, cells)

    def product(self, left: Array, right: Array) -> Array:
        """Of two matrices, or of stacks of them."""
        rows, columns = left[..., :, None, :], right.mT[..., None, :, :]
        pairs = np.stack(np.broadcast_arrays(rows, columns), axis=-1)
        return self._record(interpreter.DOT, pairs.shape[:-2], [left.shape[-1]], pairs)

    def linear(self, left: Array, matrix: Array) -> Array:
        """The product with a constant `matrix`."""
        if matrix.size <= SMALL_MATRIX or matrix.ndim > 2 or left.size > left.shape[-1]:
            return self.product(left, self.constant(matrix))
        (length, count), offset = matrix.shape, sum(map(len, self._matrices))
        # The inner loop runs along the longer side.
        operation = interpreter.ROWS if count > length else interpreter.COLUMNS
        self._matrices.append((matrix if count > length else matrix.T).ravel())
        self.products += matrix.size
        vector = self._contiguous(left).flat[0]
        return self._record(operation, (*left.shape[:-1], count), [length, vector, offset])

    def loop(
        self, body: Callable[[Array], Array], cells: Array, most: int, tolerance: float
    ) -> Array:
        """Replace a copy of `cells` by `body` of it, until none moves by more than `tolerance`."""
        carried, calls, products = (
            self.elementwise(interpreter.COPY, cells),
            self.calls,
            self.products,
        )
        top = interpreter.HEADER + sum(map(len, self._code))
        results = body(carried)
        if np.isin(results, carried).any():
            results = self.elementwise(interpreter.COPY, results)
        counter, limit = self.constant(np.array([0, tolerance]))
        head = [interpreter.REPEAT, carried.size, carried.flat[0], counter, most, limit, top]
        self._code += [np.array(head), results.ravel()]
        more = (most if tolerance < 0 else min(most, TYPICAL_PASSES)) - 1
        self.calls += more * (self.calls - calls)
        self.products += more * (self.products - products)
        return carried

    def finish(self, results: Array) -> tuple[Array, Array]:
        """The code and the memory of the function whose values are at `results`."""
        results = self.elementwise(interpreter.COPY, results)
        header = np.array([self.arguments, self._cells - results.size, results.size, self._cells])
        memory = np.concatenate([np.zeros(self._cells), *self._matrices])
        for first, values in self._constants:
            memory[first : first + len(values)] = values
        return np.concatenate([header, *self._code]).astype(np.uint32), memory
