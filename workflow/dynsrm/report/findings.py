"""Everything that an identification produced."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile
from typing import TYPE_CHECKING, Any

from dynsrm.assessment.certificate import Certified
from dynsrm.assessment.scoring import Scores
from dynsrm.config.study import Study
from dynsrm.data.trajectories import Trajectories
from dynsrm.learn.learning import Learned
from dynsrm.model.model import Model

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False)
class Findings:
    """What the tables, the figures and the page are made from."""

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
    def readable(self) -> Model | None:
        """The best model that has equations, as in readable.nc. It carries no claims.

        Where a black box wins, the shortest differential equation that outranks every linear model
        comes before any map, whose terms depend on the sampling and say little of the physics.
        """
        models = (self.learned.models[index] for index in self.learned.ranking.order)
        written = [m for m in models if m and m.model_class.formulas(m.as_fitted)]
        best = next(iter(written), None)
        if best is not self.learned.model:
            nonlinear = takewhile(lambda m: not m.model_class.is_linear, written)
            fields = [model for model in nonlinear if model.model_class.continuous]
            best = min(fields, key=lambda model: len(model.parameters), default=best)
        return best and replace(best, confidence=self.study.confidence)

    @cached_property
    def summary(self) -> "pd.DataFrame":
        """One row per class, as in summary.csv."""
        from dynsrm.report.summary import summary_table

        return summary_table(self.learned, self.scores.classes, self.train, self.study)

    @property
    def certificates(self) -> list[dict[str, Any]]:
        """The claims about `model`, as in certificates.json."""
        return self.model.certificates

    @property
    def withheld(self) -> dict[str, str]:
        """For each kind of claim that is left out, the reason."""
        return {item.kind: item.reason for item in self.certified.certificate.withheld}

    @property
    def glm(self) -> dict[str, Any] | None:
        """Of a glm model: K, ρ, R, the isometry check and the offset complexity, as in glm.json."""
        return self.certified.certificate.analyses.get("glm")
