"""Noise that drives the states: how much there is, and how uncertain it leaves the constants."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.families.equations.noise import Noise, redundancy, sensor_noise
from dynsrm.families.equations.prediction_error import LOOSE, NEGLIGIBLE, Fit, Weighting
from dynsrm.solvers.kalman_gains import filter_along

# In deviance: what process noise must gain.
PROCESS_COST = 12
MOST_ROWS = 3000
# Factors, as logarithms, by which a search changes a variance. A restricted one is the finer.
STRIDES, FINEST_STRIDE, ROUNDS = (4.0, 1.5, 0.5), 0.15, 4
# The same, for the amounts of process noise over which a constant's error is averaged.
OTHER_AMOUNTS = np.arange(-6, 4.1, 0.5)
# A start's prior is at most this many times as wide as the errors, which keeps the filter's digits.
WIDEST = 100
# A fault is plain past this share of the squared changes from row to row, and this redundancy.
PLAIN_SHARE, PLAIN_REDUNDANCY = 0.25, 2


class Profile(NamedTuple):
    """Under one noise: the whitened errors' `squares` after the constants' best `step`."""

    squares: float
    volume: float
    step: Array
    variances: Array


@dataclass(frozen=True)
class Linearised:
    """Kalman filters along the path of a `fit`.

    A `restricted` likelihood integrates the constants and the starts out. They then neither hide
    process noise, which they can mimic, nor hold it at what suits their present values.
    """

    fit: Fit
    restricted: bool = False

    @cached_property
    def _path(self) -> list[Array]:
        fit, size = self.fit, self.fit.observer.size
        fixed, count = fit.rows[:, : fit.observer.fixed], len(fit.theta) * self.restricted
        slopes = fit.observer.slopes(fit.states + fit.corrections, fixed, count)
        of_states, of_outputs = map(np.nan_to_num, slopes)
        transitions, sensors = of_states[..., :size], of_outputs[..., :size]
        missed = np.where(fit.record.seen, fit.errors, np.nan)[..., None]
        errors = np.concatenate([missed, -of_outputs[..., size:]], axis=2)
        undone = -transitions @ fit.corrections[..., None]
        pushes = np.concatenate([undone, of_states[..., size:]], axis=2)
        halves = np.repeat(fixed[:, -2:-1, None] / 2, 2, axis=1)
        durations = np.zeros_like(halves) + np.array([[0], [1]]) if fit.system.is_map else halves
        parts = (transitions, sensors, errors, pushes, durations, fit.record.segments.time == 0)
        return [np.ascontiguousarray(part) for part in parts]

    @cached_property
    def _priors(self) -> tuple[Array, Array]:
        """The starts' variances, and the constants' precisions."""
        fit = self.fit
        if not self.restricted:
            return np.zeros(fit.offsets.shape), np.zeros(0)
        reach = fit.start_slopes * min(LOOSE, WIDEST * fit.unexplained.mean() + NEGLIGIBLE)
        sizes = np.where(fit.bounds.curved, fit.bounds.slopes(fit.theta), fit.theta)
        return np.ascontiguousarray(reach**2), 1 / ((LOOSE * sizes) ** 2 + 1e-200)

    def _filter(
        self, noise: Noise, starts: Array, rows: int | None = None
    ) -> tuple[Array, float, Weighting]:
        *path, durations, opens = (part[:rows] for part in self._path)
        variances = noise.variances(self.fit.predicted[:rows])
        count, signals, size = path[1].shape
        found = Weighting(np.empty((count, size, signals)), np.empty((count, signals, signals)))
        given = (*path, variances, durations * noise.process, opens, starts)
        products, volume = filter_along(*given, found.gains, found.whitening)
        return products, volume, found

    def _profile(self, noise: Noise, rows: int | None = None) -> Profile:
        starts, precisions = self._priors
        products, volume, _ = self._filter(noise, starts, rows)
        if not np.isfinite(products.sum() + volume):
            return Profile(np.inf, 0, precisions, precisions)
        if not len(precisions):
            return Profile(products[0, 0], volume, precisions, precisions)
        # The small ridge is for constants that the data cannot tell apart.
        curvature = products[1:, 1:] + np.diag(precisions + 1e-11 * products.diagonal()[1:])
        norms = np.sqrt(curvature.diagonal())
        sizes, axes = np.linalg.eigh(curvature / norms / norms[:, None])
        axes /= norms[:, None]
        step = -axes @ (products[0, 1:] @ axes / sizes)
        volume += np.log(sizes).sum() + 2 * np.log(norms).sum()
        return Profile(
            abs(products[0, 0] + products[0, 1:] @ step), volume, step, axes**2 @ (1 / sizes)
        )

    def magnification(self) -> float:
        """The most that a free run magnifies an error in its start, in units of the sizes."""
        transitions, opens = self._path[0][:MOST_ROWS], self._path[-1]
        sizes = self.fit.system.accuracy.sizes
        error, largest = sizes, 1.0
        for transition, begins in zip(transitions, opens, strict=False):
            error = transition @ (sizes if begins else error)
            largest = max(largest, float(np.abs(error / sizes).max()))
        return largest

    def filtered(self) -> Fit:
        """With the gains of the likeliest noise. The fit estimates each start itself."""
        known = np.zeros(self.fit.offsets.shape)
        return replace(self.fit, weighting=self._filter(self.likeliest, known)[2])

    @cached_property
    def likeliest(self) -> Noise:
        """By a search along each variance's logarithm, and along all the process noises at once."""
        fit, alone = self.fit, sensor_noise(self.fit)
        system, signals, shares = fit.system, fit.observer.signals, fit.unexplained
        driven, spread = system.noisy, fit.record.spread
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

        def deviance(logs: Array) -> float:
            return float(sum(self._profile(noise(logs), MOST_ROWS)[:2]))

        axes = np.eye(signals + len(sizes))
        directions = [axes[signals:].sum(0), axes[:signals].sum(0), *axes[:signals]]
        directions += list(axes[signals:][driven]) if len(driven) > 1 else []
        logs = -2 * directions[0]
        best = deviance(logs)
        for _ in range(ROUNDS if self.restricted else 1):
            began = best
            for stride in STRIDES + (FINEST_STRIDE,) * self.restricted:
                for direction in directions:
                    for move in (-stride * direction, stride * direction):
                        before = best
                        while (value := deviance(logs + move)) < best - 0.1:
                            best, logs = value, logs + move
                        if best < before:
                            break
            if not best < began - 0.3:
                break
        return noise(logs)

    def standard_errors(self) -> Array:
        """How far the fit's constants are from the truth, over the likely amounts of noise."""
        noise, freedom = self.likeliest, max(self.fit.record.count - len(self.fit.theta), 1)
        amounts = (replace(noise, process=noise.process * np.exp(log)) for log in OTHER_AMOUNTS)
        squares, volumes, steps, variances = map(
            np.array, zip(*map(self._profile, amounts), strict=True)
        )
        deviances = freedom * np.log(squares) + volumes
        usable = np.isfinite(deviances)
        if not usable.any():
            return np.zeros(len(self.fit.theta))
        weights = np.exp((deviances[usable].min() - deviances[usable]) / 2)
        distances = steps**2 + variances * squares[:, None] / freedom
        return np.sqrt(np.average(distances[usable], axis=0, weights=weights))


def misses_states(fit: Fit) -> bool:
    """Whether even a filter misses much of each step, by errors that no noise would make.

    Terms that are merely wrong leave errors that are small beside the steps, or lost in the noise.
    """
    record = fit.record
    if fit.deviance == np.inf or not record.seen.all():
        return False
    filtered = Linearised(Linearised(fit).filtered().improved(2)).filtered()
    steps = record.readings[record.later] - record.readings[record.later - 1]
    large = (filtered.errors**2).sum(axis=0) > PLAIN_SHARE * (steps**2).sum(axis=0)
    return bool(large.any()) and redundancy(filtered) > PLAIN_REDUNDANCY
