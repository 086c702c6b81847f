"""Recognising an unstable system, even where a controller holds it.

Least squares finds an unstable pole where the data grow, where feedback cancelled it, or by
chance. Chance does not find the same pole in both halves of the data, and at several orders.
"""

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.data.samples import Lags
from dynsrm.data.scaling import moments
from dynsrm.data.segments import evenly
from dynsrm.data.trajectories import Trajectories

HISTORIES = (2, 4, 8)
MOST_ROWS, MOST_FEATURES, ROWS_PER_FEATURE = 4000, 100, 10
# The estimates of the rate of growth agree to within this factor.
AGREEMENT = 2
# Over a typical trajectory the pole would multiply an error by e to this power, or more.
LEAST_GROWTH = 6


def growth_rate(data: Trajectories) -> float:
    """The logarithm of the plant's largest pole, if that is clearly unstable. Otherwise 0."""
    n, m = data.states.shape[1], data.inputs.shape[1]
    rates: list[float] = []
    for lags in map(Lags, HISTORIES):
        rows = np.flatnonzero(data.age >= lags.history)
        if lags.count(n, m) > min(MOST_FEATURES, len(rows) / (2 * ROWS_PER_FEATURE)):
            break
        for half in np.array_split(evenly(rows, MOST_ROWS), 2):
            rates.append(_largest_rate(data, lags, half))
            if rates[-1] * data.typical_length < LEAST_GROWTH:
                return 0.0
    agree = len(rates) > 2 and max(rates) < AGREEMENT * min(rates)
    return float(np.median(rates)) if agree else 0.0


def _largest_rate(data: Trajectories, lags: Lags, rows: Array) -> float:
    features = lags.features(data.states, data.inputs, rows)
    n, size = data.states.shape[1], lags.history * data.states.shape[1]
    centre, spread = moments(features)
    spread[spread == 0] = np.inf
    targets = data.states[rows] - data.states[rows].mean(axis=0)
    matrix = np.linalg.lstsq((features - centre) / spread, targets, rcond=1e-9)[0].T / spread
    companion = np.vstack([matrix[:, :size], np.eye(size - n, size)])
    return float(np.log(max(np.abs(np.linalg.eigvals(companion)).max(), 1)))
