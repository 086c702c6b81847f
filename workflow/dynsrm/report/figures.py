"""Which figures a result gets."""

from pathlib import Path

from matplotlib.figure import Figure

from dynsrm.report.errors_figure import errors_figure
from dynsrm.report.glm_figures import convergence_figure, stability_figure
from dynsrm.report.residual_figure import residual_figure
from dynsrm.report.run_figures import first_runs, free_run_figure, horizon_figure, phase_figure
from dynsrm.report.style import save
from dynsrm.result import Result


def draw_figures(result: Result, folder: Path) -> list[Path]:
    """Write `folder`/figures, and list its PNG files. Without test data they show training data."""
    model, glm = result.model, result.certified.certificate.glm
    data = result.test if len(result.test) else result.train
    errors = errors_figure(result.summary, result.study, model.signals)
    figures: dict[str, Figure | None] = {
        "residuals": residual_figure(model, data),
    }
    if len((runs := first_runs(model, data, result.learned.horizon)).errors):
        figures["free_runs"] = free_run_figure(model, runs)
        figures["phase_portrait"] = phase_figure(model, runs)
    if result.scores.by_step.get("selected"):
        figures["horizon"] = horizon_figure(result.scores.by_step, model.signals)
    if glm:
        figures["stability"] = stability_figure(glm)
        figures["convergence"] = convergence_figure(glm) if glm.convergence else None
    folder = folder / "figures"
    others = [save(figure, folder / f"{name}.png") for name, figure in figures.items() if figure]
    return [save(errors, folder / "errors.png", folder / "errors.pdf"), *others]
