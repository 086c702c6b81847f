"""Tables in text files and spreadsheets."""

import csv
import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dynsrm.compute.arrays import Array
from dynsrm.data.signals import split_unit
from dynsrm.errors import InputError
from dynsrm.sources.files.cells import MISSING, NUMBER, decimal_mark, may_be_grouped
from dynsrm.sources.files.layout import COMMENT, SAMPLE_LINES, Layout, body, find_layout, trimmed
from dynsrm.sources.files.notes import Note
from dynsrm.sources.files.table import Table
from dynsrm.sources.files.text import LONGEST_LINE, STRAY_BYTES, first_lines

SPACES = r"\s+"


def _split(line: str, separator: str) -> list[str]:
    if separator == SPACES:
        return [
            cell.strip('"') for cell in re.findall(r'"[^"]*"|\S+(?:\s+[\[(][^\])]*[\])])?', line)
        ]
    return trimmed(
        next(csv.reader([line], delimiter=separator, skipinitialspace=separator != "\t"), [])
    )


def _separator(lines: Sequence[str], wanted: Sequence[str], decimal: str | None) -> str:
    """A tab, a semicolon or a bar is taken at its word. Commas and spaces have other uses."""
    data = [line for line in lines if re.search(r"\d", line) and not COMMENT.match(line)]
    data = data[-min(50, len(data) // 2 + 1) :]
    for separator in ";\t|":
        if 2 * sum(len(_split(line, separator)) > 1 for line in data) > len(data):
            return separator

    def readable(separator: str) -> int:
        cells = [cell for line in data for cell in _split(line, separator)]
        return sum(len(re.findall(r"\d", cell)) for cell in cells if NUMBER.fullmatch(cell))

    # Under a single name, `1,5` is one number.
    header = next((line for line in reversed(lines) if re.match(r'"?[^\W\d]', line)), ",")
    pairs = all(NUMBER.fullmatch(line.strip()) for line in data)
    name = split_unit(header.strip().strip('"'))[0]
    if pairs and (decimal == "," or ("," not in name and (" " not in name or name in wanted))):
        return ";"
    return "," if readable(",") >= readable(SPACES) else SPACES


def _always_with_commas(rows: Sequence[list[str]], layout: Layout) -> bool:
    """Whether some column has a comma in every number, and no number has a point."""
    columns = [
        [row[i] for row in rows if i < len(row) and NUMBER.fullmatch(row[i])]
        for i in layout.numeric
    ]
    if any("." in cell for column in columns for cell in column):
        return False
    return any(column and all("," in cell for cell in column) for column in columns)


def read_text(path: Path, wanted: Sequence[str], decimal: str | None) -> Table:
    lines, encoding = first_lines(path, SAMPLE_LINES)
    if any(len(line) == LONGEST_LINE for line in lines):
        raise InputError(
            f"{path} has a line of over {LONGEST_LINE:,} characters. Time must run down the rows."
        )
    separator = _separator(lines, wanted, decimal)
    rows = [_split(line, separator) for line in lines]
    layout = find_layout(path, rows, wanted)
    cells = [row[i] for row in rows[layout.start :] for i in layout.numeric if i < len(row)]
    decimal = decimal or decimal_mark(cells)
    if not decimal and separator == ";" and _always_with_commas(rows[layout.start :], layout):
        decimal = ","
    widest = max(
        len(layout.headings), *(line.count(separator) + 1 for line in lines[layout.start :])
    )
    # Skipping spaces takes a third of the parser's time, and matters only before a quote.
    padded = any(line.startswith(" ") or f"{separator} " in line for line in lines[layout.start :])
    read: Callable[..., Any] = partial(
        pd.read_csv,
        path,
        sep=separator,
        header=None,
        names=range(widest + (separator == SPACES)),
        skiprows=layout.start,
        skip_blank_lines=False,
        skipinitialspace=padded and separator != "\t",
        keep_default_na=False,
        na_values=[""],
        decimal=decimal or ".",
        encoding=encoding,
        encoding_errors=STRAY_BYTES,
    )
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame = read()
        # Reading in chunks is twice as quick, but mixes text and numbers in a faulty column.
        if (frame.dtypes == object).any():  # noqa: E721
            frame = read(low_memory=False)
        floats = [] if decimal else frame.select_dtypes(float)
        if doubtful := [name for name in floats if may_be_grouped(frame[name].to_numpy())]:
            frame = read(low_memory=False, dtype=dict.fromkeys(doubtful, str))
    except pd.errors.ParserError as error:
        problem = str(error).rpartition("error: ")[2].strip()
        raise InputError(f"{path}: {problem}. Give every line the same columns.") from None

    def with_separators(rows: Array) -> Array:
        lines = first_lines(path, layout.start + rows.max() + 1)[0][layout.start :]
        return np.array([bool(lines[row].strip(" \r\n")) for row in rows]) & (separator != SPACES)

    table = replace(_table(path, frame, layout, with_separators), defaults={"decimal": decimal})
    # Between spaces an empty cell leaves no trace, and would shift the cells after it.
    if separator == SPACES and (short := np.flatnonzero(pd.isna(table.columns[-1]))).size:
        raise InputError(
            f"{path}, {table.row(short[0])}: a cell is missing. Write NaN for a missing value."
        )
    return table


def read_sheet(path: Path, wanted: Sequence[str], sheet: str | int | None) -> Table:
    with pd.ExcelFile(path, engine="calamine") as book:
        sheets = None if sheet is None else [sheet]
        frames = pd.read_excel(
            book, sheets, header=None, dtype=object, keep_default_na=False, na_values=[""]
        )
    samples: dict[Any, list[list[str]]] = {
        name: [trimmed(row) for row in frame.head(SAMPLE_LINES).fillna("").astype(str).to_numpy()]
        for name, frame in frames.items()
    }
    filled = [name for name, rows in samples.items() if len(body(rows)) > 1] or list(samples)[:1]
    if len(filled) > 1:
        raise InputError(f"{path} has numbers in the sheets {filled}. Choose one with `sheet`.")
    frame, rows = frames[filled[0]], samples[filled[0]]
    margin = int(frame.notna().any().to_numpy().argmax()) if frame.size else 0
    layout = find_layout(path, [row[margin:] for row in rows], wanted)
    return _table(path, frame.iloc[layout.start :, margin:].infer_objects(), layout, None)


def _with_skipped(table: Table, empty_lines: Array, comments: Array) -> Table:
    assert table.lines is not None
    if len(empty_lines):
        following = np.searchsorted(table.lines, empty_lines)
        table = replace(table, empty_before=np.bincount(following, minlength=len(table)))
    if len(comments):
        note = Note("Skipped as comments", len(comments), f"{table.path.name}, line {comments[0]}")
        table = replace(table, notes=(note,))
    return table


def _table(
    path: Path,
    frame: pd.DataFrame,
    layout: Layout,
    with_separators: Callable[[Array], Array] | None,
) -> Table:
    """Without empty rows and comments. Separators alone are a row, but a blank line is none."""
    columns = [frame[name].to_numpy() for name in frame]
    blank = [pd.isna(column) for column in columns]
    all_blank = np.logical_and.reduce(blank)
    empty = all_blank.copy()
    if columns[0].dtype == object:
        first = pd.Series(columns[0]).astype(str)
        alone = np.all(blank[1:], axis=0)
        # `#A` beside other cells is a label or a fault, not a comment.
        empty |= first.str.match(r"\s*(?:##?|%|//)(?:\s|$)", na=False).to_numpy()
        empty |= (
            first.str.match(COMMENT.pattern, na=False).to_numpy()
            & alone
            & (len(layout.headings) > 1)
        )
        empty |= (first.str.strip() == "").to_numpy() & alone
    kept = np.flatnonzero(~empty) if empty.any() else slice(None)
    width, lines = len(layout.headings), layout.start + 1 + np.arange(len(frame))
    holes = np.flatnonzero(blank[0][: np.flatnonzero(~empty).max(initial=0)])
    if width == 1 and len(holes):
        raise InputError(
            f"{path}, line {lines[holes[0]]}: in a single column, an empty line may be a missing "
            "value. Remove it, or write NaN."
        )
    for missing in blank[width:]:
        if (extra := ~missing & ~empty).any():
            raise InputError(
                f"{path}, line {lines[extra.argmax()]}: there are more cells than the {width} "
                "columns. Remove the extra ones, or name their columns."
            )
    table = Table(path, layout.headings, [column[kept] for column in columns[:width]], lines[kept])
    if len(table) and len(skipped := np.flatnonzero(empty[: lines[kept][-1] - lines[0]])):
        lost = all_blank[skipped]
        if with_separators and lost.any():
            lost[lost] = with_separators(skipped[lost])
        table = _with_skipped(table, lines[skipped[lost]], lines[skipped[~all_blank[skipped]]])
    for index, column in enumerate(table.columns):
        last = column[-1].strip().lower() if len(column) and isinstance(column[-1], str) else ""
        words = index in layout.numeric and re.search(r"[^\W\d]{3}", last) and last not in MISSING
        if words or re.fullmatch(r"(grand )?(total|sum|mean|average):?", last):
            raise table.fault(
                len(table) - 1, index, f'"{column[-1]:.40}" is not a number. Remove any footer.'
            )
    return table
