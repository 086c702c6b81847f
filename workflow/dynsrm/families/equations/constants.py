"""The user's parameters: their first guesses and their bounds."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from dynsrm.compute.arrays import Array
from dynsrm.settings import Real, Settings, parse
from dynsrm.solvers.bounded import Bounds

# Below this share of its first guess, an unbounded parameter moves by steps and not by factors.
KNEE = 0.02


class Constant(Settings):
    start: Real | None = None
    min: Real | None = None
    max: Real | None = None

    @property
    def limits(self) -> tuple[float, float]:
        return (
            -math.inf if self.min is None else self.min,
            math.inf if self.max is None else self.max,
        )

    @model_validator(mode="after")
    def _check(self) -> Self:
        low, high = self.limits
        if low >= high:
            raise ValueError("`min` must be below `max`. Write a known constant into the line.")
        if self.start is not None and not low <= self.start <= high:
            raise ValueError("`start` must lie between `min` and `max`.")
        return self

    @property
    def guess(self) -> float:
        """Strictly within the bounds: the `start`, or else 1, or else well inside."""
        low, high = self.limits
        wanted = 1.0 if self.start is None else self.start
        if low < wanted < high:
            return wanted
        edge = low if wanted <= low else high
        room = min((high - low) / 2, abs(edge) or 1) * (1 if self.start is None else 0.1)
        return edge + room if edge == low else edge - room


def _pairs(given: Any) -> Any:
    """A model file holds them as pairs, which unlike a mapping can be hashed."""
    if isinstance(given, str):
        given = given.replace(",", " ").split()
    if isinstance(given, Mapping):
        given = list(given.items())
    if not isinstance(given, list | tuple):
        return given
    pairs = []
    for entry in given:
        if isinstance(entry, Mapping) and len(entry) == 1:
            [entry] = entry.items()
        name, value = (
            entry if isinstance(entry, list | tuple) and len(entry) == 2 else (entry, None)
        )
        value = value if isinstance(value, Mapping | Constant) else {"start": value}
        pairs.append((name, parse(Constant, value, f"parameters.{name}")))
    return pairs


Constants = Annotated[
    tuple[tuple[str, Constant], ...], BeforeValidator(_pairs), Field(max_length=200)
]


def as_bounds(constants: tuple[tuple[str, Constant], ...]) -> tuple[Bounds, Array]:
    """And the first guesses."""
    guesses = np.array([constant.guess for _, constant in constants])
    low, high = np.array([constant.limits for _, constant in constants]).reshape(-1, 2).T
    return Bounds(low, high, KNEE * np.where(guesses == 0, 1, np.abs(guesses))), guesses
