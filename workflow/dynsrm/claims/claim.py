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
