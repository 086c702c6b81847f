"""Loops that Numba compiles when they are first called, so that importing them costs nothing."""

import hashlib
import inspect
from collections.abc import Callable, Iterator
from functools import cache, cached_property
from pathlib import Path
from typing import Any, TypeVar

from dynsrm.compute.collector import collector_paused

F = TypeVar("F", bound=Callable[..., Any])

# Sums may be reordered, which lets them use vector instructions. NaN and infinity keep their rules.
OPTIONS = {"error_model": "numpy", "fastmath": {"reassoc", "contract"}, "no_cfunc_wrapper": True}

_subroutines: dict[Callable[..., Any], dict[str, bool]] = {}


def inlined(function: F) -> F:
    """Mark a function that is compiled into each loop which calls it.

    LLVM does that at a fraction of Numba's cost. Counting references would take a third of the
    interpreter's time, so it counts none, and an array that it returned would be freed twice.
    """
    assert function.__annotations__["return"] in (None, int, float)
    _subroutines[function] = {"forceinline": True, "_nrt": False}
    return function


def subroutine(function: F) -> F:
    """Mark a function that loops call, and that is compiled once."""
    _subroutines[function] = {"_nrt": True}
    return function


@cache
def _register(function: Callable[..., Any]) -> None:
    from numba.extending import register_jitable

    register_jitable(**_subroutines[function], **OPTIONS)(function)


def _called(function: Callable[..., Any]) -> Iterator[Callable[..., Any]]:
    """The subroutines that `function` calls, and those that they call."""
    for other in _subroutines:
        if any(function.__globals__.get(name) is other for name in function.__code__.co_names):
            yield from (other, *_called(other))


class CompiledLoop:
    """A decorator. The loop holds the interpreter's lock, so threads may share its work space."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    @cached_property
    def compiled(self) -> Callable[..., Any]:
        from numba import njit

        for function in _subroutines:
            _register(function)
        # Numba's cache watches the loop's own file only, and is found by the loop's name.
        files = sorted({inspect.getfile(f) for f in _called(self._function)})
        sources = b"".join(Path(file).read_bytes() for file in (__file__, *files))
        self._function.__qualname__ += "_" + hashlib.sha256(sources).hexdigest()[:8]
        try:
            return njit(cache=True, **OPTIONS)(self._function)
        except RuntimeError:  # No folder for the cache is writable.
            return njit(**OPTIONS)(self._function)

    def __call__(self, *arguments: Any) -> Any:
        if "compiled" in vars(self):
            return self.compiled(*arguments)
        with collector_paused():
            return self.compiled(*arguments)
