"""The Kalman filter of a system that is linearised along a path."""

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.compute.compilation import CompiledLoop


@CompiledLoop
def filter_along(
    transitions: Array,
    sensors: Array,
    errors: Array,
    pushes: Array,
    variances: Array,
    process: Array,
    opens: Array,
    starts: Array,
    gains: Array,
    whitening: Array,
) -> tuple[Array, float]:
    """Fill the (rows, n, m) `gains` and the (rows, m, m) `whitening` of the prediction errors.

    It filters k series at once. Each has (rows, m, k) `errors`, the first's being NaN where there
    is no reading, and (rows, n, k) `pushes` that are added to the next state. Noise of the
    (rows, 2, n) variances `process` is added before and after a transition. A run begins in each
    row that `opens` marks, and its state has the variances in its own row of `starts`.
    It returns the (k, k) products of the whitened series, and the sum of the log variances.
    """
    (rows, m, n), k = sensors.shape, errors.shape[2]
    covariance, spare, cross = np.zeros((n, n)), np.zeros((n, n)), np.zeros(n)
    offset, moved, error = np.zeros((n, k)), np.zeros((n, k)), np.zeros(k)
    products, volume, run = np.zeros((k, k)), 0.0, -1
    for t in range(rows):
        run += opens[t]
        for a in range(n):
            for j in range(m):
                gains[t, a, j] = 0.0
            if opens[t]:
                for s in range(k):
                    offset[a, s] = 0.0
                for b in range(n):
                    covariance[a, b] = starts[run, a] if a == b else 0.0
        for i in range(m):
            for j in range(m):
                whitening[t, i, j] = 0.0
            if errors[t, i, 0] != errors[t, i, 0]:
                continue
            variance, whitening[t, i, i] = 0.0, 1.0
            for s in range(k):
                error[s] = errors[t, i, s]
            for a in range(n):
                cross[a] = 0.0
                for b in range(n):
                    cross[a] += covariance[a, b] * sensors[t, i, b]
                variance += sensors[t, i, a] * cross[a]
                for s in range(k):
                    error[s] -= sensors[t, i, a] * offset[a, s]
                for j in range(i):
                    whitening[t, i, j] -= sensors[t, i, a] * gains[t, a, j]
            variance = abs(variance) + variances[t, i]
            for a in range(n):
                gain = cross[a] / variance
                for s in range(k):
                    offset[a, s] += gain * error[s]
                for j in range(i + 1):
                    gains[t, a, j] += gain * whitening[t, i, j]
                for b in range(n):
                    covariance[a, b] -= gain * cross[b]
            for j in range(i + 1):
                whitening[t, i, j] /= np.sqrt(variance)
            for r in range(k):
                weighted = error[r] / variance
                for s in range(k):
                    products[r, s] += weighted * error[s]
            volume += np.log(variance)
        for a in range(n):
            covariance[a, a] += process[t, 0, a]
        for a in range(n):
            for s in range(k):
                moved[a, s] = pushes[t, a, s]
            for b in range(n):
                for s in range(k):
                    moved[a, s] += transitions[t, a, b] * offset[b, s]
                spare[a, b] = 0.0
                for c in range(n):
                    spare[a, b] += transitions[t, a, c] * covariance[c, b]
        offset, moved = moved, offset
        for a in range(n):
            for b in range(a + 1):
                total = process[t, 1, a] * (a == b)
                for c in range(n):
                    total += spare[a, c] * transitions[t, b, c]
                covariance[a, b] = covariance[b, a] = total
    return products, volume
