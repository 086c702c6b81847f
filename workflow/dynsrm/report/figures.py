"""Which figures a result gets."""

from pathlib import Path

from matplotlib.figure import Figure

from dynsrm.families.glm.analysis import GlmAnalysis
from dynsrm.report.comparison import Comparison
from dynsrm.report.comparison_figure import comparison_figure
from dynsrm.report.errors_figure import errors_figure
from dynsrm.report.findings import Findings
from dynsrm.report.glm_figures import convergence_figure, stability_figure
from dynsrm.report.residual_figure import residual_figure
from dynsrm.report.response import Response
from dynsrm.report.response_figures import frequency_figure, pole_figure, step_figure
from dynsrm.report.run_figures import first_runs, horizon_figure, phase_figure
from dynsrm.report.saving import save


def draw_figures(
    result: Findings, shown: Comparison, response: Response | None, folder: Path
) -> list[Path]:
    """Write each figure to `folder` as a PNG and a PDF, and list the PNG files."""
    model, glm = result.model, GlmAnalysis(**result.glm) if result.glm else None
    signals, by_step = model.signals, result.scores.by_step
    # One driven state against its own past shows the inputs, and little of the system.
    portrait = shown.has_runs and (len(signals.states) > 1 or not signals.inputs)
    runs = first_runs(model, shown.data, result.learned.horizon) if portrait else None
    driven = response if signals.inputs else None
    figures: dict[str, Figure | None] = {
        "errors": errors_figure(result.summary, result.study, signals),
        "free_runs": comparison_figure(shown) if shown.has_runs else None,
        "step_responses": step_figure(driven, shown) if driven else None,
        "frequency_response": frequency_figure(driven, shown) if driven else None,
        "poles": pole_figure(response) if response else None,
        "residuals": residual_figure(shown),
        "phase_portrait": phase_figure(model, runs) if runs and len(runs.errors) else None,
        "horizon": horizon_figure(by_step, signals) if by_step.get("selected") else None,
        "stability": stability_figure(glm) if glm else None,
        "convergence": convergence_figure(glm) if glm and glm.convergence else None,
    }
    for name in figures:  # An earlier model may have had figures that this one lacks.
        for ending in ("png", "pdf"):
            (folder / f"{name}.{ending}").unlink(missing_ok=True)
    return [save(figure, folder / f"{name}.png") for name, figure in figures.items() if figure]
