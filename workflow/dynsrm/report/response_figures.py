"""The linearised model's step responses, frequency response and poles."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from dynsrm.report.comparison import Comparison
from dynsrm.report.response import Response
from dynsrm.report.style import BLUE, COLOURS, GREY, RED, drawable, legend, panels, plain, wrapped

HEIGHT = 2.5


def step_figure(response: Response, shown: Comparison) -> Figure:
    (times, steps), count = response.steps(), len(shown.states)
    figure, axes = panels(1, count, _width(count), HEIGHT)
    for panel, state, label in zip(axes, shown.states, shown.labels("states"), strict=True):
        for source, colour in _sources(shown):
            style = ".-" if len(times) < 40 else "-"
            panel.plot(times, drawable(steps[:, state, source]), style, color=colour)
        panel.set(xlabel=plain(shown.time_name), ylabel=wrapped(f"change of {label}"))
    legend(figure, axes[0].lines, [f"{label} rises by 1" for label in shown.labels("inputs")])
    return figure


def frequency_figure(response: Response, shown: Comparison) -> Figure:
    (frequencies, gains), count = response.frequencies(), len(shown.states)
    signals = shown.model.signals
    unit = (signals.time_unit or "unit of time") if signals.period else "row"
    figure, axes = panels(2, count, _width(count), HEIGHT / 2 + 0.15 * (count > 1), sharex=True)
    for column, (state, label) in enumerate(zip(shown.states, shown.labels("states"), strict=True)):
        size, phase = axes[column], axes[count + column]
        for source, colour in _sources(shown):
            # An input without any effect has no phase, and no place on a scale of decibels.
            gain = np.where(gains[:, state, source] == 0, np.nan, gains[:, state, source])
            size.plot(frequencies, 20 * np.log10(np.abs(gain)), color=colour)
            phase.plot(frequencies, np.degrees(np.unwrap(np.angle(gain))), color=colour)
        size.set_title(wrapped(f"to {label}"), y=1, fontsize=10)
        size.locator_params("y", nbins=3)
        phase.set(xlabel=plain(f"frequency [rad/{unit}]"), xscale="log", xlim=frequencies[[0, -1]])
        phase.yaxis.set_major_locator(MaxNLocator(3, steps=[1, 1.8, 4.5, 9, 10]))
    axes[0].set_ylabel("gain [dB]")
    axes[count].set_ylabel("phase [°]")
    legend(figure, axes[0].lines, [f"from {label}" for label in shown.labels("inputs")])
    return figure


def pole_figure(response: Response) -> Figure:
    figure, (panel,) = panels(1, width=3.4, height=HEIGHT + 0.25)
    _unit_circle(panel)
    poles = response.poles
    panel.plot(poles.real, poles.imag, "x", color=RED if response.unstable else BLUE)
    panel.set(xlabel="real part", ylabel="imaginary part")
    panel.set_aspect("equal", adjustable="datalim")
    panel.locator_params(nbins=3)
    return figure


def _unit_circle(panel: Axes) -> None:
    angles = np.linspace(0, 2 * np.pi, 100)
    panel.plot(np.cos(angles), np.sin(angles), color=GREY, linewidth=0.8)


def _width(columns: int) -> float:
    return max(3.7, 2.7 * columns)


def _sources(shown: Comparison) -> Iterator[tuple[int, str]]:
    return zip(shown.inputs, COLOURS, strict=False)
