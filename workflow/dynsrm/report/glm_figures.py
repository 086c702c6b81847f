"""A glm model's matrix, its decay without noise, and GLMtron's convergence."""

from itertools import cycle

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from dynsrm.families.glm.analysis import GlmAnalysis
from dynsrm.families.glm.links import link
from dynsrm.report.style import BLUE, COLOURS, ORANGE, panels

STEPS = 30


def stability_figure(analysis: GlmAnalysis) -> Figure:
    theta = np.array(analysis.theta)
    figure, (matrix, decay) = panels(1, 2, width=9, height=3.2)
    reach = np.abs(theta).max() or 1
    figure.colorbar(
        matrix.imshow(theta, cmap="RdBu_r", vmin=-reach, vmax=reach), label="entry of Θ̂"
    )
    matrix.set(xlabel="state, then input", ylabel="next state")
    matrix.grid(False)
    for axis in (matrix.xaxis, matrix.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))

    n = len(theta)
    for slope, name, style, colour in (
        (analysis.slope, "σ(Θ̂x)", "-", BLUE),
        (1, "Θ̂x", "--", ORANGE),
    ):
        states, norms = np.vstack([np.eye(n), -np.eye(n)]), [1.0]
        while len(norms) <= STEPS and 1e-12 < norms[-1] < 1e12:
            states = link(states @ theta[:, :n].T, slope)
            norms.append(max(np.linalg.norm(states, axis=1).max(), 1e-13))
        decay.semilogy(norms, style, color=colour, label=f"x⁺ = {name}")
    decay.set(xlabel="step, without noise", ylabel="largest ‖x‖ from a unit start on an axis")
    decay.legend(frameon=False)
    return figure


def convergence_figure(analysis: GlmAnalysis) -> Figure:
    figure, (panel,) = panels(1, width=11, height=4.5)
    for (label, distances), colour in zip(analysis.convergence.items(), cycle(COLOURS)):
        name = label.removeprefix("glm ").replace("method=glmtron ", "")
        panel.loglog(
            list(distances), np.maximum(list(distances.values()), 1e-30), color=colour, label=name
        )
    reference = "Θ̂" if analysis.squared_parameter_error is None else "Θ"
    panel.set(xlabel="GLMtron iteration t", ylabel=f"‖Θ(t) − {reference}‖² (Frobenius)")
    panel.legend(frameon=False, fontsize=8, loc="upper left", bbox_to_anchor=(1, 1))
    return figure
