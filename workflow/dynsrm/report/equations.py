"""The equations that a page shows: the chosen model's, or else those of the best that has any."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from markupsafe import Markup

from dynsrm.data.signals import split_unit
from dynsrm.families.symbolic.estimates import NOTE
from dynsrm.families.symbolic.expressions import summands
from dynsrm.families.symbolic.formulas import Formula
from dynsrm.model.model import Model
from dynsrm.report.findings import Findings
from dynsrm.report.mathml import Typesetter

# How many terms can be taken in at a glance, and how many anybody would read.
FEW_TERMS, MOST_TERMS = 18, 300
MOST_RIVALS = 3


@dataclass(frozen=True)
class Equations:
    """Those of `model`, which is the `chosen` one or else has that free-run error on test data."""

    model: Model
    chosen: bool
    rmse: float | None = None

    @classmethod
    def of(cls, result: Findings) -> "Equations | None":
        if result.model.equations():
            return cls(result.model, chosen=True)
        if not (readable := result.readable):
            return None
        scored = zip(result.learned.models, result.scores.classes, strict=True)
        score = next(s for m, s in scored if m and m.model_class is readable.model_class)
        return cls(readable, False, score.test_rollout_rmse)

    @cached_property
    def _formulas(self) -> list[Formula]:
        return self.model.model_class.formulas(self.model.as_fitted)

    @property
    def terms(self) -> int:
        """A line of a family that has only text counts as a few."""
        if not self._formulas:
            return 3 * len(self.model.equations())
        return sum(len(summands(formula.right)) for formula in self._formulas)

    @property
    def few(self) -> bool:
        return self.terms <= FEW_TERMS

    @property
    def lines(self) -> list[tuple[str, str]]:
        """Each equation as text and as it is shown. There are none if they are too long to read."""
        if self.terms > MOST_TERMS:
            return []
        return [*self._typeset(self._formulas)] or [(line, line) for line in self.model.equations()]

    @property
    def rivals(self) -> list[list[tuple[str, Markup]]]:
        """Of each, the equations that differ from the model's."""
        rivals = self.model.model_class.rivals(self.model.as_fitted)[:MOST_RIVALS]
        return [self._typeset([f for f in rival if f not in self._formulas]) for rival in rivals]

    @property
    def constants(self) -> dict[str, Any] | None:
        """The `rows` of `model.parameters`, with their `confidence` and their `note`."""
        if (estimates := self.model.model_class.estimates(self.model.as_fitted)) is None:
            return None
        rows = list(estimates.table(self.model.confidence).itertuples())
        return {"rows": rows, "confidence": self.model.confidence, "note": NOTE}

    def _typeset(self, formulas: list[Formula]) -> list[tuple[str, Markup]]:
        """A unit in a name is left out, unless it tells two signals apart."""
        signals = self.model.signals
        stems = {name: split_unit(name)[0] for name in signals.states + signals.inputs}
        counts = Counter(stems.values())
        typeset = Typesetter({n: stem if counts[stem] == 1 else n for n, stem in stems.items()})
        return [(str(formula), typeset(formula)) for formula in formulas]
