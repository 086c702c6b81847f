"""The one-step residuals: their spread, and what their past and the inputs say of them."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from dynsrm.compute.arrays import Array
from dynsrm.data.autocorrelation import autocorrelations
from dynsrm.data.samples import Samples
from dynsrm.data.trajectories import Trajectories
from dynsrm.dynamics.predictions import one_step
from dynsrm.model.model import Model
from dynsrm.report.comparison import Comparison
from dynsrm.report.style import BLUE, COLOURS, GREY, legend, panels, wrapped

MOST_SAMPLES = 10_000
LAGS = 25
TITLES = ("histogram of residuals", "their autocorrelation", "their correlation with the input")


@dataclass(frozen=True)
class Residuals:
    """`values` are measured less predicted, in the `rows` of `data`, and 0 for a missing reading.

    `follows` counts the residuals that come before each in its piece.
    """

    data: Trajectories
    rows: Array
    values: Array
    follows: Array

    @classmethod
    def of(cls, model: Model, data: Trajectories) -> "Residuals | None":
        rows = Samples(data, model.lags).rows[:MOST_SAMPLES]
        if len(rows) < 3:
            return None
        values = -data.errors(one_step(model.dynamics, data, rows), rows)
        usable = (np.abs(values) < 1e100).all()
        return cls(data, rows, values, data.age[rows] - model.history) if usable else None

    @property
    def longest_lag(self) -> int:
        return int(np.clip(self.follows.max(), 1, LAGS))

    def autocorrelations(self, values: Array) -> Array:
        return autocorrelations(values, self.longest_lag, self.follows)

    def with_input(self, index: int, lags: Array) -> tuple[Array, Array]:
        """The (lags, states) correlations with that input as it was so many rows before.

        Also, for each state, two standard deviations of such a figure if the two are unrelated.
        Bartlett's formula gives that, and allows for each series' own autocorrelation.
        """
        residuals, signal = self.values - self.values.mean(axis=0), self.data.inputs[:, index]
        latest = signal[self.rows - 1]
        earlier = signal[np.maximum(self.rows - lags[:, None], 0)] - np.nanmean(latest)
        earlier = np.nan_to_num(earlier) * (self.data.age[self.rows] >= lags[:, None])
        latest = np.nan_to_num(latest - np.nanmean(latest))
        scale = np.maximum(np.linalg.norm(latest) * np.linalg.norm(residuals, axis=0), 1e-300)
        shared = self.autocorrelations(latest[:, None]) * self.autocorrelations(residuals)
        variance = np.maximum(1 + 2 * shared.sum(axis=0), 1) / len(self.rows)
        return earlier @ residuals / scale, 2 * np.sqrt(variance)


def residual_figure(shown: Comparison) -> Figure | None:
    """A row for each state."""
    if (residuals := Residuals.of(shown.model, shown.data)) is None:
        return None
    columns, count = 2 + bool(shown.inputs), len(shown.states)
    figure, axes = panels(count, columns, width=3.2 * columns, height=1.7 if count == 1 else 1.25)
    memories = residuals.autocorrelations(residuals.values)
    lags = np.arange(1 - shown.model.feedthrough, residuals.longest_lag + 1)
    driven = [residuals.with_input(index, lags) for index in shown.inputs]
    for row, (state, label) in enumerate(zip(shown.states, shown.labels("states"), strict=True)):
        spread, memory, *rest = axes[row * columns : (row + 1) * columns]
        read = residuals.values[~np.isnan(shown.data.states[residuals.rows, state]), state]
        bins = 40 if len(read) and np.ptp(read) > 1e-9 * abs(read).max() else 1
        spread.stairs(*np.histogram(read, bins), fill=True, color=BLUE)
        spread.set(ylabel=wrapped(label, 18), yticks=[])
        spread.locator_params(nbins=3)
        memory.vlines(range(1, len(memories) + 1), 0, memories[:, state], GREY, linewidth=3)
        _frame(memory, 2 / np.sqrt(len(residuals.rows)))
        for panel in rest:
            for (correlations, _), colour in zip(driven, COLOURS, strict=False):
                panel.plot(lags, correlations[:, state], ".-", color=colour, linewidth=1)
            _frame(panel, max(chance[state] for _, chance in driven))
    for panel, title in zip(axes[:columns], TITLES, strict=False):
        panel.set_title(title, y=1, fontsize=10)
    for panel in axes[1 - columns :]:
        panel.set_xlabel("lag [rows]")
    if len(driven) > 1:
        legend(figure, axes[2].lines, shown.labels("inputs"))
    return figure


def _frame(panel: Axes, chance: float) -> None:
    panel.axhspan(-chance, chance, color=GREY, alpha=0.2, linewidth=0)
    panel.xaxis.set_major_locator(MaxNLocator(3, integer=True, min_n_ticks=1))
    panel.locator_params("y", nbins=3)
