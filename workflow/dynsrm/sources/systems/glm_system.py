"""The generalised linear system x⁺ = σ(Θx + Θᵤu) + noise."""

import math
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from dynsrm.compute.arrays import Array
from dynsrm.data.origin import Origin, Truth
from dynsrm.data.signals import numbered
from dynsrm.data.trajectories import Trajectories
from dynsrm.families.glm.links import Linked, link
from dynsrm.settings import Count, Index, NonNegative, Positive, Real, random_stream
from dynsrm.sources.systems.system import System

Matrix = tuple[tuple[Real, ...], ...]

DIMENSION, RHO = 5, 0.5


class GlmSystem(Linked, System):
    """Θ is given, or drawn with ‖DΘD⁻¹‖₂² = `rho` for a diagonal D whose entries span `skew`.

    Any `skew` keeps the system stable, and a large one makes ‖Θ‖₂ exceed 1. Inputs are white.
    """

    system: Literal["glm"] = "glm"
    trajectories: Count = 1
    steps: Count = 10_000
    theta: Matrix | None = None
    """Θ, row by row. Default: random."""
    dimension: Annotated[Count, Field(le=1000)] | None = None
    """How many states a random Θ has. Default: 5."""
    rho: Positive | None = None
    """How slowly a random Θ forgets its start: its [ρ](glm.md). Default: 0.5."""
    skew: Annotated[Real, Field(ge=1)] = 1.0
    """Above 1, a random Θ is rescaled diagonally: still stable, with a larger norm."""
    process_noise: NonNegative = 1.0
    """The standard deviation of the noise that is added at each step."""
    distribution: Literal["gaussian", "uniform"] = "gaussian"
    """Which law that noise follows."""
    inputs: Annotated[Index, Field(le=1000)] = 0
    """The number of white Gaussian inputs."""
    input_matrix: Matrix | None = None
    """The matrix Θᵤ by which the inputs act. Default: a random one."""
    input_std: Positive = 1.0
    """The standard deviation of the random inputs."""
    start: tuple[Real, ...] | None = None
    """The state at which each trajectory begins. Default: 0."""
    dt: Positive | None = None
    """The time between two rows."""

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        size = self._size
        if self.theta is not None:
            if {len(row) for row in self.theta} != {size}:
                raise ValueError("`theta` must be square: a list of rows, one for each state.")
            if self.rho or self.skew > 1 or self.dimension not in (None, size):
                raise ValueError(
                    "`dimension`, `rho` and `skew` draw a random Θ. Remove them, or `theta`."
                )
        if self.input_matrix is not None:
            widths = {len(row) for row in self.input_matrix}
            if len(self.input_matrix) != size or len(widths) > 1 or self.inputs not in (0, *widths):
                raise ValueError(f"`input_matrix` needs {size} rows, with a number for each input.")
        if self.start is not None and len(self.start) != size:
            raise ValueError(f"`start` needs {size} numbers, one for each state.")
        self._check_size(size + self.inputs)
        return self

    @property
    def _size(self) -> int:
        return len(self.theta) if self.theta is not None else self.dimension or DIMENSION

    def estimated_values(self) -> float:
        return self.trajectories * (self.steps + 1) * (self._size + self.inputs)

    def matrix(self, seed: int) -> Array:
        """Θ, then the inputs' columns."""
        rng, size = random_stream(seed, "system"), self._size
        if self.theta is None:
            theta, scales = rng.standard_normal((size, size)), np.geomspace(1, self.skew, size)
            theta *= (
                math.sqrt(self.rho or RHO) / np.linalg.norm(theta, 2) * scales / scales[:, None]
            )
        else:
            theta = np.array(self.theta)
        if self.input_matrix is None:
            return np.hstack(
                [theta, rng.standard_normal((size, self.inputs)) / math.sqrt(self.inputs or 1)]
            )
        return np.hstack([theta, self.input_matrix])

    def origin(self, seed: int) -> Origin:
        gaussian = self.distribution == "gaussian"
        truth = Truth(
            theta=self.matrix(seed).tolist(),
            slope=self.least_slope,
            # Uniform noise is sub-Gaussian with its own standard deviation.
            known_noise=None if gaussian else self.process_noise,
        )
        origin = super().origin(seed)
        unbounded = (
            origin.unbounded
            or (gaussian and self.process_noise > 0)
            or len(truth.theta[0]) > self._size
        )
        return origin.model_copy(update={"unbounded": unbounded, "truth": truth})

    def simulate(self, rng: np.random.Generator, seed: int) -> Trajectories:
        matrix, size, slope = self.matrix(seed), self._size, self.least_slope
        shape = (self.trajectories, self.steps + 1)
        if self.distribution == "gaussian":
            states = rng.standard_normal((*shape, size))
        else:
            states = rng.uniform(-math.sqrt(3), math.sqrt(3), (*shape, size))
        states *= self.process_noise
        states[:, 0] = self.start or 0
        inputs = self.input_std * rng.standard_normal((*shape, matrix.shape[1] - size))
        transposed, input_matrix = matrix[:, :size].T.copy(), matrix[:, size:].T.copy()
        for time in range(self.steps):
            drive = states[:, time] @ transposed
            if input_matrix.size:
                drive += inputs[:, time] @ input_matrix
            states[:, time + 1] += link(drive, slope)
        return Trajectories.from_batch(states, inputs, numbered(size, inputs.shape[2], self.dt))
