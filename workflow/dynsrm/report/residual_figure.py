"""Checks of the one-step residuals: their spread, and what they still say about each other."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from dynsrm.data.autocorrelation import autocorrelations
from dynsrm.data.samples import Samples
from dynsrm.data.trajectories import Trajectories
from dynsrm.dynamics.predictions import one_step
from dynsrm.model.model import Model
from dynsrm.report.style import BLUE, GREY, panels, plain

MOST_SIGNALS = 4
MOST_SAMPLES = 10_000
LAGS = 25


def residual_figure(model: Model, data: Trajectories) -> Figure | None:
    rows = Samples(data, model.lags).rows[:MOST_SAMPLES]
    residuals = -data.errors(one_step(model.dynamics, data, rows), rows)[:, :MOST_SIGNALS]
    if len(rows) < 3 or not (np.abs(residuals) < 1e100).all():
        return None
    follows = data.age[rows] - model.history
    correlations = autocorrelations(residuals, int(np.clip(follows.max(), 1, LAGS)), follows)
    count = residuals.shape[1]
    figure, axes = panels(2, count, width=max(5.5, 2.3 * count), height=2.1)
    for state, name in enumerate(model.signals.states[:count]):
        spread, memory = axes[state], axes[count + state]
        centred = residuals[~np.isnan(data.states[rows, state]), state]
        bins = 40 if len(centred) and np.ptp(centred) > 1e-9 * abs(centred).max() else 1
        spread.hist(centred, bins, histtype="stepfilled", color=BLUE)
        spread.set_xlabel(f"residual of {plain(model.signals.label(name))}")
        spread.xaxis.set_major_locator(MaxNLocator(3))
        memory.vlines(range(1, len(correlations) + 1), 0, correlations[:, state], BLUE, linewidth=3)
        memory.axhspan(*np.array([-2, 2]) / np.sqrt(len(rows)), color=GREY, alpha=0.2)
        memory.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
        memory.set_xlabel("lag [steps]")
    axes[0].set_ylabel("count")
    axes[count].set_ylabel("autocorrelation")
    return figure
