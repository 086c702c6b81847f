"""Cells as people type them, as numbers and labels."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from dynsrm.compute.arrays import Array
from dynsrm.sources.files.table import Table

MISSING = ("", "nan", "-nan", "na", "null", "#n/a")
NUMBER = re.compile(
    r"[-+−]?(\d+[.,]?\d*|[.,]\d+|\d+(,\d{3})+\.\d+|\d+(\.\d{3})+,\d+)([eEdD][-+]?\d+)?"
)
PLACEHOLDERS = (999, 999.9, 999.99, 9999, 9999.9, 99999, 999999, 32767, 32768, 65535)
HUGE = 1e30
# A placeholder lies this many times the range of the other values away from them.
FAR = 5
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


def as_text(column: Array) -> "pd.Series[str]":
    return pd.Series(column, dtype=object).fillna("").astype(str).str.strip()


def numbers(table: Table, index: int, decimal: str | None = None) -> Array:
    """A column as floats, with NaN for missing values."""
    column, decimal = table.columns[index], decimal or table.defaults.get("decimal")
    if column.dtype.kind in "fiub":
        values = column.astype(float, copy=False)
    elif column.dtype.kind in "OUS":
        values = _from_text(table, index, decimal)
    else:
        raise table.fault(0, index, f"{column[0]} is not a real number. Choose another column.")
    if np.isinf(values).any():
        row = int(np.argmax(np.isinf(values)))
        raise table.fault(row, index, "the value is infinite. Correct it, or leave the cell empty.")
    return values


def without_placeholders(
    table: Table, index: int, values: Array, missing: Sequence[float] | None
) -> Array:
    """With NaN for the `missing` numbers. Unless the user lists those, likely ones are refused.

    Loggers write numbers such as −9999 for a lost sample, and one of them ruins a fit.
    """
    if missing is not None:
        return np.where(np.isin(values, missing), np.nan, values)
    extremes = np.array([np.fmin.reduce(values), np.fmax.reduce(values)])
    suspects = extremes[np.isin(np.abs(extremes), PLACEHOLDERS) | (np.abs(extremes) >= HUGE)]
    if not len(suspects):
        return values
    others = values[~np.isin(values, suspects) & ~np.isnan(values)]
    for suspect in suspects:
        if len(others) and 0 < FAR * np.ptp(others) < np.abs(others - suspect).min():
            raise table.fault(
                int(np.argmax(values == suspect)),
                index,
                f"{suspect:g} is far from all other values. If it marks a lost sample, set "
                f"`missing: [{suspect:g}]`. If it is a reading, set `missing: []`.",
            )
    return values


def _from_text(table: Table, index: int, decimal: str | None) -> Array:
    typed = as_text(table.columns[index])
    text = typed.str.lower().str.replace("−", "-").str.replace(r"(?<=[\d.])d", "e", regex=True)
    text = text.mask(text.isin(MISSING), "nan").replace({"true": "1", "false": "0"})
    text = text.str.replace("(?<=[0-9])[ '\u00a0\u202f](?=[0-9]{3})", "", regex=True)
    commas = text.str.contains(",", regex=False)
    # Of two marks in one number, the last is the decimal one.
    decimal = decimal or next(
        iter(text.str.extract(r"(?:,\d{3}(?=\.)|\.\d{3}(?=,))([.,])")[0].dropna()), None
    )
    if decimal == ".":
        text = text.mask(
            text.str.fullmatch(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?"), text.str.replace(",", "")
        )
    elif decimal == ",":
        grouped = text.str.fullmatch(r"[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?")
        text = text.mask(grouped, text.str.replace(".", "")).str.replace(",", ".")
    elif commas.any():
        unclear = text[commas].str.fullmatch(GROUPED.pattern).all()
        if unclear or text.str.contains(".", regex=False).any():
            row = int(commas.argmax())
            cure = 'Say which mark is the decimal one, with `decimal: ","` or `decimal: "."`.'
            raise table.fault(row, index, f'"{typed[row]}" can be read in two ways. {cure}')
        text = text.str.replace(",", ".")
    wrong = pd.to_numeric(text, errors="coerce").isna() & (text != "nan")
    if wrong.any():
        row = int(wrong.argmax())
        cure = "Correct it, or leave the cell empty to mark a missing value."
        raise table.fault(row, index, f'"{typed[row]:.40}" is not a number. {cure}')
    return text.to_numpy(dtype=object).astype(float)


def decimal_mark(cells: list[str]) -> str | None:
    """The one mark that these numbers show to be decimal. `1,234` and `1.234` show nothing."""
    clear = (cell for cell in cells if NUMBER.fullmatch(cell) and not GROUPED.fullmatch(cell))
    marks = {found[-1] for cell in clear if (found := re.findall("[.,]", cell))}
    return marks.pop() if len(marks) == 1 else None


def labels(table: Table, index: int) -> tuple[Array, tuple[str, ...]]:
    """For each row a code, in order of first appearance; and each code's label."""
    column = table.columns[index]
    codes, found = pd.factorize(
        column if column.dtype.kind in "fiu" else as_text(column).replace("", None)
    )
    if (codes < 0).any():
        raise table.fault(
            int(codes.argmin()), index, "the cell is empty. Give every row its label."
        )
    if column.dtype.kind not in "fiu":
        words = pd.to_numeric(pd.Series(found), errors="coerce").isna().to_numpy()
        if 0 < words[codes].sum() == words.sum() < len(found):
            row = int(words[codes].argmax())
            problem = f'"{column[row]:.40}" stands alone among numbered trajectories. Correct it.'
            raise table.fault(row, index, problem)
    # One file may hold 7 where another holds 7.0.
    return codes, tuple(str(label).removesuffix(".0") for label in found)
