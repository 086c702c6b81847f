"""The Rademacher penalties of Stamouli et al., Theorems 2 to 4, and tighter ones.

Every penalty here is for a loss with Lipschitz constant 1: multiply by L.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dynsrm.compute.arrays import Array, blocks

GRID_STEP = 0.01
CONTRACTION = 2 * math.sqrt(2)


def grid_index(norm: float) -> int:
    """The least q ≥ 1 with norm ≤ 0.01·q, forgiving the rounding of a norm that sits on its cap."""
    return max(1, math.ceil(norm / GRID_STEP * (1 - 1e-12)))


def on_grid(norm: float) -> float:
    return GRID_STEP * grid_index(norm)


@dataclass(frozen=True)
class Design:
    """Each sample's features and trajectory. Trajectories count from 0, and come in order."""

    features: Array
    trajectory: Array

    @property
    def count(self) -> int:
        """N, the number of trajectories."""
        return int(self.trajectory[-1]) + 1

    @property
    def time(self) -> Array:
        return np.arange(len(self.trajectory)) - np.searchsorted(self.trajectory, self.trajectory)

    @property
    def shares(self) -> Array:
        """1/Tᵢ: each sample's share of its trajectory's loss."""
        return 1 / np.bincount(self.trajectory)[self.trajectory]

    def size(self, squares: Array) -> float:
        """(1/N)·Σₜ √(Σᵢ vᵢₜ/Tᵢ²), for one value v of each sample."""
        return float(np.sqrt(np.bincount(self.time, squares * self.shares**2)).sum()) / self.count


class Ball(ABC):
    """The smallest ball of a class, on the grid of norms, that holds a fitted model."""

    outputs: int

    @property
    @abstractmethod
    def norm(self) -> float:
        """M, before rounding: the largest norm of an output, or of a layer."""

    @abstractmethod
    def paper_penalty(self, design: Design) -> float:
        """r as printed in the paper. It ranks classes."""

    @abstractmethod
    def tight_penalty(self, design: Design) -> float:
        """The smallest r that is proven here. It enters the certificate."""

    def tight_grid(self, cap: float) -> int:
        """How many grid points `tight_penalty` can take, for norms up to `cap`."""
        return grid_index(cap)

    def tight_index(self) -> int:
        """Which of those grid points holds this model."""
        return grid_index(self.norm)

    @property
    def tight_is_random(self) -> bool:
        """Whether `tight_penalty` depends on the sample, and so needs its own confidence."""
        return True


@dataclass
class KernelBall(Ball):
    """Outputs with RKHS `norms`. `diagonal` gives κ(x, x), and is None where that is always 1."""

    norms: Array
    kernel: Callable[[Array, Array], Array]
    diagonal: Callable[[Array], Array] | None

    def __post_init__(self) -> None:
        self.outputs = len(self.norms)

    @property
    def norm(self) -> float:
        return float(self.norms.max())

    def _squares(self, design: Design) -> Array:
        return self.diagonal(design.features) if self.diagonal else np.ones(len(design.features))

    def paper_penalty(self, design: Design) -> float:
        """Theorem 3."""
        return CONTRACTION * self.outputs * on_grid(self.norm) * design.size(self._squares(design))

    def tight_penalty(self, design: Design) -> float:
        """Theorem 3 with √n·M_F for n·M.

        With κ(x, x) = 1 the size is 1/√N for any lengths: by Jensen's inequality, a trajectory's
        mean loss deviates no more than the loss at one random step of it.
        """
        size = design.size(self._squares(design)) if self.diagonal else design.count**-0.5
        return CONTRACTION * math.sqrt(self.outputs) * GRID_STEP * self.tight_index() * size

    def tight_grid(self, cap: float) -> int:
        return grid_index(math.sqrt(self.outputs) * cap)

    def tight_index(self) -> int:
        return grid_index(float(np.linalg.norm(self.norms)))

    @property
    def tight_is_random(self) -> bool:
        return self.diagonal is not None

    def monte_carlo_penalty(self, design: Design, signs: Array, failure: float) -> float:
        """Theorem 2 from (N, draws) random `signs`; an upper bound with probability 1 − `failure`.

        The estimate is for the unit ball, so one `failure` covers every norm of the class.
        """
        reach = math.sqrt(self._squares(design).max())
        error = reach * sampling_error(len(signs), signs.shape[1], failure)
        estimate = kernel_complexity(self.kernel, design, signs)
        return CONTRACTION * self.outputs * on_grid(self.norm) * (estimate + error)


def linear_ball(coefficients: Array, constant: float) -> KernelBall:
    """The ball of linear maps with (outputs, ·) `coefficients`, on features with a `constant`."""
    return KernelBall(
        np.linalg.norm(coefficients, axis=1),
        lambda left, right: left @ right.T + constant**2,
        lambda points: np.einsum("ij,ij->i", points, points) + constant**2,
    )


def kernel_complexity(
    kernel: Callable[[Array, Array], Array], design: Design, signs: Array
) -> float:
    """The unit ball's supremum (1/N)·√(σᵀGₜσ), averaged over time and over the draws of σ."""
    time, shares, total = design.time, design.shares, 0.0
    for rows in np.split(np.argsort(time, kind="stable"), np.cumsum(np.bincount(time))[:-1]):
        points, weighted = (
            design.features[rows],
            signs[design.trajectory[rows]] * shares[rows, None],
        )
        squares = sum(
            np.einsum("ij,ij->j", weighted[part], kernel(points[part], points) @ weighted)
            for part in blocks(len(rows), len(rows), cells=2**20)
        )
        total += float(np.sqrt(np.maximum(squares, 0)).mean())
    return total / design.count


def sampling_error(trajectories: int, draws: int, failure: float) -> float:
    """McDiarmid's bound on a Monte Carlo complexity's error, for functions bounded by 1."""
    return math.sqrt(2 * math.log(1 / failure) / (trajectories * draws))


@dataclass
class NetworkBall(Ball):
    """A ReLU network whose layers, biases included, have the Frobenius `norms`."""

    norms: Array
    outputs: int

    @property
    def norm(self) -> float:
        return float(self.norms.max())

    def _size(self, design: Design) -> float:
        return design.size(np.einsum("ij,ij->i", design.features, design.features) + 1)

    @property
    def _depth_factor(self) -> float:
        return self.outputs * (math.sqrt(2 * len(self.norms) * math.log(2)) + 1)

    @property
    def _gain(self) -> float:
        """P = M(M² + 1)^((D−1)/2). The paper's M^D forgets the hidden layers' constant units."""
        norm = on_grid(self.norm)
        return norm * (norm**2 + 1) ** ((len(self.norms) - 1) / 2)

    def paper_penalty(self, design: Design) -> float:
        """Theorem 4 as printed. For small norms it is not a bound."""
        gain = on_grid(self.norm) ** len(self.norms)
        return CONTRACTION * self._depth_factor * gain * self._size(design)

    def corrected_penalty(self, design: Design) -> float:
        """Theorem 4 with the corrected gain."""
        return CONTRACTION * self._depth_factor * self._gain * self._size(design)

    def tight_penalty(self, design: Design) -> float:
        """Layers peeled in second moment, or Theorem 4 corrected: the depth alone decides which."""
        peeled = math.sqrt(self.outputs) * 2 ** ((len(self.norms) - 1) / 2)
        return min(
            CONTRACTION * peeled * self._gain * self._size(design), self.corrected_penalty(design)
        )
