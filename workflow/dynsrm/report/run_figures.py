"""How the selected model follows measurements: free runs, a phase portrait, error by step."""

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
from dynsrm.report.style import BLUE, COLOURS, GREY, ORANGE, panels, plain, state_unit

MOST_SIGNALS = 4
MOST_RUNS = 12
MOST_STEPS = 2000
RUNS_SIDE_BY_SIDE = 3


def first_runs(model: Model, data: Trajectories, horizon: int) -> FreeRuns:
    """Free runs over the first pieces of `data`, which are not picked for their looks."""
    firsts = np.flatnonzero(data.age == model.warmup)[:MOST_RUNS]
    free = run_freely(model, data, firsts, min(10 * max(horizon, 10), MOST_STEPS))
    if not model.signals.angles or np.isinf(free.predicted).any():
        return free
    # Angles are drawn through their turns, so that a wrap does not look like an error.
    runs, predicted = unwrapped(free.runs), unwrapped(replace(free.runs, states=free.predicted))
    return replace(free, runs=runs, predicted=predicted.states)


def _limits(measured: Array) -> tuple[float, float]:
    """Room around the measurements, so that a diverging run leaves the picture."""
    low, high = np.fmin.reduce(measured), np.fmax.reduce(measured)
    if np.isnan(low):
        return -1, 1
    room = 0.3 * (high - low) or 0.1 * abs(high) or 1
    return low - room, high + room


def _drawable(predicted: Array) -> Array:
    return np.clip(predicted, -1e100, 1e100)


def free_run_figure(model: Model, free: FreeRuns) -> Figure:
    signals, runs = model.signals, free.runs
    rows, columns = min(len(signals.states), MOST_SIGNALS), min(len(runs), RUNS_SIDE_BY_SIDE)
    figure, axes = panels(rows, columns, width=9, height=1.7 if rows > 2 else 2.6)
    for index, panel in enumerate(axes):
        state, run = divmod(index, columns)
        measured = runs.states[runs.owner == run, state]
        predicted = _drawable(free.predicted[runs.owner == run, state])
        steps = runs.steps[runs.owner == run]
        times, dotted = np.cumsum(steps) - steps, len(steps) < 40 or signals.bridged
        panel.plot(times, measured, "." if dotted else "-", color=GREY, label="measured")
        start, reach = free.known - 1, 0.0
        panel.plot(times[start:], predicted[start:], color=ORANGE, linewidth=1, label="free run")
        if model.half_widths is not None:
            widths = np.append(0, model.half_widths[:, state])[: len(times) - start]
            inside = slice(start, start + len(widths))
            band = (predicted[inside] - widths, predicted[inside] + widths)
            panel.fill_between(times[inside], *band, color=ORANGE, alpha=0.25, label="tube")
            reach = widths.max()
        panel.set_ylim(_limits(np.concatenate([measured - reach, measured + reach])))
        if run == 0:
            panel.set_ylabel(plain(signals.label(signals.states[state])))
        if state == rows - 1:
            panel.set_xlabel(_time_label(signals))
    figure.legend(*axes[0].get_legend_handles_labels(), loc="upper center", ncols=3, frameon=False)
    return figure


def _time_label(signals: Signals) -> str:
    if signals.period is None:
        return "step"
    return plain(f"time [{signals.time_unit}]") if signals.time_unit else "time"


def phase_figure(model: Model, free: FreeRuns) -> Figure:
    """The first two states against each other, or a single one against its past."""
    labels = [plain(model.signals.label(name)) for name in model.signals.states]
    lag = max(1, min(5, int(free.runs.lengths.min()) // 10))

    def plane(states: Array) -> Array:
        return states[:, :2] if len(labels) > 1 else np.hstack([states[:-lag], states[lag:]])

    figure, (panel,) = panels(1, width=5.5, height=4.2)
    states = interpolated(free.runs).states
    for run in range(len(free.runs)):
        rows, first = free.runs.owner == run, "_" * bool(run)
        measured, predicted = plane(states[rows]), plane(_drawable(free.predicted[rows]))
        panel.plot(*measured.T, color=GREY, linewidth=1.6, alpha=0.6, label=f"{first}measured")
        panel.plot(*predicted.T, "--", color=ORANGE, linewidth=1, label=f"{first}free run")
        panel.plot(*measured[0], "o", color=BLUE, markersize=3, label=f"{first}start")
    everything = plane(states)
    panel.set(xlim=_limits(everything[:, 0]), ylim=_limits(everything[:, 1]), xlabel=labels[0])
    panel.set_ylabel(labels[1] if len(labels) > 1 else f"{labels[0]}, {lag} later")
    panel.legend(frameon=False)
    return figure


def horizon_figure(by_step: dict[str, list[float]], signals: Signals) -> Figure:
    figure, (panel,) = panels(1, width=5.5, height=4.2)
    for (name, errors), colour in zip(by_step.items(), COLOURS, strict=False):
        style = "o-" if len(errors) < 30 else "-"
        panel.plot(
            range(1, len(errors) + 1), _drawable(np.array(errors)), style, color=colour, label=name
        )
    if 0 < 5 * min(by_step["selected"]) < max(map(max, filter(None, by_step.values()))):
        panel.set_yscale("log")
    panel.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    panel.set(xlabel="steps ahead", ylabel=f"RMSE [{plain(state_unit(signals))}]")
    panel.legend(frameon=False)
    return figure
