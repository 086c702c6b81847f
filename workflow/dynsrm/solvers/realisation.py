"""Linear state-space models of every order, from one long autoregression.

The state is the part of the past that best explains the autoregression's own forecasts. Future
inputs never serve as regressors, so data from a closed loop do not bias it.
"""

from dataclasses import dataclass

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.data.segments import evenly
from dynsrm.data.trajectories import Trajectories
from dynsrm.errors import FitError

MOST_ROWS, MOST_FEATURES, ROWS_PER_FEATURE = 12_000, 600, 4
# Relative to each regressor's sum of squares.
RIDGE = 1e-11


@dataclass(frozen=True)
class Realisations:
    """`moments` are those of (y, u, x, x⁺) about their means. The states x are white and ranked."""

    moments: Array
    outputs: int
    inputs: int
    feedthrough: bool

    @property
    def highest(self) -> int:
        return (len(self.moments) - self.outputs - self.inputs) // 2

    def of_order(self, order: int) -> tuple[Array, Array]:
        """[A B] and [C D] of x⁺ = A·x + B·u and y = C·x + D·u."""
        n, first = self.outputs, self.outputs + self.inputs
        x, u, y = first + np.arange(order), np.arange(n, first), np.arange(n)
        seen = np.r_[x, u] if self.feedthrough else x
        readout = np.zeros((n, order + self.inputs))
        readout[:, : len(seen)] = _regress(self.moments[np.ix_(seen, seen)], self.moments[seen, :n])
        # The innovation y − C·x − D·u is a regressor, since a controller passes it on to u.
        design = np.eye(len(self.moments))[np.r_[x, u, y]]
        design[-n:] -= readout @ design[:-n]
        cross = design @ self.moments
        return _regress(cross @ design.T, cross[:, x + self.highest])[:, :-n], readout


def longest_window(data: Trajectories) -> int:
    """The most past rows that the data can support as regressors."""
    signals = data.states.shape[1] + data.inputs.shape[1]
    windows = np.arange(1, min(data.typical_length // 3, max(MOST_FEATURES // signals, 1)) + 1)
    rows = len(data.age) - np.searchsorted(np.sort(data.age), windows)
    longest = int(np.count_nonzero(rows >= ROWS_PER_FEATURE * signals * windows))
    if not longest:
        raise FitError("the trajectories are too short to reveal hidden states.")
    return longest


def realise(data: Trajectories, window: int, highest: int, feedthrough: bool) -> Realisations:
    """From `window` past rows, with up to `highest` states."""
    n, m = data.states.shape[1], data.inputs.shape[1]
    signals, width = np.hstack([data.states, np.nan_to_num(data.inputs)]), n + m
    rows = evenly(np.flatnonzero(data.age >= window), MOST_ROWS)
    stacked = signals[rows[:, None] - np.arange(window + 1)].reshape(len(rows), -1)
    stacked -= stacked.mean(axis=0)
    gram = stacked.T @ stacked / len(rows)
    first = n if feedthrough else width
    gains = _regress(gram[first:, first:], gram[first:, :n])[:, width - first :]

    # Each forecast as a function of the past, with the coming inputs at their means.
    forecasts = np.zeros((window, n, window * width))
    of_outputs = gains.reshape(n, window, width)[:, :, :n]
    for ahead in range(window):
        forecasts[ahead, :, : (window - ahead) * width] = gains[:, ahead * width :]
        earlier = forecasts[:ahead][::-1].reshape(ahead * n, window * width)
        forecasts[ahead] += of_outputs[:, :ahead].reshape(n, ahead * n) @ earlier
    flat = forecasts.reshape(window * n, -1)
    variances, axes = np.linalg.eigh(flat @ gram[width:, width:] @ flat.T)
    rank = int(np.clip(np.count_nonzero(variances > 1e-14 * variances[-1]), 1, highest))
    states = (axes / np.sqrt(np.maximum(variances, 1e-100))).T[::-1][:rank] @ flat

    now, following = np.pad(states, ((0, 0), (width, 0))), np.pad(states, ((0, 0), (0, width)))
    design = np.vstack([np.eye(width, len(gram)), now, following])
    return Realisations(design @ gram @ design.T, n, m, feedthrough)


def _regress(gram: Array, cross: Array) -> Array:
    return np.linalg.solve(gram + np.diag(RIDGE * gram.diagonal() + 1e-14), cross).T
