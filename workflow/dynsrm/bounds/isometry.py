"""Theorem 1 and Proposition 1 of Foster et al., evaluated on a trajectory."""

import numpy as np

from dynsrm.compute.arrays import Array, blocks


def is_isometric(smallest: float, largest: float, radius: float) -> bool:
    """Whether Σ̂'s extreme eigenvalues, in units of the noise's variance, lie in [1/4, 4R]."""
    return smallest >= 1 / 4 and largest <= 4 * radius


def offset_complexity(covariance: Array, noise_moments: Array) -> float:
    """The sup over linear g of (1/n)·Σ [4⟨ε, g(x)⟩ − ‖g(x)‖²], from Σ̂ and (1/n)·Σ εxᵀ."""
    return 4 * float(np.vdot(noise_moments @ np.linalg.pinv(covariance), noise_moments))


def expected_offset_complexity(features: Array, noise_variance: float) -> float:
    """Its mean over noise of that total variance, drawn apart from the features."""
    covariance = sum(features[rows].T @ features[rows] for rows in blocks(*features.shape))
    return (
        4 * noise_variance * int(np.linalg.matrix_rank(covariance, hermitian=True)) / len(features)
    )
