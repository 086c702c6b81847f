"""How the selected model follows measurements: a phase portrait, and the error by step."""

from dataclasses import replace

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from dynsrm.compute.arrays import Array
from dynsrm.data.angles import unwrapped
from dynsrm.data.interpolation import interpolated
from dynsrm.data.signals import Signals
from dynsrm.data.trajectories import Trajectories
from dynsrm.model.free_runs import FreeRuns, run_freely
from dynsrm.model.model import Model
from dynsrm.report.style import (
    BLUE,
    COLOURS,
    GREY,
    ORANGE,
    drawable,
    legend,
    limits,
    panels,
    plain,
    state_unit,
    wrapped,
)

MOST_RUNS = 12
MOST_STEPS = 2000


def first_runs(model: Model, data: Trajectories, horizon: int) -> FreeRuns:
    """Free runs over the first pieces of `data`, which are not picked for their looks."""
    firsts = np.flatnonzero(data.age == model.warmup)[:MOST_RUNS]
    free = run_freely(model, data, firsts, min(10 * max(horizon, 10), MOST_STEPS))
    if not model.signals.angles or np.isinf(free.predicted).any():
        return free
    # Angles are drawn through their turns, so that a wrap does not look like an error.
    runs, predicted = unwrapped(free.runs), unwrapped(replace(free.runs, states=free.predicted))
    return replace(free, runs=runs, predicted=predicted.states)


def phase_figure(model: Model, free: FreeRuns) -> Figure:
    """The first two states against each other, or a single one against its past."""
    labels = [wrapped(model.signals.label(name)) for name in model.signals.states]
    lag = max(1, min(5, int(free.runs.lengths.min()) // 10))

    def plane(states: Array) -> Array:
        return states[:, :2] if len(labels) > 1 else np.hstack([states[:-lag], states[lag:]])

    figure, (panel,) = panels(1, width=4.4, height=2.7)
    states = interpolated(free.runs).states
    for run in range(len(free.runs)):
        rows, first = free.runs.owner == run, "_" * bool(run)
        measured, predicted = plane(states[rows]), plane(drawable(free.predicted[rows]))
        panel.plot(*measured.T, color=GREY, linewidth=1.6, alpha=0.6, label=f"{first}measured")
        panel.plot(*predicted.T, "--", color=ORANGE, linewidth=1, label=f"{first}free run")
        panel.plot(*measured[0], "o", color=BLUE, markersize=3, label=f"{first}start")
    everything = plane(states)
    panel.set(xlim=limits(everything[:, 0]), ylim=limits(everything[:, 1]), xlabel=labels[0])
    panel.set_ylabel(labels[1] if len(labels) > 1 else f"{labels[0]}, {lag} later")
    legend(figure, *panel.get_legend_handles_labels())
    return figure


def horizon_figure(by_step: dict[str, list[float]], signals: Signals) -> Figure:
    figure, (panel,) = panels(1, width=4.4, height=2.7)
    for (name, errors), colour in zip(by_step.items(), COLOURS, strict=False):
        style = ".-" if len(errors) < 30 else "-"
        panel.plot(
            range(1, len(errors) + 1), drawable(np.array(errors)), style, color=colour, label=name
        )
    if 0 < 5 * min(by_step["selected"]) < max(map(max, filter(None, by_step.values()))):
        panel.set_yscale("log")
    panel.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    panel.set(xlabel="steps ahead", ylabel=f"RMSE [{plain(state_unit(signals))}]")
    legend(figure, *panel.get_legend_handles_labels())
    return figure
