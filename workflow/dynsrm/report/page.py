"""The files that a person reads: the tables, and one self-contained page."""

import base64
import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from dynsrm.model.model import Model
from dynsrm.report.cautions import cautions
from dynsrm.report.console_text import console_text
from dynsrm.report.findings import Findings
from dynsrm.report.remarks import comparisons, dead_times, notes, refused_claims, shown_claims
from dynsrm.storage.atomic import write_text


def write_report(
    result: Findings,
    name: str,
    figures: Sequence[Path],
    folder: Path,
    sources: dict[str, Any] | None = None,
) -> None:
    """`sources` holds the settings of `data` and `test_data`, where there was a config."""
    write_text(folder / "summary.csv", result.summary.to_csv(index=False))
    write_claims(result.model, folder)
    write_text(folder / "ranking.txt", console_text(result))
    provenance = {
        "settings": result.study.without_data.model_dump(mode="json") | (sources or {}),
        "made_with": result.learned.final.outcome.made_with,
    }
    write_text(folder / "provenance.json", json.dumps(provenance, indent=2) + "\n")
    (folder / "readable.nc").unlink(missing_ok=True)
    if result.readable:
        result.readable.save(folder / "readable.nc")
    (folder / "glm.json").unlink(missing_ok=True)
    if result.glm:
        write_text(folder / "glm.json", json.dumps(result.glm, indent=1))
    write_text(folder / "report.html", _page(result, name, figures))


def write_claims(model: Model, folder: Path) -> None:
    claims = json.dumps(model.certificates, indent=2, ensure_ascii=False, allow_nan=False)
    write_text(folder / "certificates.json", claims + "\n")


def _number(value: Any) -> str:
    if value is None or math.isnan(value):
        return ""
    return "diverged" if math.isinf(value) else f"{value:.3g}"


def render(template: str, **values: Any) -> str:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined
    )
    environment.filters |= {"number": _number, "grouped": "{:,}".format}
    return environment.get_template(template).render(**values)


def _page(result: Findings, name: str, figures: Sequence[Path]) -> str:
    ranking, certificate = result.learned.ranking, result.certified.certificate
    return render(
        "page.html",
        name=name,
        result=result,
        signals=result.model.signals,
        comparisons=[*comparisons(result), *dead_times(result)],
        cautions=list(cautions(result)),
        notes=list(notes(result)),
        warnings=certificate.warnings,
        claims=shown_claims(result),
        refused=refused_claims(result),
        withheld=certificate.withheld,
        glm=result.glm,
        rows=result.summary.iloc[ranking.order].to_dict("records"),
        score=result.scores.classes[ranking.winner],
        images={path.stem: base64.b64encode(path.read_bytes()).decode() for path in figures},
    )
