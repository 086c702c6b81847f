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
