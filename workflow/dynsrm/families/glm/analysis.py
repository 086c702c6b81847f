"""What the theory of Foster et al. says about a fitted glm model. These are not claims."""

import numpy as np

from dynsrm.bounds.isometry import expected_offset_complexity, is_isometric, offset_complexity
from dynsrm.families.base import Evidence, Fitted
from dynsrm.families.glm.estimate import ThetaEstimate, in_user_units
from dynsrm.families.glm.regression import Regression
from dynsrm.settings import Record


class GlmAnalysis(Record):
    """K, ρ and R are those of Θ̂. None is a figure that needs a stable Θ̂, or the true Θ."""

    theta: list[list[float]]
    slope: float
    lyapunov_weights: list[float]
    rho: float
    effective_radius: float | None
    # The extreme eigenvalues of the states' Σ̂, over the noise's variance, and Theorem 1's verdict.
    isometry_smallest: float
    isometry_largest: float
    isometric: bool | None
    # Proposition 1: for the noise that was drawn if Θ is known, and else its mean.
    offset_complexity: float
    squared_parameter_error: float | None
    # For each glmtron class, the squared distance of its iterates from Θ, or else from Θ̂.
    convergence: dict[str, dict[int, float]]


def analyse_glm(estimate: ThetaEstimate, evidence: Evidence) -> GlmAnalysis | None:
    """None unless the features are one state and one input."""
    samples, regression, theta = estimate.samples, estimate.regression, estimate.theta
    n, truth = samples.outputs, evidence.origin.truth
    if samples.width != n + evidence.train.inputs.shape[1]:
        return None
    from dynsrm.bounds.lyapunov import best_diagonal

    variance = 2 * float(regression.squares(theta)[0].sum())
    eigenvalues = np.linalg.eigvalsh(regression.covariance[:n, :n]) / max(variance / n, 1e-100)
    lyapunov = best_diagonal(theta[:, :n])
    stable = lyapunov.rho < 1
    if truth:
        reference = np.array(truth.theta)
        noise_moments = Regression(samples.features, samples.targets, truth.slope).surrogate(
            reference
        )[1]
        offset = offset_complexity(regression.covariance, noise_moments)
    else:
        reference, offset = theta, expected_offset_complexity(samples.features, variance)
    return GlmAnalysis(
        theta=theta.tolist(),
        slope=estimate.slope,
        lyapunov_weights=lyapunov.weights.tolist(),
        rho=lyapunov.rho,
        effective_radius=lyapunov.radius if stable else None,
        isometry_smallest=eigenvalues[0],
        isometry_largest=eigenvalues[-1],
        isometric=is_isometric(eigenvalues[0], eigenvalues[-1], lyapunov.radius)
        if stable
        else None,
        offset_complexity=offset,
        squared_parameter_error=((theta - reference) ** 2).sum() if truth else None,
        convergence={
            rival.model_class.label: _distances(rival, reference)
            for rival in evidence.rivals
            if "iterates" in rival.arrays and rival.arrays["theta"].shape == theta.shape
        },
    )


def _distances(fitted: Fitted, reference: np.ndarray) -> dict[int, float]:
    errors = in_user_units(fitted.arrays["iterates"], fitted) - reference
    numbers = fitted.arrays["numbers"].astype(int).tolist()
    return dict(zip(numbers, (errors**2).sum(axis=(1, 2)).tolist(), strict=True))
