"""Measured against simulated, with the band, and the inputs beneath."""

import numpy as np
from matplotlib.figure import Figure

from dynsrm.compute.arrays import Array
from dynsrm.report.comparison import Comparison, fit_text
from dynsrm.report.state_panels import state_panels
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
    shown = list(state_panels(comparison))
    tall = 2.4 if len(shown) == 1 else 1.5
    heights = [1.2 if drawn.fit is None else tall for drawn in shown]
    heights += [0.8] * len(comparison.inputs)
    figure, axes = panels(
        len(heights), width=9, height=float(np.mean(heights)), sharex=True, height_ratios=heights
    )

    def broken(values: Array, breaks: Array = trials) -> tuple[Array, Array]:
        return np.insert(times, breaks, np.nan), np.insert(drawable(values[rows]), breaks, np.nan)

    dotted = len(times) < FEWEST_FOR_A_LINE or data.signals.bridged
    for panel, drawn in zip(axes, shown, strict=False):
        lines, title = drawn.lines, plain(drawn.title)
        panel.plot(*broken(lines["measured"]), "." if dotted else "-", color=GREY, label="measured")
        if drawn.fit is not None:
            panel.plot(*broken(lines["simulated"]), color=ORANGE, linewidth=1.2, label="simulated")
            title += f"; fit {fit_text(drawn.fit)} over all the data compared"
        if band and comparison.tube:
            # Runs of one step are joined, since each alone has no width.
            restarts = band.firsts[(band.firsts > rows.start) & (band.firsts < rows.stop)]
            restarts = restarts - rows.start if comparison.tube.horizon > 1 else trials
            (at, low), (_, high) = (broken(lines[side], restarts) for side in ("low", "high"))
            panel.fill_between(at, low, high, color=SKY, alpha=0.4, label=comparison.band_label)
            panel.plot(*broken(lines["outside"]), "x", color=RED, label="outside it")
        if alarm := comparison.alarm:
            span = comparison.times[[alarm.since, min(alarm.until, rows.stop - 1)]]
            panel.axvspan(*span, color=RED, alpha=0.08, label="refuted")
        panel.set_ylim(limits(drawable(lines["measured"][rows]), drawn.reach))
        panel.set_title(title, loc="left", y=1, fontsize=10)
    for panel, index, label in zip(
        axes[len(shown) :], comparison.inputs, comparison.labels("inputs"), strict=True
    ):
        panel.plot(*broken(data.inputs[:, index]), color=GREEN, drawstyle="steps-post", linewidth=1)
        panel.set_title(plain(label), loc="left", y=1, fontsize=10)
        panel.locator_params("y", nbins=2)
    axes[-1].set_xlabel(plain(comparison.time_label))
    legend(figure, *axes[0].get_legend_handles_labels())
    return figure
