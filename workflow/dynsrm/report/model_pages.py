"""The pages about one model on data of its own: for `dynsrm check`, and for `dynsrm.certify`."""

import base64
import tempfile
from pathlib import Path
from typing import Any

from dynsrm.data.trajectories import Trajectories
from dynsrm.model.model import Model
from dynsrm.model.verdict import Verdict, check
from dynsrm.report.page import render
from dynsrm.report.style import save
from dynsrm.report.tube_figure import tube_figure


def check_page(model: Model, data: Trajectories, verdict: Verdict, name: str) -> str:
    alarms = [finding.alarm_text for finding in verdict.findings if finding.alarm]
    return _page(
        model,
        data,
        verdict,
        title=f"Check of {name}",
        warnings=[verdict.conclusion, *alarms] if alarms else [],
        summary="" if alarms else verdict.conclusion,
        notes=verdict.remarks,
    )


def certificate_page(
    model: Model, test: Trajectories, warnings: list[str], withheld: dict[str, str]
) -> str:
    verdict = check(model, test)
    return _page(
        model,
        test,
        verdict,
        title="Certificate",
        warnings=warnings,
        summary=f"The claims rest on {test.transitions:,} test steps.",
        notes=[
            *verdict.remarks,
            *(f"{kind} is not claimed. {why}" for kind, why in withheld.items()),
        ],
    )


def _page(model: Model, data: Trajectories, verdict: Verdict, **texts: Any) -> str:
    image, first_alarm = "", min(verdict.alarms, key=lambda alarm: alarm.since, default=None)
    if figure := tube_figure(model, data, first_alarm):
        with tempfile.TemporaryDirectory() as folder:
            image = base64.b64encode(save(figure, Path(folder, "tube.png")).read_bytes()).decode()
    return render("model_pages.html", verdict=verdict, image=image, **texts)
