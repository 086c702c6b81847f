"""A linear one-step forecast that wrong readings do not bend, to measure each row's surprise."""

from dataclasses import dataclass

import numpy as np

from dynsrm.compute.arrays import Array, blocks

MOST_LAGS, MOST_FEATURES, ROWS_PER_FEATURE = 3, 300, 4
# The fit sees about this many rows, in stretches spread over the data.
MOST_ROWS, STRETCH = 20_000, 100
TRIMMINGS = 4
# Errors are in standard deviations. One below this is nothing unusual.
ORDINARY = 5.0


@dataclass(frozen=True)
class Forecaster:
    """A fit for each number of lags up to `lags`, without and with the row's own inputs.

    A window is (lags + 1, signals), with the states first, and ends on the row to forecast.
    `weights` is (lags, 2, window's cells + 1, states), and `scales` (lags, 2, states).
    """

    weights: Array
    scales: Array

    @property
    def lags(self) -> int:
        return len(self.weights)

    @property
    def states(self) -> int:
        return int(self.weights.shape[-1])

    def forecast(self, windows: Array, ages: Array) -> tuple[Array, Array]:
        """The last row's states, and the size of their errors: 0 for a row that begins a piece."""
        read = windows[:, -1, : self.states]
        kinds = 2 * np.minimum(ages, self.lags) - 1
        kinds -= np.isnan(windows[:, -1, self.states :].sum(axis=1))
        cells = windows.reshape(len(windows), windows.shape[1] * windows.shape[2])
        cells = np.where(np.isnan(cells), 0, cells)
        expected, errors = read.copy(), np.zeros(read.shape)
        for kind in np.flatnonzero(np.bincount(kinds[kinds >= 0])):
            chosen, fit = np.flatnonzero(kinds == kind), divmod(kind, 2)
            expected[chosen] = cells[chosen] @ self.weights[fit][:-1] + self.weights[fit][-1]
            errors[chosen] = np.abs(read[chosen] - expected[chosen]) / self.scales[fit]
        return expected, errors

    def errors(self, values: Array, ages: Array) -> Array:
        """The size of every row's errors."""
        errors = np.empty((len(values), self.states))
        for part in blocks(len(values), self.weights.shape[2], cells=2**18):
            rows = np.arange(part.start, part.stop)
            errors[part] = self.forecast(windows_at(values, rows, self.lags), ages[part])[1]
        return errors


def windows_at(values: Array, rows: Array, before: int, after: int = 0) -> Array:
    return values.take(rows[:, None] + np.arange(-before, after + 1), axis=0, mode="clip")


def fit_forecaster(values: Array, ages: Array, wild: Array, least: Array) -> Forecaster | None:
    """Trimmed least squares, or None for too few rows.

    It never sees the `wild` cells, which could pull it onto themselves. `least` is the smallest
    scale of each state's errors.
    """
    n, signals = len(least), values.shape[1]
    for lags in range(MOST_LAGS, 0, -1):
        rows, width = np.flatnonzero(ages >= lags), (lags + 1) * signals
        if lags == 1 or (width <= MOST_FEATURES and len(rows) >= 2 * ROWS_PER_FEATURE * width):
            break
    rows = rows[np.arange(len(rows)) // STRETCH % (1 + len(rows) // MOST_ROWS) == 0]
    rows = rows[~windows_at(wild, rows, lags).any(axis=(1, 2))]
    if len(rows) < ROWS_PER_FEATURE * width:
        return None
    windows = windows_at(values, rows, lags)
    own = windows[:, -1, n:]
    windows[:, -1, n:] = np.where(np.isnan(own), windows[:, -2, n:], own)
    cells = np.column_stack([windows.reshape(len(rows), width), np.ones(len(rows))])
    read = windows[:, -1, :n]

    def solve(kept: Array, order: int, own_inputs: int) -> tuple[Array, Array, Array]:
        now = lags * signals
        used = np.r_[now - order * signals : now, now + n : width if own_inputs else 0, width]
        features, weights = cells[kept][:, used], np.zeros((width + 1, n))
        gram = features.T @ features + 1e-10 * len(features) * np.eye(len(used))
        weights[used] = np.linalg.solve(gram, features.T @ read[kept])
        errors = np.abs(read - cells @ weights)
        return weights, np.maximum(np.quantile(errors[kept], 0.9, axis=0) / 1.645, least), errors

    kept = np.ones(len(rows), bool)
    for _ in range(TRIMMINGS):
        _, scale, errors = solve(kept, lags, 1)
        suspect = np.asarray((errors > ORDINARY * scale).any(axis=1))
        trimmed = kept & ~windows_at(suspect, np.arange(len(rows)), lags).any(axis=1)
        if not max(len(rows) // 2, 2 * width) < trimmed.sum() < kept.sum():
            break
        kept = trimmed
    fits = [[solve(kept, order + 1, own)[:2] for own in (0, 1)] for order in range(lags)]
    forecaster = Forecaster(*(np.array([[fit[i] for fit in two] for two in fits]) for i in (0, 1)))

    # Trials often open with a transient that no later row shows.
    for age in range(1, max(lags, 2)):
        if len(young := np.flatnonzero(ages == age)[:MOST_ROWS]) > 1:
            errors = forecaster.forecast(windows_at(values, young, lags), ages[young])[1]
            usual = np.quantile(errors, 0.75, axis=0, method="lower")
            forecaster.scales[age - 1] *= np.maximum(usual, 1)
    return forecaster
