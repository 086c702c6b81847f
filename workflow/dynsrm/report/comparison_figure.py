"""Measured against simulated, with the band, and the inputs beneath."""

import numpy as np
from matplotlib.figure import Figure

from dynsrm.compute.arrays import Array
from dynsrm.report.comparison import Comparison, fit_text
from dynsrm.report.style import (
    GREEN,
    GREY,
    ORANGE,
    RED,
    SKY,
    drawable,
    legend,
    limits,
    panels,
    plain,
)

FEWEST_FOR_A_LINE = 40


def comparison_figure(comparison: Comparison) -> Figure:
    """The rows of `comparison.view`, as the page shows them before any zooming."""
    data, rows, band = comparison.data, comparison.view, comparison.band
    times, trials = comparison.times[rows], np.flatnonzero(data.time[rows][1:] == 0) + 1
    count, inputs = len(comparison.states), len(comparison.inputs)
    heights = [2.4 if count == 1 else 1.5] * count + [0.8] * inputs
    figure, axes = panels(
        len(heights), width=9, height=float(np.mean(heights)), sharex=True, height_ratios=heights
    )

    def broken(values: Array, breaks: Array = trials) -> tuple[Array, Array]:
        return np.insert(times, breaks, np.nan), np.insert(drawable(values[rows]), breaks, np.nan)

    dotted = len(times) < FEWEST_FOR_A_LINE or data.signals.bridged
    for column, (state, label) in enumerate(zip(comparison.states, comparison.titles, strict=True)):
        panel, measured = axes[column], data.states[:, state]
        panel.plot(*broken(measured), "." if dotted else "-", color=GREY, label="measured")
        simulated = broken(comparison.simulated[:, column])
        panel.plot(*simulated, color=ORANGE, linewidth=1.2, label="simulated")
        if band and comparison.tube:
            # Runs of one step are joined, since each alone has no width.
            restarts = band.firsts[(band.firsts > rows.start) & (band.firsts < rows.stop)]
            restarts = restarts - rows.start if comparison.tube.horizon > 1 else trials
            (at, low), (_, high) = (broken(v[:, column], restarts) for v in (band.low, band.high))
            panel.fill_between(at, low, high, color=SKY, alpha=0.4, label=comparison.band_label)
            outside = band.outside[rows, column]
            panel.plot(times[outside], measured[rows][outside], "x", color=RED, label="outside it")
        if alarm := comparison.alarm:
            span = comparison.times[[alarm.since, min(alarm.until, rows.stop - 1)]]
            panel.axvspan(*span, color=RED, alpha=0.08, label="refuted")
        panel.set_ylim(limits(measured[rows], comparison.reach(state)))
        title = f"{plain(label)}; fit {fit_text(comparison.fits[state])} over all the data compared"
        panel.set_title(title, loc="left", y=1, fontsize=10)
    for panel, index, label in zip(
        axes[count:], comparison.inputs, comparison.labels("inputs"), strict=True
    ):
        panel.plot(*broken(data.inputs[:, index]), color=GREEN, drawstyle="steps-post", linewidth=1)
        panel.set_title(plain(label), loc="left", y=1, fontsize=10)
        panel.locator_params("y", nbins=2)
    axes[-1].set_xlabel(plain(comparison.time_label))
    legend(figure, *axes[0].get_legend_handles_labels())
    return figure
