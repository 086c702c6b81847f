"""The Kalman filter of a system that is linearised along a path."""

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.compute.compilation import CompiledLoop


@CompiledLoop
def filter_along(
    transitions: Array,
    sensors: Array,
    errors: Array,
    corrections: Array,
    variances: Array,
    process: Array,
    opens: Array,
    gains: Array,
    whitening: Array,
) -> tuple[float, float]:
    """Fill the (rows, n, m) `gains` and the (rows, m, m) `whitening` of the prediction errors.

    The path misses the readings by `errors`, which are NaN where there is none, and was itself
    moved by `corrections` before each transition. Noise of the (rows, 2, n) variances `process` is
    added before and after a transition. The state is known in the rows that `opens` marks.
    It returns the sums of the squared whitened errors, and of the logarithms of their variances.
    """
    rows, m, n = sensors.shape
    covariance, spare = np.zeros((n, n)), np.zeros((n, n))
    offset, cross, squares, volume = np.zeros(n), np.zeros(n), 0.0, 0.0
    for t in range(rows):
        for a in range(n):
            for j in range(m):
                gains[t, a, j] = 0.0
            if opens[t]:
                offset[a] = 0.0
                for b in range(n):
                    covariance[a, b] = 0.0
        for i in range(m):
            for j in range(m):
                whitening[t, i, j] = 0.0
            if errors[t, i] != errors[t, i]:
                continue
            variance, error = 0.0, errors[t, i]
            whitening[t, i, i] = 1.0
            for a in range(n):
                cross[a] = 0.0
                for b in range(n):
                    cross[a] += covariance[a, b] * sensors[t, i, b]
                variance += sensors[t, i, a] * cross[a]
                error -= sensors[t, i, a] * offset[a]
                for j in range(i):
                    whitening[t, i, j] -= sensors[t, i, a] * gains[t, a, j]
            variance = abs(variance) + variances[t, i]
            for a in range(n):
                offset[a] += cross[a] / variance * error
                for j in range(i + 1):
                    gains[t, a, j] += cross[a] / variance * whitening[t, i, j]
                for b in range(n):
                    covariance[a, b] -= cross[a] * cross[b] / variance
            for j in range(i + 1):
                whitening[t, i, j] /= np.sqrt(variance)
            squares, volume = squares + error * error / variance, volume + np.log(variance)
        for a in range(n):
            covariance[a, a] += process[t, 0, a]
            cross[a] = offset[a] - corrections[t, a]
        for a in range(n):
            offset[a] = 0.0
            for b in range(n):
                offset[a] += transitions[t, a, b] * cross[b]
                spare[a, b] = 0.0
                for c in range(n):
                    spare[a, b] += transitions[t, a, c] * covariance[c, b]
        for a in range(n):
            for b in range(a + 1):
                total = process[t, 1, a] * (a == b)
                for c in range(n):
                    total += spare[a, c] * transitions[t, b, c]
                covariance[a, b] = covariance[b, a] = total
    return squares, volume
