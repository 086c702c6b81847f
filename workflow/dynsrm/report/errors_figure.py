"""The paper's figure: training error, the ranking score and test risk, class by class."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dynsrm.compute.arrays import Array
from dynsrm.config.study import Study
from dynsrm.data.signals import Signals
from dynsrm.report.style import BLUE, RED, panels, plain, state_unit

MOST_NAMED = 40
OFF_SCALE = 1e9


def loss_unit(study: Study, signals: Signals) -> str:
    unit = state_unit(signals)
    return f"({unit})²" if study.loss.name in ("squared", "huber") else unit


def errors_figure(summary: pd.DataFrame, study: Study, signals: Signals) -> Figure:
    """A few short names stand along the bottom, as in the paper. Others run down the side."""
    axis_name, names = _class_names(summary)
    across = len(names) > MOST_NAMED or (len(names) <= 12 and max(map(len, names)) <= 8)
    unit, score = plain(loss_unit(study, signals)), study.select
    labels = {
        "train_error": f"training error\n[{unit}]",
        f"{score}_error": f"{'SRM' if score == 'srm' else score} error\n[{unit}]",
        "test_risk": f"test risk\n[{unit}]",
    }
    if not across:
        labels["test_rollout_rmse"] = f"test free-run RMSE\n[{plain(state_unit(signals))}]"
    shown = [column for column in labels if np.isfinite(summary[column]).any()]
    if across:
        figure, axes = panels(
            len(shown), width=7 + 0.1 * min(len(names), 30), height=1.9, sharex=True
        )
    else:
        width, height = 1.9 * len(shown) + 0.062 * max(map(len, names)), 1 + 0.22 * len(names)
        figure, axes = panels(1, len(shown), width, height, sharey=True)
        axes[0].invert_yaxis()
    for panel, column in zip(axes, shown, strict=True):
        _draw_column(panel, summary, column, across)
        (panel.yaxis if across else panel.xaxis).set_label_text(labels[column])
    axes[0].set_title(f"{study.loss.name.capitalize()} loss by class; ★ is selected")
    axis = axes[-1].xaxis if across else axes[0].yaxis
    if len(names) <= MOST_NAMED:
        axis.set_ticks(range(len(names)), names, fontsize=8)
    axis.set_label_text(axis_name if len(names) <= MOST_NAMED else "row of summary.csv")
    return figure


def _draw_column(panel: Axes, summary: pd.DataFrame, column: str, across: bool) -> None:
    def points(part: "pd.Series[float]") -> tuple[Array, Array]:
        places, errors = part.index.to_numpy(), part.to_numpy()
        return (places, errors) if across else (errors, places)

    # A run that all but overflowed would squeeze the other classes into a corner.
    values = summary[column].where(summary[column] <= OFF_SCALE * summary[column].median())
    values = values.replace(np.inf, np.nan)
    for _, family in values.groupby((summary["family"] != summary["family"].shift()).cumsum()):
        panel.plot(*points(family), "o-", color=BLUE, markersize=4)
    panel.plot(*points(values[summary["selected"]]), "*", color=RED, markersize=14)
    panel.locator_params("y" if across else "x", nbins=5 if across else 3)
    if values.min() > 0 and values.max() > 10 * values.min():
        (panel.set_yscale if across else panel.set_xscale)("log")


def _class_names(summary: pd.DataFrame) -> tuple[str, list[str]]:
    """Only what tells the classes apart: one setting's values, where that is enough."""
    words = [label.split() for label in summary["class"]]
    common = set.intersection(*map(set, words)) if len(words) > 1 else set()
    names = [" ".join(word for word in label if word not in common) for label in words]
    keys = {name.partition("=")[0] for name in names}
    if len(keys) == 1 and all(name.count("=") == 1 for name in names):
        return f"{keys.pop()} ({words[0][0]})", [name.partition("=")[2] for name in names]
    return "class", [name or label[0] for name, label in zip(names, words, strict=True)]
