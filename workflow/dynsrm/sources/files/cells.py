"""Cells as people type them, as numbers and labels."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice, product

import numpy as np
import pandas as pd

from dynsrm.compute.arrays import Array
from dynsrm.data.signals import split_unit, units_differ
from dynsrm.sources.files.table import Table

MISSING = ("", "nan", "-nan", "na", "n/a", "#n/a", "<na>", "nat", "null", "none")
SWITCHES = dict.fromkeys(("true", "on", "yes"), "1") | dict.fromkeys(("false", "off", "no"), "0")
NUMBER = re.compile(
    r"[-+−]?(\d+[.,]?\d*|[.,]\d+|\d+(,\d{3})+\.\d+|\d+(\.\d{3})+,\d+)([eEdD][-+]?\d+)?(\s?(%|°[CF]?))?"
)
PLACEHOLDERS = (999, 999.9, 999.99, 9999, 9999.9, 99999, 999999, 32767, 32768, 65535)
HUGE = 1e30
# A placeholder lies this many times the range of the other values away from them.
FAR = 5
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
WITH_UNIT = re.compile(r"[-+−]?[\d.,]*\d\s?([%°‰]\w?|[^\W\d_]+(?:/[^\W\d_]+)?)")


def as_text(column: Array) -> "pd.Series[str]":
    return pd.Series(column).astype(object).fillna("").astype(str).str.strip()


def is_missing(text: "pd.Series[str]") -> "pd.Series[bool]":
    # Looking up every spelling is quicker than lowering a million cells.
    spellings = (product(*({c, c.upper()} for c in word)) for word in MISSING)
    return text.isin({"".join(letters) for word in spellings for letters in word})


def first_cells(column: Array, count: int = 20) -> list[str]:
    """The first few cells that are not missing."""
    cells = column if column.dtype.kind in "OU" else pd.Series(column, copy=False)
    text = (str(cell).strip() for cell in cells)
    return list(islice((cell for cell in text if cell.lower() not in MISSING), count))


def cell_unit(table: Table, index: int) -> str:
    """The unit that a column's cells end in, as `64%` and `20.5 °C` do."""
    column = table.columns[index]
    first = first_cells(column) if column.dtype.kind in "OU" else []
    units = Counter(found[1] for cell in first if (found := WITH_UNIT.fullmatch(cell)))
    most = next((unit for unit, count in units.items() if 2 * count > len(first)), "")
    return "" if units_differ(most, split_unit(table.headings[index])[1]) else most


def unit(table: Table, index: int) -> str:
    """From a column's heading, or else from its cells."""
    return split_unit(table.headings[index])[1] or cell_unit(table, index)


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
    table: Table,
    index: int,
    values: Array,
    missing: Sequence[float] | None,
    readings: Sequence[float],
) -> Array:
    """With NaN for the `missing` numbers. Other likely ones are refused, but for the `readings`.

    Loggers write numbers such as −9999 for a lost sample, and one of them ruins a fit.
    """

    def likely(values: Array) -> Array:
        return np.isin(np.abs(values), PLACEHOLDERS) | (np.abs(values) >= HUGE)

    if missing:
        values = np.where(np.isin(values, missing), np.nan, values)
    extremes = np.array([np.fmin.reduce(values), np.fmax.reduce(values)])
    if missing == () or not likely(extremes).any():
        return values
    others = values[~likely(values) & ~np.isnan(values)]
    if not len(others) or not (margin := FAR * np.ptp(others)):
        return values
    far = (values < others.min() - margin) | (values > others.max() + margin)
    if (far := far & ~np.isin(values, readings)).any():
        suspects = pd.unique(values[far])[:10]
        listed, first = (
            ", ".join(repr(float(number)).removesuffix(".0") for number in numbers)
            for numbers in ((*(missing or ()), *suspects), suspects[:1])
        )
        raise table.fault(
            int(far.argmax()),
            index,
            f"{first} is far from all other values. If it marks a lost sample, set "
            f"`missing: [{listed}]`. If it is a reading, set `readings: [{first}]`.",
        )
    return values


def _without_unit(table: Table, index: int, typed: "pd.Series[str]") -> "pd.Series[str]":
    if not (unit := cell_unit(table, index)):
        return typed
    # Among percentages, 0.5 may be a half or a two-hundredth.
    if (other := ~typed.str.endswith(unit) & ~is_missing(typed)).any():
        row = int(other.argmax())
        problem = f'"{typed[row]:.40}" is not in {unit}, as the others are. Convert it.'
        raise table.fault(row, index, problem)
    return typed.mask(~is_missing(typed), typed.str.removesuffix(unit).str.rstrip())


def _from_text(table: Table, index: int, decimal: str | None) -> Array:
    typed = as_text(table.columns[index])
    text = _without_unit(table, index, typed).str.lower().str.replace("−", "-")
    text = text.str.replace(r"(?<=[\d.])d", "e", regex=True)
    text = text.mask(text.isin(MISSING), "nan").replace(SWITCHES)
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
    else:
        points = text.str.contains(".", regex=False)
        marked = commas if commas.any() else points
        unclear = text[marked].str.fullmatch(GROUPED.pattern).all()
        # A point is the usual decimal mark, and is doubted only where 987 stands beside 1.012.
        if not commas.any():
            unclear = unclear and text.str.fullmatch(r"[-+]?\d{2,3}").any()
        if marked.any() and (unclear or (commas.any() and points.any())):
            row = int(marked.argmax())
            cure = 'Say which mark is the decimal one, with `decimal: ","` or `decimal: "."`.'
            raise table.fault(row, index, f'"{typed[row]}" can be read in two ways. {cure}')
        text = text.str.replace(",", ".")
    wrong = pd.to_numeric(text, errors="coerce").isna() & (text != "nan")
    if wrong.any():
        row = int(wrong.argmax())
        cure = "Correct it, or leave the cell empty to mark a missing value."
        raise table.fault(row, index, f'"{typed[row]:.40}" is not a number. {cure}')
    return text.to_numpy(dtype=object).astype(float)


def may_be_grouped(values: Array) -> bool:
    """Whether floats may have been written as 987 and 1.012. Only their text can tell."""
    sizes = np.abs(values[np.isfinite(values)])
    whole = sizes == sizes.round()
    if whole.all() or not (sizes[whole] >= 10).any():
        return False
    return bool(sizes[~whole].min() > 1 and sizes.max() < 1000 and (sizes == sizes.round(3)).all())


def decimal_mark(cells: list[str]) -> str | None:
    """The one mark that these numbers show to be decimal. `1,234` and `1.234` show nothing."""
    marked = (cell for cell in cells if ("." in cell or "," in cell) and NUMBER.fullmatch(cell))
    clear = (cell for cell in marked if not GROUPED.fullmatch(cell.rstrip("%°CF ")))
    marks = {"." if cell.rfind(".") > cell.rfind(",") else "," for cell in clear}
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
