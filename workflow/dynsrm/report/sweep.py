"""A sweep's table, its fitted slopes and its figure."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from dynsrm.assessment.certificate import Certificate
from dynsrm.assessment.scoring import Scores
from dynsrm.learn.selection import Ranking
from dynsrm.report.saving import save
from dynsrm.report.style import BLUE, GREEN, GREY, ORANGE, panels
from dynsrm.storage.atomic import write_text

TRENDS = {
    "squared_parameter_error": "‖Θ̂ − Θ‖² (Frobenius)",
    "test_risk": "test risk [units of the loss]",
    "srm_error": "SRM error [units of the loss]",
}


@dataclass(frozen=True)
class Repeat:
    size: float
    seed: int
    ranking: Ranking
    scores: Scores
    certificate: Certificate

    @classmethod
    def read(
        cls, size: float, seed: int, ranking: Path, scores: Path, certificate: Path
    ) -> "Repeat":
        return cls(
            size,
            seed,
            Ranking.model_validate_json(ranking.read_bytes()),
            Scores.model_validate_json(scores.read_bytes()),
            Certificate.model_validate_json(certificate.read_bytes()),
        )

    def row(self, key: str) -> dict[str, Any]:
        winner, glm = (
            self.ranking.standings[self.ranking.winner],
            self.certificate.analyses.get("glm", {}),
        )
        figures = {
            "squared_parameter_error",
            "isometry_smallest",
            "isometry_largest",
            "effective_radius",
        }
        return {
            key: self.size,
            "seed": self.seed,
            "class": winner.label,
            "test_risk": self.scores.classes[self.ranking.winner].test_risk,
            "srm_error": winner.srm_error if winner.validation_error is None else None,
            **{name: value for name, value in glm.items() if name in figures},
            **{claim.kind: claim.value for claim in self.certificate.claims},
        }


def write_sweep(key: str, repeats: Sequence[Repeat], folder: Path) -> None:
    """sweep.csv has a row for each repeat; slopes.json, the slope of each trend in log–log axes."""
    table = pd.DataFrame([repeat.row(key) for repeat in repeats])
    trends = [name for name in TRENDS if name in table and table[name].notna().any()]
    isometry = "isometry_smallest" in table
    count = max(len(trends) + isometry, 1)
    figure, axes = panels(1, count, width=1 + 3.6 * count, height=3.2)
    slopes = {
        name: _trend(panel, table, key, name) for name, panel in zip(trends, axes, strict=False)
    }
    if isometry:
        _isometry(axes[-1], table, key)
    for panel in axes:
        panel.set(xlabel=key, xscale="log" if (table[key] > 0).all() else "linear")
    save(figure, folder / "figures" / "sweep.png")
    write_text(folder / "sweep.csv", table.to_csv(index=False, float_format="%.10g"))
    write_text(folder / "slopes.json", json.dumps(slopes, indent=2) + "\n")


def _trend(panel: Axes, table: pd.DataFrame, key: str, name: str) -> float | None:
    points = table[[key, name]].astype(float)
    panel.plot(points[key], points[name], "o", color=BLUE, alpha=0.6, label="one seed")
    panel.set(ylabel=TRENDS[name], yscale="log" if (points[name] > 0).any() else "linear")
    logs = np.log(points[((points > 0) & np.isfinite(points)).all(axis=1)].to_numpy())
    if len(set(logs[:, 0])) < 2:
        return None
    slope, intercept = np.polyfit(logs[:, 0], logs[:, 1], 1)
    ends = np.array([logs[:, 0].min(), logs[:, 0].max()])
    panel.plot(
        np.exp(ends), np.exp(slope * ends + intercept), color=ORANGE, label=f"slope {slope:.2f}"
    )
    panel.legend(frameon=False)
    return float(slope)


def _isometry(panel: Axes, table: pd.DataFrame, key: str) -> None:
    ceiling = 4 * table["effective_radius"].astype(float).groupby(table[key]).min()
    panel.fill_between(
        ceiling.index, 1 / 4, ceiling, color=GREY, alpha=0.15, label="band [1/4, 4R]"
    )
    panel.plot(table[key], table["isometry_largest"], "^", color=BLUE, label="largest")
    panel.plot(table[key], table["isometry_smallest"], "v", color=GREEN, label="smallest")
    panel.set(ylabel="eigenvalues of Σ̂ ÷ noise variance", yscale="log")
    panel.legend(frameon=False)
