"""The files that a person reads: the tables, the figures, and one self-contained page."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dynsrm.model.model import Model
from dynsrm.report.cautions import cautions
from dynsrm.report.comparison import Comparison
from dynsrm.report.console_text import console_text
from dynsrm.report.equations import Equations
from dynsrm.report.figures import draw_figures
from dynsrm.report.findings import Findings
from dynsrm.report.remarks import (
    comparisons,
    dead_times,
    notes,
    refused_claims,
    shown_claims,
)
from dynsrm.report.rendering import Image, render
from dynsrm.report.response import typical_response
from dynsrm.report.style import shared_unit
from dynsrm.report.zoom import chart
from dynsrm.storage.atomic import write_text


def write_report(
    result: Findings,
    name: str,
    folder: Path,
    sources: dict[str, Any] | None = None,
    drawn: Sequence[Path] = (),
) -> None:
    """`sources` holds the settings of `data` and `test_data`, where there was a config.

    `drawn` lists PNG files that were made elsewhere, as a sweep's is.
    """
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
    write_text(folder / "report.html", _page(result, name, folder, drawn))


def write_claims(model: Model, folder: Path) -> None:
    claims = json.dumps(model.certificates, indent=2, ensure_ascii=False, allow_nan=False)
    write_text(folder / "certificates.json", claims + "\n")


def _page(result: Findings, name: str, folder: Path, drawn: Sequence[Path]) -> str:
    """It writes the figures too. Without test data they show the training data."""
    ranking, certificate = result.learned.ranking, result.certified.certificate
    comparison = Comparison(result.model, result.test if len(result.test) else result.train)
    response = typical_response(result.model, result.train)
    figures = [*draw_figures(result, comparison, response, folder / "figures"), *drawn]
    images = {path.stem: Image.read(path) for path in figures}
    claims, rows = shown_claims(result), result.summary.iloc[ranking.order].to_dict("records")
    return render(
        "page.html",
        name=name,
        result=result,
        signals=result.model.signals,
        unit=shared_unit(result.model.signals),
        comparison=comparison,
        chart=chart(comparison, images.values()) if comparison.has_runs else None,
        fallback=images.get("free_runs"),
        response=response,
        equations=Equations.of(result),
        comparisons=[*comparisons(result), *dead_times(result)],
        warnings=certificate.warnings,
        cautions=list(cautions(result)),
        notes=list(notes(result)),
        claims=claims,
        promise=next((c for c in claims if c[0] is comparison.tube), claims[0] if claims else None),
        why_no_tube=result.withheld.get(
            "rollout_tube" if comparison.data.independent else "sequential_tube", ""
        ),
        refused=refused_claims(result),
        withheld=certificate.withheld,
        glm=result.glm,
        rows=rows,
        failed=[row for row in rows if row["status"].startswith("failed")],
        score=result.scores.classes[ranking.winner],
        images=images,
    )
