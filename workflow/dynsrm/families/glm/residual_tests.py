"""Tests that can refute "the residuals are independent Gaussian noise"."""

import numpy as np
from scipy import stats

from dynsrm.compute.arrays import Array
from dynsrm.data.autocorrelation import autocorrelations

LAGS = 10


def whiteness(residuals: Array, follows: Array) -> float:
    """The p-value of one column's autocorrelation: at lag 1, or over `LAGS` by Ljung and Box."""
    correlations = autocorrelations(residuals[:, None], LAGS, follows)[:, 0]
    pairs = np.array([(follows >= lag).sum() for lag in range(1, len(correlations) + 1)])
    if not pairs.any():
        return 1.0
    terms = (len(residuals) * correlations[pairs > 0]) ** 2 / pairs[pairs > 0]
    return 2 * float(min(stats.chi2.sf(terms[0], 1), stats.chi2.sf(terms.sum(), len(terms))))


def earlier_averages(values: Array, follows: Array) -> Array:
    """Columns of the mean of the last 1, 8 and 64 values before each, within its trajectory."""
    sums, rows = np.append(0, np.cumsum(values)), np.arange(len(values))
    counts = np.minimum(np.minimum(follows, rows)[:, None], [1, 8, 64])
    return (sums[rows, None] - sums[rows[:, None] - counts]) / np.maximum(counts, 1)


def normality(residuals: Array) -> float:
    """The p-value of Shapiro and Wilk's test, or of skewness and kurtosis for long records."""
    test = stats.shapiro if len(residuals) <= 5000 else stats.normaltest
    return float(test(residuals / residuals.std()).pvalue) if np.ptp(residuals) else 0.0


def no_missing_terms(residuals: Array, fitted: Array, extra: Array) -> float:
    """The p-value of the F test that the `extra` columns explain nothing beyond the `fitted`."""
    columns = np.column_stack([fitted, extra])
    gram, gradient = columns.T @ columns, residuals @ columns
    lengths = np.sqrt(np.maximum(gram.diagonal(), 1e-300))
    gram, gradient = gram / lengths / lengths[:, None], gradient / lengths

    def rest(size: int) -> tuple[float, int]:
        values, vectors = np.linalg.eigh(gram[:size, :size])
        kept = values > 1e-11
        explained = ((gradient[:size] @ vectors[:, kept]) ** 2 / values[kept]).sum()
        return max(float(residuals @ residuals - explained), 0), int(kept.sum())

    (before, used), (after, rank) = rest(fitted.shape[1]), rest(columns.shape[1])
    free = len(residuals) - rank
    if rank == used or free < 1 or after == 0:
        return 1.0
    return float(stats.f.sf((before - after) / (rank - used) / (after / free), rank - used, free))
