"""The files that a person reads: the tables, and one self-contained page."""

import base64
import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from dynsrm.claims.claim import at_most
from dynsrm.report.remarks import cautions, comparisons
from dynsrm.report.result import Result
from dynsrm.storage.atomic import write_text

TITLES = {
    "trajectory_error": "Error on most trajectories",
    "rollout_tube": "Tube about a free run",
    "capped_risk": "Mean error, up to a cap",
    "mean_risk": "Mean error",
    "sequential_risk": "Error over the test stretch",
    "parameter_error": "Error of Θ",
    "stability": "Stability of the true system",
    "uniform": "Mean error, from training data alone",
}


def write_report(
    result: Result,
    name: str,
    figures: Sequence[Path],
    folder: Path,
    sources: dict[str, Any] | None = None,
) -> None:
    """`sources` holds the settings of `data` and `test_data`, where there was a config."""
    certificate = result.certified.certificate
    write_text(folder / "summary.csv", result.summary.to_csv(index=False))
    write_text(folder / "certificates.json", certificate.claims_json())
    write_text(folder / "ranking.txt", repr(result))
    provenance = {
        "settings": result.study.without_data.model_dump(mode="json") | (sources or {}),
        "made_with": result.learned.final.outcome.made_with,
    }
    write_text(folder / "provenance.json", json.dumps(provenance, indent=2) + "\n")
    (folder / "glm.json").unlink(missing_ok=True)
    if certificate.glm:
        write_text(folder / "glm.json", certificate.glm.model_dump_json(indent=1))
    write_text(folder / "report.html", _page(result, name, figures))


def _number(value: Any) -> str:
    if value is None or math.isnan(value):
        return ""
    return "diverged" if math.isinf(value) else f"{value:.3g}"


def _page(result: Result, name: str, figures: Sequence[Path]) -> str:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined
    )
    environment.filters |= {"number": _number, "at_most": at_most, "grouped": "{:,}".format}
    ranking, certificate = result.learned.ranking, result.certified.certificate
    return environment.get_template("page.html").render(
        name=name,
        result=result,
        signals=result.model.signals,
        comparisons=list(comparisons(result)),
        cautions=list(cautions(result)),
        titles=TITLES,
        claims=sorted(certificate.claims, key=lambda claim: list(TITLES).index(claim.kind)),
        withheld=certificate.withheld,
        glm=certificate.glm,
        rows=result.summary.iloc[ranking.order].to_dict("records"),
        score=result.scores.classes[ranking.winner],
        images={path.stem: base64.b64encode(path.read_bytes()).decode() for path in figures},
    )
