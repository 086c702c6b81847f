"""A NumPy function of rows, run by NumPy or by the compiled interpreter, whichever is quicker.

The choice depends on the sizes alone, never on what a process did before, so results repeat to
the last digit and Numba never loads in the middle of a loop of equal calls.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, cached_property
from typing import Any

import numpy as np

from dynsrm.compute import interpreter, native
from dynsrm.compute.arrays import Array
from dynsrm.compute.listing import Listing
from dynsrm.compute.symbols import Symbol, is_traced, iterate
from dynsrm.compute.tape import Tape

# Seconds that NumPy spends on a call, and on each of its rows; and that BLAS saves on a product.
CALL, ROW, PRODUCT = 1.5e-6, 3e-9, 2e-10
# A call must save this many seconds to be worth loading Numba, which later calls then share.
_least_saving = ContextVar("least_saving", default=0.02)


@contextmanager
def prefer_compiled(when: bool = True) -> Iterator[None]:
    """Within this block, loading Numba counts as free: many calls are expected."""
    token = _least_saving.set(0.0 if when else _least_saving.get())
    try:
        yield
    finally:
        _least_saving.reset(token)


def compiled_is_preferred() -> bool:
    return _least_saving.get() == 0


@cache
def load_interpreter() -> None:
    """Load Numba and the loops now, or compile them if they are not yet in its cache."""
    program, nothing = Recursion(lambda state, _: state, 1, 1, 0), np.zeros((0, 1))
    code, memory = program._traced[:2]
    interpreter.evaluate(code, memory, nothing.ravel(), 0)
    interpreter.recur(code, memory, nothing, nothing, np.zeros(0, np.int64), nothing)
    program.jacobian(np.zeros((0, 2)))


def _owned(values: Array, dtype: type = float) -> Array:
    """The one kind of array for which the loops are compiled."""
    return np.require(values, dtype, ["C", "A", "W", "E"])


def _joined(results: Array | tuple[Array, ...]) -> Array:
    return np.hstack(results) if isinstance(results, tuple) else np.array(results)


class Program:
    """`function` takes a (rows, width) array for each of the `widths`, and returns one or more.

    It must treat each row on its own, with the operations of `symbols`.
    """

    def __init__(self, function: Callable[..., Any], *widths: int) -> None:
        self.function, self.widths = function, widths

    @cached_property
    def _traced(self) -> tuple[Array, Array, int, int]:
        tape = Tape(sum(self.widths))
        point = Symbol(tape, np.arange(tape.arguments)[None])
        ends = np.cumsum(self.widths)
        found = self.function(
            *(point[:, b - w : b] for b, w in zip(ends, self.widths, strict=True))
        )
        parts = found if isinstance(found, tuple) else (found,)
        results = np.concatenate([point.cells_of(part).ravel() for part in parts])
        return *tape.finish(results), tape.calls, tape.products

    @property
    def recorded(self) -> tuple[Array, Array]:
        """The interpreter's code and memory."""
        return self._traced[:2]

    @cached_property
    def _traceable(self) -> bool:
        try:
            return bool(self._traced)
        except (TypeError, AttributeError, ValueError):
            return False

    def _compiles(self, calls: int, rows: int) -> bool:
        """For `rows` in all, which NumPy would take in that many `calls` of the function."""
        if not self._traceable:
            return False
        operations, products = self._traced[2:]
        saving = operations * (calls * CALL + rows * ROW) - rows * products * PRODUCT
        return saving > _least_saving.get()

    def __call__(self, *arguments: Array) -> Array:
        """The function's one result."""
        rows = len(arguments[0])
        if any(map(is_traced, arguments)) or not self._compiles(1, rows):
            return self.function(*arguments)
        points = _owned(np.hstack(arguments)).ravel()
        return interpreter.evaluate(*self._traced[:2], points, rows).reshape(rows, -1)

    def for_rows(self) -> Callable[[Array], Array]:
        """The quickest form, ready to run. It takes the arguments joined, in a new float array."""
        if not self._traceable:
            cuts = np.cumsum(self.widths)[:-1]
            return lambda points: _joined(self.function(*np.split(points, cuts, axis=1)))
        load_interpreter()
        evaluate, (code, memory) = interpreter.evaluate.compiled, self._traced[:2]
        return lambda rows: evaluate(code, memory, rows.ravel(), len(rows)).reshape(len(rows), -1)

    def for_one_row(self) -> Callable[[Array], Array]:
        """The same for a vector."""
        rows = self.for_rows()
        if not self._traceable:
            return lambda point: rows(point[None])[0]
        evaluate, (code, memory) = interpreter.evaluate.compiled, self._traced[:2]
        return lambda point: evaluate(code, memory, point, 1)

    def jacobian(self, points: Array, columns: int | None = None) -> Array:
        """Exact (rows, results, columns) derivatives in the first of the joined arguments."""
        code, memory = self._traced[:2]
        shape = (len(points), int(code[2]), points.shape[1] if columns is None else columns)
        interpreter.differentiate(code, memory, _owned(points), jacobians := np.empty(shape))
        return jacobians


class Recursion(Program):
    """`function` maps (state, row) to (next state, output), with `outputs` numbers in an output."""

    def __init__(self, function: Callable[..., Any], size: int, width: int, outputs: int) -> None:
        super().__init__(function, size, width)
        self.outputs = outputs

    @cached_property
    def _translated(self) -> str | None:
        """None also where large matrices dominate, which the interpreter multiplies as quickly."""
        code, _, _, products = self._traced
        suited = 2 * products < len(code) < native.LONGEST_CODE
        return native.translate(Listing.of(self)) if suited else None

    def run(self, states: Array, rows: Array, lengths: Array) -> tuple[Array, Array]:
        """Each run's last state, and an output for each of the `rows`, which lie run by run."""
        states, outputs = np.array(states, float, order="C"), np.empty((len(rows), self.outputs))
        longest = int(lengths.max(initial=0))
        if self._compiles(longest, len(rows)):
            given = (states, _owned(rows), _owned(lengths, np.int64), outputs)
            code, memory = self.recorded
            if len(rows) >= native.LEAST_ROWS and self._translated:
                native.recur(self._translated, memory, *given)
            else:
                interpreter.recur(code, memory, *given)
            return states, outputs
        # With the longest first, the runs that are still going are always a slice.
        order = np.argsort(-lengths, kind="stable")
        current, firsts = states[order], (np.cumsum(lengths) - lengths)[order]
        for time, count in enumerate(np.searchsorted(-lengths[order], -np.arange(longest))):
            at = firsts[:count] + time
            following, outputs[at] = self.function(current[:count], rows[at])
            current[:count] = following
        states[order] = current
        return states, outputs

    def for_one_run(self) -> Callable[[Array, Array], Array]:
        """The quickest form, from a (1, size) state and a new float array of rows to outputs."""
        if not self._traceable:
            return lambda state, rows: self.run(state, rows, np.array([len(rows)]))[1]
        load_interpreter()
        recur, (code, memory) = interpreter.recur.compiled, self._traced[:2]

        def run(state: Array, rows: Array) -> Array:
            outputs = np.empty((len(rows), self.outputs))
            recur(code, memory, state.copy(), rows, np.array([len(rows)]), outputs)
            return outputs

        return run

    def fold(self, state: Array, rows: Array) -> Array:
        """The last states after (runs, time, width) `rows`, from one `state`. It can be traced."""
        (runs, length, width), size = rows.shape, len(state)
        states = np.tile(state, (runs, 1))
        if not is_traced(rows):
            return self.run(states, rows.reshape(-1, width), np.full(runs, length))[0]

        def consume(queue: Array) -> Array:
            row = queue[:, size : size + width]
            return np.hstack(
                [self.function(queue[:, :size], row)[0], queue[:, size + width :], row]
            )

        return iterate(consume, np.hstack([states, rows.reshape(runs, -1)]), most=length)[:, :size]
