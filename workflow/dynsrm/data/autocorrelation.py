"""Autocorrelation within trajectories."""

import numpy as np

from dynsrm.compute.arrays import Array


def autocorrelations(residuals: Array, lags: int, follows: Array) -> Array:
    """(lags, columns). `follows` counts the samples that precede each in its trajectory."""
    count = len(residuals)
    centred = residuals - residuals.mean(axis=0)
    sums = [
        np.einsum("ij,ij,i->j", centred[lag:], centred[: count - lag], follows[lag:] >= lag)
        for lag in range(1, min(lags, count - 1) + 1)
    ]
    return np.array(sums) / np.maximum((centred**2).sum(axis=0), 1e-300)


def rows_per_independent(residuals: Array) -> float:
    """How many residuals in a row are worth one independent one, by the means of blocks."""
    block = int(np.sqrt(len(residuals)))
    means = (
        residuals[: len(residuals) // block * block]
        .reshape(-1, block, residuals[0].size)
        .mean(axis=1)
    )
    return float(np.fmax(block * np.mean(means**2) / (np.mean(residuals**2) + 1e-100), 1))
