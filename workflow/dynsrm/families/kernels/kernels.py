"""Gaussian and polynomial kernels, with a cap on each output's RKHS norm."""

from abc import abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from itertools import product
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field

from dynsrm.bounds.rademacher import KernelBall
from dynsrm.compute.arrays import Array, blocks
from dynsrm.compute.programs import prefer_compiled
from dynsrm.data.samples import Samples
from dynsrm.errors import FitError
from dynsrm.families.base import Cost, ModelClass, Parameters, Predictor, Problem
from dynsrm.families.kernels.smallest_norm import solve_smallest_norm
from dynsrm.families.situation import Proposals, Situation
from dynsrm.settings import Count, NonNegative, Positive
from dynsrm.solvers.gaussian import Gaussians
from dynsrm.solvers.norm_constrained import RELATIVE_GAP
from dynsrm.solvers.solution import Solution
from dynsrm.solvers.spectrum import diagonalise

# Found on the paper's double pendulum: see docs/paper.md.
SRM_TOLERANCE = 0.004
# Up to this many samples a class is solved over the whole span of the data.
EXACT_SAMPLES = 2500
CENTRES = 800
HELD_VALUES = 30_000_000
# From here on, a compiled exponential saves a call enough to be worth loading Numba.
COMPILED_VALUES = 5_000_000
GPU_VALUES = 500_000_000
# With more values, a fit starts from this many samples for each centre.
SUBSAMPLE = 25
SUBSAMPLE_GAP = 0.01

Tolerance = Annotated[NonNegative, Field(lt=1)]


def _compiled_for(values: int) -> AbstractContextManager[None]:
    return prefer_compiled() if values >= COMPILED_VALUES else nullcontext()


class KernelClass(ModelClass):
    """fⱼ = Σᵢ αᵢⱼ·κ(centreᵢ, ·), with ‖fⱼ‖ ≤ `norm`."""

    scale: bool = False
    norm: Positive = 100.0
    """The largest norm that the model may have. A smaller one gives a smoother model."""
    tolerance: Tolerance | None = None
    """Take the smallest norm whose training error is this close to the optimum, as a share of the
    error of predicting zero. Default: 0.004 under `select: srm`, else 0."""
    centres: Annotated[Count, Field(le=10_000)] | None = None
    """The most points on which kernels are centred. More fit finer detail, and take longer.
    Default: all samples up to 2,500; beyond that, 800 Nyström centres."""
    synthetic_centres: bool = False
    """Centre the kernels on random points among the data, so that the model file holds no training
    row. The fit is then the optimum over their span only."""

    unlabelled: ClassVar[tuple[str, ...]] = ("synthetic_centres",)

    @property
    def stores_rows(self) -> bool:
        return not self.synthetic_centres

    @abstractmethod
    def centred_on(self, centres: Array) -> Callable[[Array], Array]:
        """From points to the matrix of κ(pointᵢ, centreⱼ)."""

    def kernel(self, left: Array, right: Array) -> Array:
        return self.centred_on(right)(left)

    def under(self, select: str) -> Self:
        if self.tolerance is not None:
            return self
        return self.model_copy(update={"tolerance": SRM_TOLERANCE if select == "srm" else 0.0})

    def import_solver(self, samples: Samples) -> None:
        import dynsrm.solvers.kernel_basis  # noqa: F401

    def _centres(self, samples: int) -> int:
        pool = 2 * samples if self.synthetic_centres else samples
        return min(self.centres or (EXACT_SAMPLES if samples <= EXACT_SAMPLES else CENTRES), pool)

    def _held(self, samples: int) -> int:
        """How many samples' basis is held in memory. The others are streamed."""
        centres = self._centres(samples)
        most = max(HELD_VALUES // centres, 4 * centres)
        return samples if samples <= most else min(most, SUBSAMPLE * centres)

    def cost(self, samples: int, features: int, states: int) -> Cost:
        centres, held = self._centres(samples), self._held(samples)
        operations = held * centres * (5 * centres + 500 * states) + 1000 * samples * centres
        values = held * centres + 20 * centres**2 + samples * (features + 4 * states)
        return Cost(operations, values, gpu=samples * centres >= GPU_VALUES)

    def fit(self, problem: Problem) -> Solution[Parameters]:
        count = len(problem.samples.rows)
        with _compiled_for(count * self._centres(count)):
            return self._fit(problem)

    def _fit(self, problem: Problem) -> Solution[Parameters]:
        from dynsrm.families.kernels.streamed import Stream, solve_streamed
        from dynsrm.solvers.kernel_basis import kernel_basis, synthetic_points

        samples, loss, device = problem.samples, problem.loss, problem.device
        count, most = len(samples.rows), self._centres(len(samples.rows))
        held = problem.rng.permutation(count)[: self._held(count)]
        points, targets = samples.features[held], samples.targets[held]
        weights = samples.weights[held]
        candidates = points[: (limit := max(EXACT_SAMPLES, 2 * most))]
        if self.synthetic_centres:
            candidates = synthetic_points(points, limit, problem.rng)
        basis = kernel_basis(self.kernel, points, candidates, most, device=device)
        if not np.isfinite(basis.factor).all():
            raise FitError("the kernel overflows on these signals. Set `scale: true`.")
        spectrum = diagonalise(basis.values, weights / weights.sum(), device)
        # A subsample's optimum is only a start, and needs no proof.
        accuracy = RELATIVE_GAP if len(held) == count else SUBSAMPLE_GAP
        solved = solve_smallest_norm(
            spectrum, targets, loss, self.norm, self.tolerance or 0.0, accuracy
        )
        solution = solved.with_value(solved.value.coefficients)
        if len(held) < count:
            residuals = spectrum.combine(solution.value) - targets
            floor = 0.1 * float(np.abs(residuals).mean()) + 1e-300
            curvature = spectrum.moments(loss.reweighting(residuals, floor).mean(axis=1))
            radius = np.linalg.norm(solution.value, axis=0).max() if self.tolerance else self.norm
            stream = Stream(
                self.centred_on(device.put(basis.centres)),
                samples.features,
                samples.targets,
                samples.weights,
                basis.expansion(spectrum.rotation),
            )
            solution = solve_streamed(
                stream, loss, radius or 1e-300, solution.value, curvature, floor, device
            )
        return solution.with_value(
            {
                "centres": basis.centres,
                "expansion": basis.expansion(spectrum.rotation @ solution.value),
                "norms": np.linalg.norm(solution.value, axis=0),
            }
        )

    def predictor(self, parameters: Parameters) -> Predictor:
        kernel, expansion = self.centred_on(parameters["centres"]), parameters["expansion"]

        def predict(features: Array) -> Array:
            parts = blocks(len(features), len(expansion))
            with _compiled_for(len(features) * len(expansion)):
                return np.concatenate([kernel(features[part]) @ expansion for part in parts])

        return predict


class GaussianKernel(KernelClass):
    """κ(x, x′) = exp(−gamma·‖x − x′‖²)."""

    family: Literal["gaussian_kernel"] = "gaussian_kernel"
    gamma: Positive = 1.0
    """How fast the kernel falls with distance. A larger one follows finer detail."""

    @classmethod
    def defaults(cls, situation: Situation) -> Proposals:
        """For SRM, which can rank them; and for more states than a learned metric suits."""
        if situation.can_choose and (situation.needs_penalty or situation.many_states):
            for gamma, norm in product((0.03, 0.3), (10, 100)):
                gamma = float(f"{gamma / situation.features(1):.2g}")
                yield {"gamma": gamma, "norm": norm, "synthetic_centres": True}

    def centred_on(self, centres: Array) -> Gaussians:
        return Gaussians(centres, self.gamma)

    def ball(self, parameters: Parameters) -> KernelBall:
        return KernelBall(parameters["norms"], self.kernel, None)


class PolynomialKernel(KernelClass):
    """κ(x, x′) = (xᵀx′ + offset)^degree."""

    family: Literal["polynomial_kernel"] = "polynomial_kernel"
    degree: Annotated[Count, Field(le=20)] = 2
    """The highest degree of the polynomials that the model can express."""
    offset: NonNegative = 1.0
    """The kernel's constant. A larger one favours terms of low degree."""

    @property
    def is_linear(self) -> bool:
        return self.degree == 1

    def _power(self, products: Array) -> Array:
        products += self.offset
        power = products
        for _ in range(self.degree - 1):
            power = power * products
        return power

    def centred_on(self, centres: Array) -> Callable[[Array], Array]:
        return lambda points: self._power(points @ centres.T)

    def ball(self, parameters: Parameters) -> KernelBall:
        return KernelBall(
            parameters["norms"], self.kernel, lambda x: self._power(np.einsum("ij,ij->i", x, x))
        )
