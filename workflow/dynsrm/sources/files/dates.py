"""A time column as numbers, whether it holds numbers, dates or clock times."""

import re
import warnings

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from dynsrm.compute.arrays import Array
from dynsrm.sources.files.cells import NUMBER, as_text, cell_unit, first_cells, is_missing, numbers
from dynsrm.sources.files.ordering import DAY, HOUR
from dynsrm.sources.files.table import Table

CLOCK = re.compile(r"\d+:\d\d(?P<third>:\d\d)?(?P<fraction>[.,]\d+)?(?P<half>\s*[AaPp]\.?[Mm]\.?)?")
DATE = re.compile(
    r"\d{1,4}(?:[-/.]\d\d?[-/.]|[- ][A-Za-z]{3,9}[- ])\d{1,4}|[A-Za-z]{3,9} \d+,? \d{4}"
)
MIDNIGHT = " 00:00:00"
HOURS, MINUTES = "%H:%M", "%M:%S"


def looks_dated(table: Table, index: int) -> bool:
    """Whether a column starts with a date or a clock time."""
    kind = table.columns[index].dtype.kind
    first = _first(table, index) if kind in "OU" else ""
    return kind in "mM" or bool(DATE.match(first) or CLOCK.fullmatch(first))


def times(
    table: Table, index: int, decimal: str | None, time_format: str | None
) -> tuple[Array, bool]:
    """A column as numbers, and whether it held dates or clock times.

    Those become seconds since a midnight. Dates and clock times in two columns are read together.
    """
    column = table.columns[index]
    if (pair := date_and_clock(table, index)) and (not time_format or _has_both(time_format)):
        days, clock = (_text(table, part) for part in pair)
        text = days.str.removesuffix(MIDNIGHT) + " " + clock
        return _dates(table, index, text, time_format), True
    if column.dtype.kind in "mM":
        return _since_midnight(pd.Series(column)), True
    if column.dtype.kind in "fiu" and not time_format:
        # Subtracting first keeps the digits of nanosecond stamps.
        whole = column.dtype.kind != "f"
        return (column - column.min()).astype(float) if whole else numbers(table, index), False
    first, text = _first(table, index), _text(table, index)
    if CLOCK.fullmatch(first) and time_format in (None, HOURS, MINUTES):
        return _clock(table, index, text, first, time_format), True
    if not time_format and (NUMBER.fullmatch(first) or not first or cell_unit(table, index)):
        return numbers(table, index, decimal), False
    seconds = _dates(table, index, text, time_format)
    return (_unwrapped(seconds, DAY) if CLOCK.fullmatch(first) else seconds), True


def date_and_clock(table: Table, index: int) -> tuple[int, int] | None:
    """This column and its neighbour, if one has the changing dates and the other the clock."""
    for days, clock in ((index - 1, index), (index, index + 1), (index + 1, index)):
        if (
            days >= 0
            and max(days, clock) < len(table.columns)
            and CLOCK.fullmatch(_first(table, clock))
            and DATE.fullmatch(_first(table, days).removesuffix(MIDNIGHT))
        ):
            found = pd.Series(table.columns[days]).dropna().unique()
            # A stamp that happens to start at midnight is no date.
            whole = all(DATE.fullmatch(str(day).strip().removesuffix(MIDNIGHT)) for day in found)
            if whole and (len(found) > 1 or days == index) and _times_of_day(table, clock):
                return days, clock
    return None


def _times_of_day(table: Table, index: int) -> bool:
    """Whether clock times cannot be the time since each run began."""
    first = _first(table, index)
    leading = {str(cell).strip().partition(":")[0] for cell in pd.unique(table.columns[index])}
    latest = max(int(hour) for hour in leading if hour.isdecimal())
    from_zero = first.count(":") == 1 and not int(first.partition(":")[0])
    fraction = first.count(":") == 1 and re.search("[.,]\\d", first)
    return latest <= 23 and not fraction and (latest == 23 or not from_zero)


def _has_both(time_format: str) -> bool:
    return "%d" in time_format and "%M" in time_format


def _first(table: Table, index: int) -> str:
    return next(iter(first_cells(table.columns[index])), "")


def _text(table: Table, index: int) -> "pd.Series[str]":
    text = as_text(table.columns[index])
    return text.mask(is_missing(text))


def _clock(
    table: Table, index: int, text: "pd.Series[str]", first: str, time_format: str | None
) -> Array:
    form = CLOCK.fullmatch(first)
    assert form
    clock = text.str.replace(",", ".")
    if form["half"]:
        clock = clock.str.replace(r"\s*[AaPp]\.?[Mm]\.?$", "", regex=True)
    minutes = not form["third"] and (time_format == MINUTES or bool(form["fraction"]))
    if not form["third"]:
        short = clock.str.count(":") == 1
        clock = clock.mask(short, "0:" + clock if minutes else clock + ":00")
    readings = [pd.to_timedelta(clock, errors="coerce").dt.total_seconds().to_numpy()]
    seconds = _one_reading(table, index, text, readings)
    if form["half"]:
        seconds = seconds % (DAY / 2) + DAY / 2 * text.str.contains("[Pp]", na=False).to_numpy()
    unwrapped = _unwrapped(seconds, HOUR if minutes else DAY)
    # Only hours start again after 23.
    passes_midnight = 23 * HOUR <= np.nanmax(seconds) < DAY <= np.nanmax(np.abs(unwrapped))
    if not (form["third"] or form["half"] or minutes or time_format or passes_midnight):
        raise table.fault(
            int(text.notna().argmax()),
            index,
            f'"{first}" may be hours and minutes, or minutes and seconds. Set '
            f'`time_format: "{HOURS}"` or `time_format: "{MINUTES}"`.',
        )
    return unwrapped


def _unwrapped(seconds: Array, cycle: float) -> Array:
    """A clock's readings, counted on past the end of each `cycle`."""
    known = np.flatnonzero(np.isfinite(seconds))
    steps = np.diff(seconds[known])
    if not len(steps) or seconds[known].max() >= cycle:
        return seconds
    direction = -1 if np.median(steps) < 0 else 1
    seconds = seconds.copy()
    seconds[known[1:]] += direction * cycle * np.cumsum(direction * steps < -cycle / 2)
    return seconds


def _dates(table: Table, index: int, text: "pd.Series[str]", time_format: str | None) -> Array:
    example = max(text.dropna().head(2), key=len, default="")
    forms = [time_format] if time_format else _forms(example)
    return _one_reading(table, index, text, [_seconds(text, form) for form in forms])


def _forms(example: str) -> list[str]:
    """Each way to read a date: one for ISO dates, and day or month first for others."""
    if re.match(r"\d{4}-\d\d", example) and not re.search("(?i)[ap]m$", example):
        return ["ISO8601"]
    # pandas guesses from neither two-digit years nor hours that differ on a 24-hour clock.
    short_year = re.compile(r"^(\d\d?[-/. ](?:\d\d?|[A-Za-z]{3,9})[-/. ])\d\d(?![\d:])")
    plain = re.sub(r"(?i)\d+(:[\d:.]+\s*)[ap]m", r"11\1AM", short_year.sub(r"\g<1>2024", example))
    with warnings.catch_warnings(action="ignore"):
        orders = (False,) if re.match(r"\d{4}", example) else (False, True)
        guesses = {guess_datetime_format(plain, dayfirst=dayfirst) for dayfirst in orders}
    year = "%y" if short_year.match(example) else "%Y"
    return sorted(guess.replace("%Y", year) for guess in guesses if guess) or ["ISO8601"]


def _seconds(text: "pd.Series[str]", form: str) -> Array:
    try:
        stamps = pd.to_datetime(text, format=form, errors="coerce", utc=True)
        # Spreadsheets write midnight as the date alone.
        date_form = re.sub(r"(?<=%[dmYyb])[ ,T]+%[HI].*", "", form)
        if date_form != form and (unread := stamps.isna() & text.notna()).any():
            days = pd.to_datetime(text[unread], format=date_form, errors="coerce", utc=True)
            stamps = stamps.fillna(days)
    except ValueError:
        return np.full(len(text), np.nan)
    return _since_midnight(stamps)


def _since_midnight(stamps: pd.Series) -> Array:
    if stamps.isna().all():
        return np.full(len(stamps), np.nan)
    return (stamps - stamps.min().floor("D")).dt.total_seconds().to_numpy()


def _one_reading(table: Table, index: int, text: "pd.Series[str]", readings: list[Array]) -> Array:
    cure = 'Give its form, such as `time_format: "%d/%m/%Y %H:%M:%S"`.'
    unread = [np.isnan(reading) & text.notna().to_numpy() for reading in readings]
    whole = [reading for reading, failed in zip(readings, unread, strict=True) if not failed.any()]
    if not whole:
        row = max(int(failed.argmax()) for failed in unread)
        raise table.fault(row, index, f'"{text[row]:.40}" is not a time. Correct it. {cure}')
    ordered = [r for r in whole if not ((np.diff(r) < 0).any() and (np.diff(r) > 0).any())] or whole
    if not np.array_equal(ordered[0], ordered[-1], equal_nan=True):
        row = int(text.notna().argmax())
        raise table.fault(row, index, f'"{text[row]}" may have the day or the month first. {cure}')
    return ordered[0]
