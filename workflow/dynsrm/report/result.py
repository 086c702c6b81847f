"""Everything that an identification produced."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dynsrm.certification.certificate import Certified
from dynsrm.certification.scoring import Scores
from dynsrm.config.study import Study
from dynsrm.data.trajectories import Trajectories
from dynsrm.learn.learning import Learned
from dynsrm.model.model import Model

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False)
class Result:
    """Users read `model`, `summary`, `certificates`, `withheld` and `glm`."""

    study: Study
    train: Trajectories
    test: Trajectories
    learned: Learned
    scores: Scores
    certified: Certified

    @property
    def model(self) -> Model:
        return self.certified.model

    @cached_property
    def summary(self) -> "pd.DataFrame":
        """One row per class, as in summary.csv."""
        from dynsrm.report.summary import summary_table

        return summary_table(self.learned, self.scores.classes, self.train, self.study)

    @property
    def certificates(self) -> list[dict[str, Any]]:
        """The claims about `model`, as in certificates.json."""
        return [claim.model_dump() for claim in self.certified.certificate.claims]

    @property
    def withheld(self) -> dict[str, str]:
        """For each kind of claim that is left out, the reason."""
        return {item.kind: item.reason for item in self.certified.certificate.withheld}

    @property
    def glm(self) -> dict[str, Any] | None:
        """Of a glm model: K, ρ, R, the isometry check and the offset complexity, as in glm.json."""
        analysis = self.certified.certificate.glm
        return analysis.model_dump() if analysis else None

    def save(self, folder: Path | str) -> None:
        """Write the model, the tables, the figures and report.html, as the workflow does."""
        from dynsrm.report.figures import draw_figures
        from dynsrm.report.page import write_report

        folder = Path(folder)
        figures = draw_figures(self, folder)
        write_report(self, folder.absolute().name, figures, folder)
        self.model.save(folder / "model.nc")

    def __repr__(self) -> str:
        from dynsrm.report.remarks import cautions
        from dynsrm.report.summary import ranking_text

        order, certificate = self.learned.ranking.order, self.certified.certificate
        return ranking_text(self.summary, order, certificate, cautions(self))
