"""Everything that an identification produced."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from dynsrm.data.trajectories import Trajectories
from dynsrm.model import Model
from dynsrm.stages.certification import Certified
from dynsrm.stages.learning import Learned
from dynsrm.stages.scoring import Score
from dynsrm.study import Study

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False)
class Result:
    """Users read `model`, `summary`, `certificates` and `withheld`."""

    study: Study
    train: Trajectories
    test: Trajectories
    learned: Learned
    scores: Sequence[Score]
    certified: Certified

    @property
    def model(self) -> Model:
        return self.certified.model

    @cached_property
    def summary(self) -> "pd.DataFrame":
        """One row per class, as in summary.csv."""
        from dynsrm.report.summary import summary_table

        return summary_table(self.learned, self.scores, self.train, self.study)

    @property
    def certificates(self) -> list[dict[str, Any]]:
        """The claims about `model`, as in certificates.json."""
        return [claim.model_dump() for claim in self.certified.certificate.claims]

    @property
    def withheld(self) -> dict[str, str]:
        """For each kind of claim that is left out, the reason."""
        return {item.kind: item.reason for item in self.certified.certificate.withheld}

    def __repr__(self) -> str:
        from dynsrm.report.summary import ranking_text

        return ranking_text(self.summary, self.learned.ranking.order, self.certified.certificate)
