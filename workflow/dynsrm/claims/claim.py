"""A claim, and the reason for leaving one out."""

from typing import Any

from pydantic import ConfigDict

from dynsrm.settings import Record


class Claim(Record):
    """With probability `confidence`, `value` is an upper bound. Each kind adds its own keys."""

    model_config = ConfigDict(extra="allow")

    kind: str
    value: float
    confidence: float
    vacuous: bool
    statement: str

    def adding(self, **keys: Any) -> "Claim":
        return Claim.model_validate(self.model_dump() | keys)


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
    digits, exponent = f"{value:.2e}".split("e")
    if float(f"{digits}e{exponent}") < value:
        digits = f"{float(digits) + 0.01:.2f}"
    return f"{float(f'{digits}e{exponent}'):g}"
