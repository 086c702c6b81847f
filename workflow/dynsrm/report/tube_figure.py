"""One free run after another along the data, each in the model's tube."""

import numpy as np
from matplotlib.figure import Figure

from dynsrm.data.trajectories import Trajectories
from dynsrm.model.alarm import Alarm
from dynsrm.model.free_runs import run_freely
from dynsrm.model.model import Model
from dynsrm.report.style import GREY, ORANGE, RED, panels, plain

MOST_SIGNALS, MOST_WINDOWS, FEWEST_ROWS = 4, 24, 120
STEPS_WITHOUT_TUBE = 20


def tube_figure(model: Model, data: Trajectories, alarm: Alarm | None = None) -> Figure | None:
    """From the start of the data, or from a little before the stretch that raised an `alarm`."""
    tube, names = model.half_widths, model.signals.states
    steps = STEPS_WITHOUT_TUBE if tube is None else len(tube)
    firsts = np.flatnonzero((data.age >= model.warmup) & ((data.age - model.warmup) % steps == 0))
    count = max(MOST_WINDOWS, FEWEST_ROWS // steps)
    skipped = max(int(np.searchsorted(firsts, alarm.since)) - count // 3, 0) if alarm else 0
    runs = run_freely(model, data, firsts[skipped : skipped + count], steps)
    if not len(runs.errors):
        return None
    # A row of NaN between windows breaks the lines.
    rows, breaks = (
        runs.origins[runs.run] + runs.known + runs.lead,
        np.flatnonzero(np.diff(runs.run)) + 1,
    )
    widths = np.full(runs.errors.shape, np.nan) if tube is None else tube[runs.lead]
    measured = data.states[rows]
    predicted = np.clip(measured + runs.errors, -1e100, 1e100)
    blamed = [names.index(name) for name in alarm.signals] if alarm else []
    shown = list(dict.fromkeys([*blamed, *range(len(names))]))[:MOST_SIGNALS]
    figure, axes = panels(len(shown), width=9, height=1.7 if len(shown) > 2 else 2.6, sharex=True)
    for panel, state in zip(axes, shown, strict=True):
        columns = (rows, measured[:, state], predicted[:, state], widths[:, state])
        at, seen, path, width = (np.insert(v * 1.0, breaks * (steps > 1), np.nan) for v in columns)
        panel.plot(at, seen, color=GREY, label="measured")
        panel.plot(at, path, color=ORANGE, linewidth=1, label="free run")
        if tube is not None:
            panel.fill_between(
                at, path - width, path + width, color=ORANGE, alpha=0.25, label="tube"
            )
            outside = np.abs(seen - path) > width
            panel.plot(at[outside], seen[outside], "x", color=RED, markersize=4, label="outside")
        if alarm:
            panel.axvspan(
                alarm.since, min(alarm.until, rows[-1]), color=RED, alpha=0.07, label="refuted"
            )
        low, high = np.nanmin(seen), np.nanmax(seen)
        room = max(0.3 * (high - low), np.nan_to_num(width).max()) or 1
        panel.set(ylim=(low - room, high + room), ylabel=plain(model.signals.label(names[state])))
    axes[-1].set_xlabel("row")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="upper center", ncols=5, frameon=False)
    return figure
