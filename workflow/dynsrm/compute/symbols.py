"""A stand-in for an array, on which ordinary NumPy code records itself."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from dynsrm.compute import interpreter
from dynsrm.compute.arrays import Array
from dynsrm.compute.tape import Tape

OPERATIONS: dict[Any, int] = {
    np.sqrt: interpreter.SQRT,
    np.exp: interpreter.EXP,
    np.log: interpreter.LOG,
    np.tanh: interpreter.TANH,
    np.arctan: interpreter.ARCTAN,
    np.floor: interpreter.FLOOR,
    np.sin: interpreter.SIN,
    np.cos: interpreter.COS,
    np.add: interpreter.ADD,
    np.subtract: interpreter.SUBTRACT,
    np.multiply: interpreter.MULTIPLY,
    np.divide: interpreter.DIVIDE,
    np.maximum: interpreter.MAXIMUM,
    np.minimum: interpreter.MINIMUM,
    np.less: interpreter.LESS,
    np.less_equal: interpreter.LESS_EQUAL,
    np.where: interpreter.WHERE,
}
# A second operand that changes nothing.
NEUTRAL: dict[Any, int] = {np.add: 0, np.subtract: 0, np.multiply: 1, np.divide: 1}
# A loop that runs on demand flips the sign of a number this large, and ignores smaller moves.
FLAG = 1e300
# Such a loop may take thousands of passes, so it counts as this many calls of NumPy.
OPEN_ENDED = 100_000
JOINS = (np.concatenate, np.stack, np.column_stack, np.hstack)


class NotTraceable(TypeError):
    """The function does something that only real arrays can."""


class Symbol(NDArrayOperatorsMixin):
    """An array of addresses on a tape. Indexing, reshaping and joining only rearrange those."""

    def __init__(self, tape: Tape, cells: Array) -> None:
        self.tape, self.cells = tape, np.asarray(cells)
        self.shape, self.ndim = self.cells.shape, self.cells.ndim
        tape.calls += 1

    def cells_of(self, value: Any) -> Array:
        if isinstance(value, Symbol):
            return value.cells
        return self.tape.constant(np.asarray(value, dtype=float))

    def __len__(self) -> int:
        return len(self.cells)

    def __getitem__(self, key: Any) -> Any:
        return Symbol(self.tape, self.cells[key])

    def __setitem__(self, key: Any, value: Any) -> None:
        self.cells = self.cells.copy()
        self.cells[key] = self.cells_of(value)

    def reshape(self, *shape: int) -> Any:
        return Symbol(self.tape, self.cells.reshape(*shape))

    @property
    def mT(self) -> Any:
        return Symbol(self.tape, self.cells.mT)

    def sum(self, axis: int, keepdims: bool = False) -> Any:
        ones = self.cells_of(np.ones((self.shape[axis], 1)))
        sums = self.tape.product(np.moveaxis(self.cells, axis, -1), ones)
        return Symbol(self.tape, np.moveaxis(sums, -1, axis) if keepdims else sums[..., 0])

    def _numbers(self, *_: Any, **__: Any) -> Any:
        raise NotTraceable("a traced function cannot look at the numbers in its arguments")

    __array__ = __bool__ = __float__ = _numbers

    def __array_ufunc__(self, ufunc: Any, method: str, *operands: Any, **_: Any) -> Any:
        if method != "__call__":
            raise NotTraceable(f"numpy.{ufunc.__name__}.{method} cannot be traced")
        return self._apply(ufunc, *operands)

    def __array_function__(self, function: Any, _: Any, operands: Any, options: Any) -> Any:
        if function in JOINS:
            parts = [self.cells_of(part) for part in operands[0]]
            return Symbol(self.tape, function(parts, *operands[1:], **options))
        if function in (np.zeros_like, np.ones_like):
            return function(self.cells, dtype=float)
        return self._apply(function, *operands, **options)

    def _apply(self, function: Any, *operands: Any, **options: Any) -> Any:
        if function in DERIVED:
            return DERIVED[function](*operands, **options)
        if function is np.matmul:
            return self._product(*operands)
        if function not in OPERATIONS:
            raise NotTraceable(f"numpy.{function.__name__} cannot be traced")
        if function in NEUTRAL and not isinstance(other := operands[1], Symbol):
            same = np.broadcast(self.cells, other).shape == self.shape
            if same and (np.asarray(other) == NEUTRAL[function]).all():
                return Symbol(self.tape, self.cells)
        cells = self.tape.elementwise(OPERATIONS[function], *map(self.cells_of, operands))
        return Symbol(self.tape, cells)

    def _product(self, left: Any, right: Any) -> Any:
        if right.ndim == 1:
            return self._product(left, right[:, None])[..., 0]
        if isinstance(right, Symbol):
            return Symbol(self.tape, self.tape.product(self.cells_of(left), right.cells))
        return Symbol(self.tape, self.tape.linear(left.cells, np.asarray(right, dtype=float)))


def _power(base: Any, exponent: Any) -> Any:
    """Any but a whole exponent needs a positive base."""
    if isinstance(exponent, Symbol) or np.ndim(exponent) or exponent != int(exponent):
        return np.exp(exponent * np.log(base))
    product = reduce(np.multiply, [base] * abs(int(exponent))) if exponent else np.ones_like(base)
    return 1 / product if exponent < 0 else product


def _median(values: Symbol, axis: int) -> Any:
    """By odd–even transposition sort, which needs no branches."""
    ordered = Symbol(values.tape, np.moveaxis(values.cells, axis, 0))
    count = len(ordered)
    for sweep in range(count if count > 2 else 0):
        low, high = slice(sweep % 2, count - 1, 2), slice(sweep % 2 + 1, count, 2)
        pairs = ordered[low], ordered[high]
        ordered[low], ordered[high] = np.minimum(*pairs), np.maximum(*pairs)
    middle = ordered[count // 2]
    return middle if count % 2 else (ordered[count // 2 - 1] + middle) / 2


DERIVED: dict[Any, Callable[..., Any]] = {
    np.negative: lambda a: a * -1,
    np.absolute: lambda a: np.maximum(a, -a),
    np.greater: lambda a, b: np.less(b, a),
    np.greater_equal: lambda a, b: np.less_equal(b, a),
    np.isnan: lambda a: 1 - np.less_equal(a, a),
    np.logical_and: np.minimum,
    np.logical_or: np.maximum,
    np.power: _power,
    np.tan: lambda a: np.sin(a) / np.cos(a),
    np.sign: lambda a: np.less(0, a) - np.less(a, 0),
    np.median: _median,
}


def is_traced(values: Any) -> bool:
    return isinstance(values, Symbol)


def iterate(
    body: Callable[..., Any], values: Any, *fixed: Any, most: int, tolerance: float = -1
) -> Any:
    """values ← body(values, *fixed), `most` times, or until a row moves by at most `tolerance`."""
    if isinstance(values, Symbol):

        def traced(cells: Array) -> Array:
            return body(Symbol(values.tape, cells), *fixed).cells

        return Symbol(values.tape, values.tape.loop(traced, values.cells, most, tolerance))
    if tolerance < 0:
        return reduce(lambda current, _: body(current, *fixed), range(most), values)
    result, active = values.copy(), np.arange(len(values))
    for _ in range(most):
        previous = result[active]
        result[active] = following = body(previous, *(other[active] for other in fixed))
        active = active[(np.abs(following - previous) > tolerance).any(axis=1)]
        if not len(active):
            break
    return result


def repeat(body: Callable[..., Any], values: Any, *fixed: Any, most: int) -> Any:
    """values, again ← body(values, *fixed), while a row's (rows, 1) `again` holds, `most` times.

    When rows are traced together, one that is finished may be passed to `body` again.
    """

    def flagged(carried: Any, *others: Any) -> Any:
        following, again = body(carried[:, 1:], *others)
        return np.hstack([np.where(again, -carried[:, :1], carried[:, :1]), following])

    if isinstance(values, Symbol):
        values.tape.calls += OPEN_ENDED
    first = np.hstack([FLAG * np.ones_like(values[:, :1]), values])
    return iterate(flagged, first, *fixed, most=most, tolerance=FLAG)[:, 1:]
