"""Which figures a result gets."""

from pathlib import Path

from dynsrm.report.errors_figure import errors_figure
from dynsrm.report.style import save
from dynsrm.result import Result


def draw_figures(result: Result, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    errors = errors_figure(result.summary, result.study, result.model.signals)
    for suffix in ("png", "pdf"):
        save(errors, folder / f"errors.{suffix}")
