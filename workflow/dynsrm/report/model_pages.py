"""The pages about one model on data of its own: for `dynsrm check`, and for `dynsrm.certify`."""

import tempfile
from pathlib import Path
from typing import Any

from dynsrm.data.trajectories import Trajectories
from dynsrm.model.model import Model
from dynsrm.model.verdict import Verdict, check
from dynsrm.report.comparison import Comparison
from dynsrm.report.comparison_figure import comparison_figure
from dynsrm.report.rendering import Image, render
from dynsrm.report.saving import save
from dynsrm.report.zoom import chart


def check_page(model: Model, data: Trajectories, verdict: Verdict, name: str) -> str:
    alarms = [finding.alarm_text for finding in verdict.findings if finding.alarm]
    with tempfile.TemporaryDirectory() as figures:
        return _page(
            model,
            data,
            verdict,
            Path(figures),
            title=f"Check of {name}",
            shown="new",
            warnings=[verdict.conclusion, *alarms] if alarms else [],
            summary="" if alarms else verdict.conclusion,
            notes=verdict.remarks,
        )


def certificate_page(
    model: Model, test: Trajectories, warnings: list[str], withheld: dict[str, str], figures: Path
) -> str:
    verdict = check(model, test)
    return _page(
        model,
        test,
        verdict,
        figures,
        title="Certificate",
        shown="test",
        warnings=warnings,
        summary=f"The claims rest on {test.transitions:,} test steps.",
        notes=[
            *verdict.remarks,
            *(f"{kind} is not claimed. {why}" for kind, why in withheld.items()),
        ],
    )


def _page(model: Model, data: Trajectories, verdict: Verdict, figures: Path, **texts: Any) -> str:
    """It writes its figure to the folder `figures`."""
    first_alarm = min(verdict.alarms, key=lambda alarm: alarm.since, default=None)
    comparison = Comparison(model, data, first_alarm)
    drawing: dict[str, Any] = {"chart": None}
    if comparison.has_runs:
        image = Image.read(save(comparison_figure(comparison), figures / "free_runs.png"))
        drawing = {"chart": chart(comparison, [image]), "fallback": image}
    return render("model_pages.html", verdict=verdict, comparison=comparison, **drawing, **texts)
