"""Gaussian and polynomial kernels, with a cap on each output's RKHS norm."""

from abc import abstractmethod
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field

from dynsrm.arrays import Array, blocks
from dynsrm.bounds.rademacher import KernelBall
from dynsrm.data.samples import Samples
from dynsrm.errors import FitError
from dynsrm.families.base import ModelClass, Parameters, Predictor, Problem
from dynsrm.settings import Count, NonNegative, Positive
from dynsrm.solvers.gaussian import gaussian_kernel
from dynsrm.solvers.smallest_norm import solve_smallest_norm
from dynsrm.solvers.solution import Solution
from dynsrm.solvers.spectrum import diagonalise

# Found on the paper's double pendulum: see docs/paper.md.
SRM_TOLERANCE = 0.004
# Up to this many samples a class is solved over the whole span of the data.
EXACT_SAMPLES = 2500
CENTRES = 1000

Tolerance = Annotated[NonNegative, Field(lt=1)]


class KernelClass(ModelClass):
    """fⱼ = Σᵢ αᵢⱼ·κ(centreᵢ, ·), with ‖fⱼ‖ ≤ `norm`."""

    scale: bool = False
    norm: Positive = 100.0
    tolerance: Tolerance | None = None
    centres: Annotated[Count, Field(le=10_000)] | None = None

    @abstractmethod
    def kernel(self, left: Array, right: Array) -> Array:
        """The matrix of κ(leftᵢ, rightⱼ)."""

    def under(self, select: str) -> Self:
        if self.tolerance is not None:
            return self
        return self.model_copy(update={"tolerance": SRM_TOLERANCE if select == "srm" else 0.0})

    def import_solver(self, samples: Samples) -> None:
        import dynsrm.solvers.kernel_basis  # noqa: F401

    def fit(self, problem: Problem) -> Solution[Parameters]:
        from dynsrm.solvers.kernel_basis import kernel_basis

        samples = problem.samples
        count = len(samples.rows)
        most = self.centres or (count if count <= EXACT_SAMPLES else CENTRES)
        candidates = np.sort(problem.rng.permutation(count)[: max(EXACT_SAMPLES, 2 * most)])
        basis = kernel_basis(self.kernel, samples.features, candidates, most)
        if not np.isfinite(basis.factor).all():
            raise FitError("the kernel overflows on these signals. Set `scale: true`.")
        spectrum = diagonalise(basis.values, samples.weights)
        solution = solve_smallest_norm(
            spectrum, samples.targets, problem.loss, self.norm, self.tolerance or 0.0
        )
        coefficients = solution.value.coefficients
        parameters = {
            "centres": basis.centres,
            "expansion": basis.expansion(spectrum.rotation @ coefficients),
            "norms": np.linalg.norm(coefficients, axis=0),
        }
        return solution.holding(parameters)

    def predictor(self, parameters: Parameters) -> Predictor:
        centres, expansion = parameters["centres"], parameters["expansion"]

        def predict(features: Array) -> Array:
            parts = blocks(len(features), len(centres))
            return np.concatenate([self.kernel(features[p], centres) @ expansion for p in parts])

        return predict


class GaussianKernel(KernelClass):
    """κ(x, x′) = exp(−gamma·‖x − x′‖²)."""

    family: Literal["gaussian_kernel"] = "gaussian_kernel"
    gamma: Positive = 1.0

    def kernel(self, left: Array, right: Array) -> Array:
        return gaussian_kernel(left, right, self.gamma)

    def ball(self, parameters: Parameters) -> KernelBall:
        return KernelBall(parameters["norms"], self.kernel, None)


class PolynomialKernel(KernelClass):
    """κ(x, x′) = (xᵀx′ + offset)^degree."""

    family: Literal["polynomial_kernel"] = "polynomial_kernel"
    degree: Annotated[Count, Field(le=20)] = 2
    offset: NonNegative = 1.0

    def _power(self, products: Array) -> Array:
        products += self.offset
        power = products.copy()
        for _ in range(self.degree - 1):
            power *= products
        return power

    def kernel(self, left: Array, right: Array) -> Array:
        return self._power(left @ right.T)

    def ball(self, parameters: Parameters) -> KernelBall:
        return KernelBall(
            parameters["norms"], self.kernel, lambda x: self._power(np.einsum("ij,ij->i", x, x))
        )
