"""The paper's figure: training error, the ranking score and test risk, class by class."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from dynsrm.data.trajectories import Signals
from dynsrm.report.style import BLUE, RED, panels, plain, state_unit
from dynsrm.study import Study

MOST_NAMED = 40


def loss_unit(study: Study, signals: Signals) -> str:
    unit = state_unit(signals)
    return f"({unit})²" if study.loss.name in ("squared", "huber") else unit


def errors_figure(summary: pd.DataFrame, study: Study, signals: Signals) -> Figure:
    columns = {
        "train_error": "training error",
        "srm_error": "SRM error",
        "validation_error": "validation error",
        "test_risk": "test risk",
    }
    del columns["validation_error" if study.select == "srm" else "srm_error"]
    shown = [column for column in columns if np.isfinite(summary[column]).any()]
    axis_name, names = _class_names(summary)
    upright = max(map(len, names)) > 8 or len(names) > 12
    height = 1.9 + upright * 0.06 * max(map(len, names)) / len(shown)
    figure, axes = panels(
        len(shown), width=7 + 0.1 * min(len(names), 30), height=height, sharex=True
    )
    winner = int(summary["selected"].argmax())
    families = (summary["family"] != summary["family"].shift()).cumsum()
    for panel, column in zip(axes, shown, strict=True):
        values = summary[column].replace(np.inf, np.nan)
        for _, family in values.groupby(families):
            panel.plot(family.index, family, "o-", color=BLUE, markersize=4)
        panel.plot(winner, values[winner], "*", color=RED, markersize=14, label="selected")
        if values.min() > 0 and values.max() > 10 * values.min():
            panel.set_yscale("log")
        panel.set_ylabel(f"{columns[column]}\n[{plain(loss_unit(study, signals))}]")
    axes[0].set_title(f"{study.loss.name.capitalize()} loss by class")
    axes[0].legend(frameon=False)
    if len(names) <= MOST_NAMED:
        axes[-1].set_xticks(range(len(names)), names, rotation=90 * upright, fontsize=8)
    axes[-1].set_xlabel(axis_name if len(names) <= MOST_NAMED else "row of summary.csv")
    return figure


def _class_names(summary: pd.DataFrame) -> tuple[str, list[str]]:
    """Only what tells the classes apart: one setting's values, where that is enough."""
    words = [label.split() for label in summary["class"]]
    common = set.intersection(*map(set, words)) if len(words) > 1 else set()
    names = [" ".join(word for word in label if word not in common) for label in words]
    keys = {name.partition("=")[0] for name in names}
    if len(keys) == 1 and all(name.count("=") == 1 for name in names):
        return f"{keys.pop()} ({words[0][0]})", [name.partition("=")[2] for name in names]
    return "class", [name or label[0] for name, label in zip(names, words, strict=True)]
