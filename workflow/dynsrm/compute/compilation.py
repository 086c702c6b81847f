"""Loops that Numba compiles, but only once they have enough work to repay loading it."""

from collections.abc import Callable
from functools import cache, cached_property
from typing import Any, ClassVar, TypeVar

F = TypeVar("F", bound=Callable[..., Any])

# Python does about this many operations in half the time that loading Numba takes.
INTERPRETED_OPERATIONS = 1e6

_parts: dict[Callable[..., Any], str] = {}


def inlined(function: F) -> F:
    """Mark a function that is compiled into each loop which calls it."""
    _parts[function] = "always"
    return function


def shared(function: F) -> F:
    """Mark a function that loops call, and that is compiled once."""
    _parts[function] = "never"
    return function


@cache
def _register(function: Callable[..., Any]) -> None:
    from numba.extending import register_jitable

    register_jitable(inline=_parts[function], error_model="numpy")(function)


class Loop:
    """One source, run by Python or by Numba."""

    # What is left of the operations that this process may interpret.
    allowance: ClassVar[float] = INTERPRETED_OPERATIONS

    def __init__(self, function: Callable[..., Any], fastmath: set[str] | bool = False) -> None:
        self.interpreted, self._fastmath = function, fastmath

    @cached_property
    def compiled(self) -> Callable[..., Any]:
        from numba import njit

        Loop.allowance = 0
        for function in _parts:
            _register(function)
        jit = njit(cache=True, nogil=True, error_model="numpy", fastmath=self._fastmath)
        return jit(self.interpreted)

    def suiting(self, operations: float) -> Callable[..., Any]:
        """The quicker form for a call of about that many operations."""
        return self.interpreted if may_interpret(operations) else self.compiled


def may_interpret(operations: float) -> bool:
    """Whether Python should do that many operations itself. They count against the allowance."""
    Loop.allowance -= operations
    return Loop.allowance > 0
