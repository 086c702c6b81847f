"""Which figures a result gets."""

from pathlib import Path

from matplotlib.figure import Figure

from dynsrm.claims.kinds import SequentialTube
from dynsrm.families.glm.analysis import GlmAnalysis
from dynsrm.report.errors_figure import errors_figure
from dynsrm.report.findings import Findings
from dynsrm.report.glm_figures import convergence_figure, stability_figure
from dynsrm.report.residual_figure import residual_figure
from dynsrm.report.run_figures import first_runs, free_run_figure, horizon_figure, phase_figure
from dynsrm.report.style import save
from dynsrm.report.tube_figure import tube_figure


def draw_figures(result: Findings, folder: Path) -> list[Path]:
    """Write `folder`/figures, and list its PNG files. Without test data they show training data."""
    model, glm = result.model, GlmAnalysis(**result.glm) if result.glm else None
    data = result.test if len(result.test) else result.train
    errors = errors_figure(result.summary, result.study, model.signals)
    runs, by_step = first_runs(model, data, result.learned.horizon), result.scores.by_step
    sequential = any(isinstance(claim, SequentialTube) for claim in model.claims)
    figures: dict[str, Figure | None] = {
        "residuals": residual_figure(model, data),
        "free_runs": free_run_figure(model, runs) if len(runs.errors) else None,
        "tube": tube_figure(model, data) if sequential else None,
        "phase_portrait": phase_figure(model, runs) if len(runs.errors) else None,
        "horizon": horizon_figure(by_step, model.signals) if by_step.get("selected") else None,
        "stability": stability_figure(glm) if glm else None,
        "convergence": convergence_figure(glm) if glm and glm.convergence else None,
    }
    folder = folder / "figures"
    for name in figures:  # An earlier model may have had figures that this one lacks.
        (folder / f"{name}.png").unlink(missing_ok=True)
    others = [save(figure, folder / f"{name}.png") for name, figure in figures.items() if figure]
    return [save(errors, folder / "errors.png", folder / "errors.pdf"), *others]
