"""Smoothing a signal that is read at uneven times, with the smoothness that is likeliest."""

import numpy as np

from dynsrm.compute.arrays import Array

ORDER = 3
PENALTIES = 10.0 ** np.arange(-4, 11)
# Shares of the signal's size, below which noise that grows with the level stops shrinking.
KNEES = (0.2, 0.02)


def smooth(readings: Array, times: Array, edges: Array) -> tuple[Array, Array]:
    """The smoothed `readings`, which may be NaN, and the standard deviation of each one's noise.

    It penalises third differences within the runs that `edges` delimit (Whittaker's smoother).
    The restricted likelihood chooses the penalty, and whether the noise grows with the level.
    """
    from scipy.linalg import LinAlgError, cho_solve_banded, cholesky_banded

    seen, count = ~np.isnan(readings), len(readings)
    mean = readings[seen].mean() if seen.any() else 0.0
    centred, stencils = np.where(seen, readings - mean, 0), _differences(times, edges)
    rank, starts = np.count_nonzero(stencils[0]), max(count - ORDER, 0)
    band = np.zeros((ORDER + 1, count))
    for a in range(ORDER + 1):
        for b in range(a, ORDER + 1):
            band[b - a, a : a + starts] += stencils[a] * stencils[b]
    freedom = max(seen.sum() - (count - rank), 1)

    def likeliest(variances: Array) -> tuple[float, Array, Array]:
        weights = seen / variances + 1e-9
        best = (np.inf, centred + mean, np.sqrt(variances) * (centred.std() or 1))
        for penalty in PENALTIES:
            matrix = penalty * band
            matrix[0] += weights
            try:
                factor = cholesky_banded(matrix, lower=True, check_finite=False)
            except LinAlgError:
                break
            path = cho_solve_banded((factor, True), weights * centred, check_finite=False)
            rough = sum(stencil * path[a : a + starts] for a, stencil in enumerate(stencils))
            variance = (weights @ (centred - path) ** 2 + penalty * np.sum(rough**2)) / freedom
            volume = 2 * np.log(factor[0]).sum() - rank * np.log(penalty)
            score = freedom * np.log(variance + 1e-300) + volume + np.log(variances[seen]).sum()
            if score < best[0]:
                best = (score, path + mean, np.sqrt(variance * variances))
        return best

    fits = [likeliest(np.ones(count))]
    levels = fits[0][1] ** 2 / (np.mean(fits[0][1] ** 2) + 1e-300)
    fits += [likeliest(levels + knee**2) for knee in KNEES]
    return min(fits, key=lambda fit: fit[0])[1:]


def _differences(times: Array, edges: Array) -> Array:
    """(ORDER + 1, windows): divided differences in typical steps, and 0 across two runs."""
    windows = np.arange(max(len(times) - ORDER, 0)) + np.arange(ORDER + 1)[:, None]
    runs = np.searchsorted(edges, windows, side="right")
    whole = runs[0] == runs[-1]
    if not whole.any():
        return np.zeros(windows.shape)
    at = times[windows] / np.median(np.diff(times[windows[:, whole]], axis=0))
    gaps = np.where(whole, at[:, None] - at[None], 1) + np.eye(ORDER + 1)[:, :, None]
    return whole * np.sqrt(np.abs(at[-1] - at[0]) / ORDER) * 6 / gaps.prod(axis=1)
