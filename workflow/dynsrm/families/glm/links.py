"""The links σ(z) = max(z, slope·z), and the keys that choose one for a system or a class."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from dynsrm.compute.arrays import Array
from dynsrm.settings import Positive, Settings

LEAKY_SLOPE = 0.5


def link(values: Array, slope: float) -> Array:
    """The ReLU at slope 0, the identity at slope 1, and leaky between."""
    return np.maximum(values, slope * values if slope else 0)


class Linked(Settings):
    link: Literal["relu", "leaky_relu", "identity"] = "relu"
    """The function σ that is applied to each entry of Θx."""
    slope: Annotated[Positive, Field(lt=1)] | None = None
    """The leaky ReLU's slope below 0. Default: 0.5."""

    @model_validator(mode="after")
    def _only_leaky_links_have_a_slope(self) -> Self:
        # Dropped, not refused: `link: [relu, leaky_relu], slope: 0.2` is a natural thing to write.
        slope = (self.slope or LEAKY_SLOPE) if self.link == "leaky_relu" else None
        object.__setattr__(self, "slope", slope)
        return self

    @property
    def least_slope(self) -> float:
        """ζ, the link's slope for negative arguments."""
        return self.slope or float(self.link == "identity")
