"""Cells as people type them, as numbers and times."""

import re
import warnings

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from dynsrm.arrays import Array
from dynsrm.readers.table import Table

MISSING = ("", "nan", "-nan", "na", "null", "#n/a")
NUMBER = re.compile(
    r"[-+−]?(\d+[.,]?\d*|[.,]\d+|\d+(,\d{3})+\.\d+|\d+(\.\d{3})+,\d+)([eEdD][-+]?\d+)?"
)
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
CLOCK = re.compile(r"\d+:\d\d(:\d\d)?([.,]\d+)?")


def _text(column: Array) -> "pd.Series[str]":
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


def _from_text(table: Table, index: int, decimal: str | None) -> Array:
    typed = _text(table.columns[index])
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
            text.str.fullmatch(r"[-+]?\d{1,3}(,\d{3})+(\.\d*)?"), text.str.replace(",", "")
        )
    elif decimal == ",":
        grouped = text.str.fullmatch(r"[-+]?\d{1,3}(\.\d{3})+(,\d*)?")
        text = text.mask(grouped, text.str.replace(".", "")).str.replace(",", ".")
    elif commas.any():
        unclear = text[commas].str.fullmatch(GROUPED.pattern).all()
        if text.str.contains(".", regex=False).any() or (
            unclear and (~commas & (text != "nan")).any()
        ):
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


def labels(table: Table, index: int) -> tuple[Array, Array]:
    """For each row a code, in order of first appearance; and each code's label."""
    column = table.columns[index]
    codes, found = pd.factorize(
        column if column.dtype.kind in "fiu" else _text(column).replace("", None)
    )
    if (codes < 0).any():
        raise table.fault(
            int(codes.argmin()), index, "the cell is empty. Name every row's trajectory."
        )
    return codes, np.asarray(found)


def times(
    table: Table, index: int, decimal: str | None, time_format: str | None
) -> tuple[Array, bool]:
    """A column as numbers, and whether it held dates or clock times, which become seconds."""
    column = table.columns[index]
    if column.dtype.kind in "mM":
        return (column - column[0]) / np.timedelta64(1, "s"), True
    if column.dtype.kind in "fiu" and not time_format:
        # Subtracting first keeps the digits of nanosecond stamps.
        whole = column.dtype.kind != "f"
        return (column - column.min()).astype(float) if whole else numbers(table, index), False
    text = _text(column)
    text = text.mask(text.str.lower().isin(MISSING))
    first = str(text.dropna().iloc[0]) if text.notna().any() else "0"
    if NUMBER.fullmatch(first) and not time_format:
        return numbers(table, index, decimal), False
    if CLOCK.fullmatch(first) and not time_format:
        clock = text.str.replace(",", ".").str.replace(r"^(\d+:\d+\.\d+)$", r"0:\1", regex=True)
        clock = clock.str.replace(r"^(\d+:\d+)$", r"\1:00", regex=True)
        readings = [pd.to_timedelta(clock, errors="coerce").dt.total_seconds().to_numpy()]
    else:
        readings = [
            _seconds(text, form) for form in ([time_format] if time_format else _forms(first))
        ]
    return _one_reading(table, index, text, readings), True


def _forms(example: str) -> list[str]:
    """Each way to read a date: one for ISO dates, and day or month first for others."""
    if re.match(r"\d{4}-\d\d", example):
        return ["ISO8601"]
    with warnings.catch_warnings(action="ignore"):
        orders = (False,) if re.match(r"\d{4}", example) else (False, True)
        guesses = {
            guess_datetime_format(example.replace("PM", "AM"), dayfirst=dayfirst)
            for dayfirst in orders
        }
    return sorted(guess for guess in guesses if guess) or ["ISO8601"]


def _seconds(text: "pd.Series[str]", form: str) -> Array:
    try:
        stamps = pd.to_datetime(text, format=form, errors="coerce", utc=True)
    except ValueError:
        return np.full(len(text), np.nan)
    return (stamps - stamps.min()).dt.total_seconds().to_numpy()


def _one_reading(table: Table, index: int, text: "pd.Series[str]", readings: list[Array]) -> Array:
    cure = 'Give its form, such as `time_format: "%d/%m/%Y %H:%M:%S"`.'
    unread = [np.isnan(reading) & text.notna().to_numpy() for reading in readings]
    whole = [reading for reading, failed in zip(readings, unread, strict=True) if not failed.any()]
    if not whole:
        row = max(int(failed.argmax()) for failed in unread)
        raise table.fault(row, index, f'"{text[row]:.40}" is not a time. Correct it. {cure}')
    rising = [reading for reading in whole if not (np.diff(reading) < 0).any()] or whole
    if not np.array_equal(rising[0], rising[-1], equal_nan=True):
        raise table.fault(0, index, f'"{text[0]}" may have the day or the month first. {cure}')
    return rising[0]
