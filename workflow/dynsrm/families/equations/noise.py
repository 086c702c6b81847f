"""The noise of the sensors, which may grow with the level, and whether errors pass for noise."""

from dataclasses import dataclass, replace

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.data.autocorrelation import autocorrelations
from dynsrm.families.equations.prediction_error import NEGLIGIBLE, Fit, Weighting

# Below these shares of a signal's size, noise that grows with the level stops shrinking.
KNEES = 0.3 / np.sqrt(10) ** np.arange(8)
# In deviance: what growing noise must gain.
GROWTH_COST = 6
# The lags of the test for white errors, and its critical χ².
LAGS, CRITICAL = 10, 30


@dataclass(frozen=True)
class Noise:
    """A reading's variance is `sensor[0]` + `sensor[1]`·level². `process` is per unit of time."""

    sensor: Array
    process: Array

    def variances(self, levels: Array) -> Array:
        return self.sensor[0] + self.sensor[1] * levels**2


def sensor_noise(fit: Fit) -> Noise:
    """The likeliest, if the sensors made all the errors of the `fit`."""
    sensor = np.zeros((2, fit.observer.signals))
    for at, seen in enumerate(fit.record.seen.T):
        least = (NEGLIGIBLE * fit.record.spread[at]) ** 2
        sensor[0, at] = least
        if not seen.any():
            continue
        squares, levels = fit.errors[seen, at] ** 2 + least, fit.predicted[seen, at] ** 2
        knees = KNEES**2 * levels.mean() + least
        shapes = np.vstack([np.ones(len(levels)), levels + knees[:, None]])
        factors = (squares / shapes).mean(axis=1)
        deviances = np.log(factors[:, None] * shapes).sum(axis=1)
        deviances[0] -= GROWTH_COST
        best = int(deviances.argmin())
        sensor[:, at] = factors[best] * np.array([knees[best - 1], 1] if best else [1, 0])
    return Noise(sensor, np.zeros(fit.observer.size))


def running_freely(fit: Fit) -> Fit:
    """With no corrections, and with each reading weighed by the noise that the `fit` shows."""
    deviations = np.sqrt(sensor_noise(fit).variances(fit.predicted))
    return replace(fit, weighting=Weighting.nudging(fit.record, {}, 0, deviations))


def redundancy(fit: Fit) -> float:
    """How many errors in a row are worth one independent error. It is 1 if they pass for white.

    The portmanteau test is at about 0.1%. Errors that are mere rounding count as white.
    """
    residuals, worst = fit.residuals.reshape(fit.errors.shape), 1.0
    real = fit.mean_square / (fit.mean_square + fit.weighting.least(fit.record))
    for seen, column in zip(fit.record.seen.T, residuals.T, strict=True):
        if (count := int(seen.sum())) > 2 * LAGS:
            correlations = real * autocorrelations(column[seen, None], LAGS, np.arange(count))
            if not count * np.sum(correlations**2) < CRITICAL:
                worst = max(worst, 1 + 2 * float(np.abs(np.nan_to_num(correlations, nan=1)).sum()))
    return worst


def looks_white(fit: Fit) -> bool:
    return redundancy(fit) == 1
