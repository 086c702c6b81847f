"""Arithmetic on the states that are angles. It can be traced."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.data.signals import Signals


@dataclass(frozen=True)
class Circles:
    """The states at `columns` lie from `low` to `low + turn`, and then begin again."""

    columns: Array
    low: Array
    turn: Array

    @classmethod
    def of(cls, signals: Signals) -> "Circles":
        columns = np.array([signals.states.index(name) for name in signals.angles], int)
        low, high = np.reshape(list(signals.angles.values()), (-1, 2)).T
        return cls(columns, low, high - low)

    def wrap(self, states: Array) -> Array:
        """(..., n) states, with each angle in its range."""
        return self._reduced(states, self.low)

    def shortest(self, differences: Array) -> Array:
        """Differences of states, with each angle's taken the short way round."""
        return self._reduced(differences, -self.turn / 2)

    def _reduced(self, values: Array, low: Array) -> Array:
        if not len(self.columns):
            return values
        angles = values[..., self.columns]
        turns = np.floor((angles - low) / self.turn)
        # An overflow stays infinite.
        return self._with(values, angles - self.turn * np.where(np.abs(turns) < np.inf, turns, 0))

    def _with(self, states: Array, angles: Any) -> Array:
        changed = states * 1.0
        changed[..., self.columns] = angles
        return changed

    def lift(self, states: Array) -> Array:
        """With each angle's cosine in its place, and the sines after all the states."""
        radians = states[..., self.columns] * (2 * np.pi / self.turn)
        return np.concatenate([self._with(states, np.cos(radians)), np.sin(radians)], axis=-1)

    def lower(self, lifted: Array) -> Array:
        """The inverse of `lift`. A point off the circle gives its direction."""
        states, sines = lifted[..., : -len(self.columns)], lifted[..., -len(self.columns) :]
        cosines = states[..., self.columns]
        # Half the angle to the nearer end of the axis, whose tangent is at most 1.
        length = np.sqrt(sines * sines + cosines * cosines) + 1e-300
        right = cosines >= 0
        half = np.arctan(sines / (length + np.where(right, cosines, -cosines)))
        radians = np.where(right, 2 * half, np.pi - 2 * half)
        return self.wrap(self._with(states, radians * (self.turn / (2 * np.pi))))
