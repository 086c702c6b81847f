"""The losses, each with what the solvers and the bounds need to know of it.

Residuals are (..., outputs) arrays. A loss maps the last axis to one number.
"""

import math
from abc import abstractmethod
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, Field, SerializeAsAny

from dynsrm.compute.arrays import Array
from dynsrm.compute.devices import library
from dynsrm.compute.lp_norms import lp_norm, lp_prox
from dynsrm.settings import Positive, Real, Settings, pick


def _length(vectors: Array) -> Array:
    if vectors.shape[-1] == 1:
        return abs(vectors)
    return library(vectors).einsum("...j,...j->...", vectors, vectors)[..., None] ** 0.5


class Loss(Settings):
    """A convex loss that is zero at zero."""

    name: str

    @abstractmethod
    def __call__(self, residuals: Array) -> Array:
        """The loss of each residual."""

    @abstractmethod
    def prox(self, points: Array, step: float) -> Array:
        """For each point v, the e that minimises step·loss(e) + ‖e − v‖²/2."""

    @abstractmethod
    def conjugate(self, slopes: Array) -> tuple[float, Array]:
        """The largest c ≤ 1 that keeps the convex conjugate finite at c·slopes, and its values."""

    @abstractmethod
    def reweighting(self, residuals: Array, floor: float) -> Array:
        """Weights w with gradient = w·residual, for residuals longer than `floor`.

        The residuals may be a tensor.
        """

    @abstractmethod
    def lipschitz(self, outputs: int, state_bound: float) -> float:
        """L on the ball of radius 2B. With an infinite B it may be infinite."""

    def largest(self, outputs: int, state_bound: float) -> float:
        """C, an upper bound on the loss over the ball of radius 2B."""
        return 2 * state_bound * self.lipschitz(outputs, state_bound)

    def in_units_of(self, unit: float) -> "Loss":
        """The loss with the same minimisers, for residuals that were divided by `unit`."""
        return self


class Euclidean(Loss):
    """‖e‖₂."""

    name: Literal["euclidean"] = "euclidean"

    def __call__(self, residuals: Array) -> Array:
        return _length(residuals)[..., 0]

    def prox(self, points: Array, step: float) -> Array:
        return points * (1 - step / np.maximum(_length(points), step))

    def conjugate(self, slopes: Array) -> tuple[float, Array]:
        return 1 / max(1.0, float(_length(slopes).max())), np.zeros(len(slopes))

    def reweighting(self, residuals: Array, floor: float) -> Array:
        return 1 / _length(residuals).clip(min=floor)

    def lipschitz(self, outputs: int, state_bound: float) -> float:
        return 1.0


class Lp(Loss):
    """‖e‖ₚ."""

    name: Literal["lp"] = "lp"
    p: Annotated[Real, Field(ge=1, le=100)]

    def __call__(self, residuals: Array) -> Array:
        return lp_norm(residuals, self.p)

    def prox(self, points: Array, step: float) -> Array:
        return lp_prox(points, step, self.p)

    def conjugate(self, slopes: Array) -> tuple[float, Array]:
        dual = math.inf if self.p == 1 else self.p / (self.p - 1)
        return 1 / max(1.0, float(lp_norm(slopes, dual).max())), np.zeros(len(slopes))

    def reweighting(self, residuals: Array, floor: float) -> Array:
        sizes = abs(residuals).clip(min=floor)
        norms = lp_norm(sizes, self.p)[..., None]
        return (sizes / norms) ** (self.p - 2) / norms

    def lipschitz(self, outputs: int, state_bound: float) -> float:
        return float(outputs ** max(0.0, 1 / self.p - 0.5))


class Huber(Loss):
    """‖e‖²/2 up to the threshold h, then h(‖e‖ − h/2); or that summed over the coordinates."""

    name: Literal["huber"] = "huber"
    threshold: Positive = 1.0
    per_coordinate: bool = False

    def _sizes(self, residuals: Array) -> Array:
        return abs(residuals) if self.per_coordinate else _length(residuals)

    def __call__(self, residuals: Array) -> Array:
        sizes = self._sizes(residuals)
        inner = np.minimum(sizes, self.threshold)
        return (inner * (sizes - inner / 2)).sum(axis=-1)

    def prox(self, points: Array, step: float) -> Array:
        knee = self.threshold * (1 + step)
        return points * (1 - step * self.threshold / np.maximum(self._sizes(points), knee))

    def conjugate(self, slopes: Array) -> tuple[float, Array]:
        factor = self.threshold / max(self.threshold, float(self._sizes(slopes).max()))
        return factor, ((factor * slopes) ** 2).sum(axis=-1) / 2

    def reweighting(self, residuals: Array, floor: float) -> Array:
        return self.threshold / self._sizes(residuals).clip(min=self.threshold)

    def lipschitz(self, outputs: int, state_bound: float) -> float:
        slope = self.threshold * (math.sqrt(outputs) if self.per_coordinate else 1)
        return min(slope, 2 * state_bound)

    def largest(self, outputs: int, state_bound: float) -> float:
        # Per coordinate the loss is concave in eⱼ², so it peaks where all coordinates are equal.
        return float(self(np.full(outputs, 2 * state_bound / math.sqrt(outputs))))

    def in_units_of(self, unit: float) -> "Huber":
        return self.model_copy(update={"threshold": self.threshold / unit})


class Squared(Loss):
    """‖e‖₂²."""

    name: Literal["squared"] = "squared"

    def __call__(self, residuals: Array) -> Array:
        return np.einsum("...j,...j->...", residuals, residuals)

    def prox(self, points: Array, step: float) -> Array:
        return points / (1 + 2 * step)

    def conjugate(self, slopes: Array) -> tuple[float, Array]:
        return 1.0, self(slopes) / 4

    def reweighting(self, residuals: Array, floor: float) -> Array:
        return library(residuals).full_like(residuals[..., :1], 2.0)

    def lipschitz(self, outputs: int, state_bound: float) -> float:
        return 4 * state_bound

    def largest(self, outputs: int, state_bound: float) -> float:
        return 4 * state_bound**2


LOSSES: dict[str, type[Loss]] = {
    "euclidean": Euclidean,
    "lp": Lp,
    "huber": Huber,
    "squared": Squared,
}


def parse_loss(given: Any) -> Loss:
    """A loss from its name, `l1` for short, or a mapping with its name and settings."""
    if isinstance(given, Loss):
        return given
    if isinstance(given, str):
        given = {"name": "lp", "p": 1} if given == "l1" else {"name": given}
    return pick(LOSSES, "name", given, "loss")


AnyLoss = Annotated[SerializeAsAny[Loss], BeforeValidator(parse_loss)]
