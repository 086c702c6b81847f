"""Standardisation of signals."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from dynsrm.compute.arrays import Array, blocks
from dynsrm.data.trajectories import Trajectories

Centring = Literal["all", "offsets", "none"]
# A mean of more than this many standard deviations is an offset.
OFFSET = 6


def moments(values: Array) -> tuple[Array, Array]:
    """Each column's mean and standard deviation, ignoring NaN. A constant column's is exactly 0."""
    parts = list(blocks(*values.shape))
    counts = np.maximum(sum(np.isfinite(values[part]).sum(axis=0) for part in parts), 1)
    lowest = np.nan_to_num(np.fmin.reduce(values, axis=0))
    mean = lowest + sum(np.nansum(values[part] - lowest, axis=0) for part in parts) / counts
    squares = sum(np.nansum((values[part] - mean) ** 2, axis=0) for part in parts)
    return mean, np.sqrt(squares / counts)


@dataclass(frozen=True)
class Scaling:
    """standardised = (signal − centre) / spread, for the states and then the inputs."""

    centre: Array
    spread: Array

    @classmethod
    def none(cls, data: Trajectories) -> "Scaling":
        signals = data.states.shape[1] + data.inputs.shape[1]
        return cls(np.zeros(signals), np.ones(signals))

    @classmethod
    def of(cls, data: Trajectories, centring: Centring = "all") -> "Scaling":
        mean, deviation = np.concatenate([moments(data.states), moments(data.inputs)], axis=1)
        centred = (centring == "all") | (
            (centring == "offsets") & (np.abs(mean) > OFFSET * deviation)
        )
        spread = np.where(centred, deviation, np.hypot(deviation, mean))
        fallback = np.where(mean == 0, 1.0, np.abs(mean))
        # A signal that varies only in its last digits is constant.
        return cls(mean * centred, np.where(spread > 1e-14 * np.abs(mean), spread, fallback))

    @property
    def is_identity(self) -> bool:
        return not self.centre.any() and bool((self.spread == 1).all())

    def __getitem__(self, signals: slice) -> "Scaling":
        return Scaling(self.centre[signals], self.spread[signals])

    def extended(self, signals: int) -> "Scaling":
        """With that many more signals, which it leaves as they are."""
        return Scaling(np.append(self.centre, [0] * signals), np.append(self.spread, [1] * signals))

    def standardise(self, values: Array) -> Array:
        values = values - self.centre
        values /= self.spread
        return values

    def restore(self, values: Array) -> Array:
        """Standardised values, in the user's units."""
        values = values * self.spread
        values += self.centre
        return values

    def apply(self, data: Trajectories) -> Trajectories:
        if self.is_identity:
            return data
        n = data.states.shape[1]
        states, inputs = self[:n].standardise(data.states), self[n:].standardise(data.inputs)
        return replace(data, states=states, inputs=inputs)

    def typical(self, states: int) -> float:
        """The root mean square of the states' spreads."""
        return float(np.sqrt(np.mean(self.spread[:states] ** 2)))
