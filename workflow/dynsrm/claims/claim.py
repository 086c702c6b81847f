"""A claim, and the reason for leaving one out."""

from decimal import ROUND_CEILING, Context
from typing import ClassVar

from dynsrm.settings import Record


class Claim(Record):
    """With probability `confidence`, `value` is an upper bound. Each kind adds its own keys."""

    kind: str
    value: float
    confidence: float
    vacuous: bool
    statement: str

    title: ClassVar[str]
    # The word for a claim that says nothing useful.
    shortfall: ClassVar[str] = "vacuous"

    @property
    def scope(self) -> str:
        """What the bound is about, with its coverage or its cap, as a phrase."""
        raise NotImplementedError

    @property
    def terms(self) -> str:
        """The bound, with all that must be read with it. Never show `value` without this."""
        flag = f" ({self.shortfall})" if self.vacuous else ""
        return (
            f"{at_most(self.value)}{flag} with confidence {percent(self.confidence)}, {self.scope}"
        )

    @property
    def heading(self) -> str:
        return f"{self.title}: at most {self.terms}"

    @property
    def line(self) -> str:
        """For a console."""
        return f"{self.kind} ≤ {self.terms}"

    def why_below(self, mean_loss: float | None, run_rmse: float | None) -> str:
        """Why the bound is below what was measured one step ahead or in free runs, if it is."""
        return ""


class Withheld(Record):
    """A `finding` is an outcome of the analysis, not merely a setting that was not given."""

    kind: str
    reason: str
    finding: bool = False


def percent(share: float) -> str:
    """A share in percent, never rounded up."""
    return f"{int(share * 1e6 + 1e-6) / 1e4:g}%"


def at_most(value: float) -> str:
    """An upper bound to three digits, never rounded down."""
    return f"{float(Context(3, ROUND_CEILING).create_decimal(str(value))):g}"
