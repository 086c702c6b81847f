"""Coordinates in which bounded unknowns move freely, and by factors."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dynsrm.compute.arrays import Array

# A value on its bound is moved inside by this much, since it could never leave it.
INSIDE = 1e-300


@dataclass(frozen=True)
class Bounds:
    """With one bound, the distance from it is exp(φ); with two, the share between is logistic.

    With none the value is φ itself, or `knee`·sinh(φ), which moves by factors and can change sign.
    """

    low: Array
    high: Array
    knee: Array

    @classmethod
    def none(cls, count: int) -> "Bounds":
        return cls(np.full(count, -np.inf), np.full(count, np.inf), np.zeros(count))

    def __getitem__(self, chosen: Array | slice) -> "Bounds":
        return Bounds(self.low[chosen], self.high[chosen], self.knee[chosen])

    def __add__(self, other: "Bounds") -> "Bounds":
        pairs = (self.low, other.low), (self.high, other.high), (self.knee, other.knee)
        return Bounds(*map(np.concatenate, pairs))

    @cached_property
    def _kinds(self) -> list[Array]:
        below, above = np.isfinite(self.low), np.isfinite(self.high)
        return [below & above, below, above, self.knee > 0]

    @cached_property
    def curved(self) -> Array:
        return np.any(self._kinds, axis=0)

    def _select(self, choices: list[Array], otherwise: Array | float) -> Array:
        for kind, choice in zip(self._kinds[::-1], choices[::-1], strict=True):
            otherwise = np.where(kind, choice, otherwise)
        return np.asarray(otherwise)

    @np.errstate(all="ignore")
    def values(self, free: Array) -> Array:
        if not self.curved.any():
            return free
        grown = np.exp(free)
        between = self.low + (self.high - self.low) / (1 + 1 / grown)
        signed = self.knee * np.sinh(free)
        return self._select([between, self.low + grown, self.high - grown, signed], free)

    @np.errstate(all="ignore")
    def free(self, values: Array) -> Array:
        above, below = (
            np.log(np.maximum(d, INSIDE)) for d in (values - self.low, self.high - values)
        )
        return self._select([above - below, above, below, np.arcsinh(values / self.knee)], values)

    @np.errstate(all="ignore")
    def slopes(self, values: Array) -> Array:
        """The derivatives of the `values` in their free coordinates."""
        above, below = values - self.low, self.high - values
        between = above * below / (self.high - self.low)
        return self._select([between, above, -below, np.hypot(self.knee, values)], 0 * values + 1)
