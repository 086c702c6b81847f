"""A user's text in a CSV file."""

from typing import Any


def as_cell(value: Any) -> Any:
    """A spreadsheet runs a cell that starts like a formula, unless a quote precedes it."""
    return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value
