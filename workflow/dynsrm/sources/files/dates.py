"""A time column as numbers, whether it holds numbers, dates or clock times."""

import re
import warnings

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from dynsrm.compute.arrays import Array
from dynsrm.sources.files.cells import MISSING, NUMBER, as_text, numbers
from dynsrm.sources.files.table import Table

CLOCK = re.compile(r"\d+:\d\d(:\d\d)?([.,]\d+)?")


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
    text = as_text(column)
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
