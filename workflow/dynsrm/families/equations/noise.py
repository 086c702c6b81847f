"""The noise of the sensors, which may grow with the level, and noise that drives the states."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.data.autocorrelation import autocorrelations
from dynsrm.families.equations.prediction_error import NEGLIGIBLE, Fit, Weighting
from dynsrm.solvers.kalman_gains import filter_along

# Below these shares of a signal's size, noise that grows with the level stops shrinking.
KNEES = 0.3 / np.sqrt(10) ** np.arange(8)
# In deviance: what growing noise must gain, and what process noise must.
GROWTH_COST, PROCESS_COST = 6, 12
MOST_ROWS = 3000
# The lags of the test for white errors, and its critical χ².
LAGS, CRITICAL = 10, 30
# Factors, as logarithms, by which the search changes a variance.
STRIDES = (4.0, 1.5, 0.5)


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


@dataclass(frozen=True)
class Linearised:
    """Kalman filters along the path of a `fit`."""

    fit: Fit

    @cached_property
    def _path(self) -> list[Array]:
        fit, segments = self.fit, self.fit.record.segments
        fixed = fit.rows[:, : fit.observer.fixed]
        slopes = fit.observer.uncorrected(fit.states + fit.corrections, fixed)[1:]
        errors = np.where(fit.record.seen, fit.errors, np.nan)
        halves = np.repeat(fixed[:, -2:-1, None] / 2, 2, axis=1)
        durations = np.zeros_like(halves) + np.array([[0], [1]]) if fit.system.is_map else halves
        parts = (
            *map(np.nan_to_num, slopes),
            errors,
            fit.corrections,
            durations,
            segments.time == 0,
        )
        return [np.ascontiguousarray(part) for part in parts]

    def _filter(self, noise: Noise, rows: int | None = None) -> tuple[float, Weighting]:
        *path, durations, opens = (part[:rows] for part in self._path)
        variances = noise.variances(self.fit.predicted[:rows])
        count, signals, size = path[1].shape
        found = Weighting(np.empty((count, size, signals)), np.empty((count, signals, signals)))
        process = durations * noise.process
        sums = filter_along(*path, variances, process, opens, found.gains, found.whitening)
        return sum(sums) if sum(sums) < np.inf else np.inf, found

    def magnification(self) -> float:
        """The most that a free run magnifies an error in its start, in units of the sizes."""
        transitions, opens = self._path[0][:MOST_ROWS], self._path[-1]
        sizes = self.fit.system.accuracy.sizes
        error, largest = sizes, 1.0
        for transition, begins in zip(transitions, opens, strict=False):
            error = transition @ (sizes if begins else error)
            largest = max(largest, float(np.abs(error / sizes).max()))
        return largest

    def filtered(self, noise: Noise) -> Fit:
        return replace(self.fit, weighting=self._filter(noise)[1])

    def likeliest(self) -> Noise:
        """By a search along each variance's logarithm, and along all the process noises at once."""
        fit, alone = self.fit, sensor_noise(self.fit)
        system, signals = fit.system, fit.observer.signals
        driven, spread = list(system.driven), fit.record.spread
        shares = (
            np.sqrt((fit.errors**2).sum(axis=0) / np.maximum(fit.record.seen.sum(0), 1)) / spread
        )
        sizes = system.accuracy.sizes * shares.mean()
        for signal, state in system.direct.items():
            sizes[state] = shares[signal] * spread[signal]
        step = 1 if system.is_map else np.median(fit.record.segments.inputs[:, -2])
        process = np.zeros(len(sizes))
        process[driven] = (sizes[driven] + NEGLIGIBLE * system.accuracy.sizes[driven]) ** 2 / step

        def noise(logs: Array) -> Noise:
            sensor = alone.sensor * np.exp(logs[:signals])
            sensor[0] = np.maximum(sensor[0], (NEGLIGIBLE * spread) ** 2)
            return Noise(sensor, process * np.exp(logs[signals:]))

        axes = np.eye(signals + len(sizes))
        directions = [axes[signals:].sum(0), axes[:signals].sum(0), *axes[:signals]]
        directions += list(axes[signals:][driven]) if len(driven) > 1 else []
        logs = -2 * directions[0]
        best = self._filter(noise(logs), MOST_ROWS)[0]
        for stride in STRIDES:
            for direction in directions:
                for move in (-stride * direction, stride * direction):
                    before = best
                    while (value := self._filter(noise(logs + move), MOST_ROWS)[0]) < best - 0.1:
                        best, logs = value, logs + move
                    if best < before:
                        break
        return noise(logs)
