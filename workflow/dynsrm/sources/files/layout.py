"""Where a table's header and data are, among titles, comments and a row of units."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from dynsrm.data.signals import seconds_in, split_unit, with_unit
from dynsrm.errors import InputError
from dynsrm.sources.files.cells import MISSING, NUMBER

# How many lines are read to find the layout, and so how many may stand above the data.
SAMPLE_LINES = 1000
COMMENT = re.compile(r"\s*(?:#(?!N/A|\d|[A-Z/0]+[!?])|%|//)+\s*")
DATED = re.compile(r"\d+[-/:.]\d+[-/:.]")
UNIT = re.compile(
    r"\[.*\]|\(.*\)|-?|%|°.|[mckµun]?(s|m|V|A|N|Nm|Hz|Pa|W|g|K|l)(/\w+)?|(rad|deg)(/s)?|rpm|bar"
    r"|(?i:(volt|amp|ampere|second|watt)s?|deg ?[CF])"
)
# The keys under which instruments list units above the table: of the first column, or the others.
UNITS_KEY = re.compile(r"(?i)(?:(horizontal|x)|vertical|y)[ _]units?([ _]label)?")

Lines = list[tuple[int, list[str]]]


@dataclass(frozen=True)
class Layout:
    """`start` is the first line of data, from 0. `numeric` lists the columns of numbers."""

    headings: list[str]
    start: int
    numeric: list[int]


def trimmed(cells: Sequence[str]) -> list[str]:
    """Without the blanks around cells, and the empty cells that trailing separators leave."""
    row = [cell.strip() for cell in cells]
    while row and not row[-1]:
        row.pop()
    return row


def body(rows: Sequence[list[str]]) -> list[list[str]]:
    """The last rows with a number: they show what the data look like."""
    data = [row for row in rows if any(map(NUMBER.fullmatch, row)) and not COMMENT.match(row[0])]
    return data[-min(50, len(data) // 2 + 1) :]


def find_layout(path: Path, rows: Sequence[list[str]], wanted: Sequence[str]) -> Layout:
    """From the first `rows`, each trimmed. A header that has the `wanted` names is preferred."""
    typical = body(rows)
    if not typical:
        raise InputError(f"{path}: its first {SAMPLE_LINES} lines hold no table of numbers.")
    width = Counter(map(len, typical)).most_common(1)[0][0]
    numeric = [
        column
        for column in range(width)
        if 2 * sum(column < len(row) and bool(NUMBER.fullmatch(row[column])) for row in typical)
        > len(typical)
    ]

    dated = [
        c for c in range(width) if all(c < len(row) and DATED.match(row[c]) for row in typical)
    ]

    def count(row: list[str]) -> int:
        return sum(bool(NUMBER.fullmatch(row[column])) for column in numeric if column < len(row))

    def is_data(row: list[str]) -> bool:
        cells = (row[column] for column in numeric if column < len(row))
        sound = all(NUMBER.fullmatch(cell) or cell.lower() in MISSING for cell in cells)
        if len(row) < width or not count(row) or COMMENT.match(row[0]):
            return False
        # Names may be numbers: beside `time` above dates, or as pandas writes them by its index.
        undated = any(row[column][:1].isalpha() for column in dated)
        return sound and not undated and row != ["", *map(str, range(width - 1))]

    start = next((line for line, row in enumerate(rows) if is_data(row)), None)
    if start is None:
        raise InputError(f"{path}: no line is a full row of numbers. Check the separators.")
    above = [(line, _uncommented(row, width)) for line, row in enumerate(rows[:start]) if row]
    wide = [
        (line, row) for line, row in above if len(row) >= width and sum(map(bool, row)) >= width - 1
    ]
    headers = [(line, row) for line, row in wide if not count(row)] or wide[-1:]
    if len(headers) > 1 and not COMMENT.match(rows[headers[-1][0]][0]):
        headers = [(line, row) for line, row in headers if not COMMENT.match(rows[line][0])]
    elif headers and COMMENT.match(rows[headers[-1][0]][0]) and len(headers[-1][1]) > width:
        headers = []

    if not headers:
        return _without_header(path, rows, start, numeric, above[-1:], width)
    # Faulty rows between the header and the first sound one are data too, and will be reported.
    first = next(line for line in range(headers[-1][0] + 1, start + 1) if count(rows[line]))
    preamble = [(line, row) for line, row in above if line < first]
    names, units = _names_and_units(preamble, headers, wanted)
    units = [unit.strip("[]()-") for unit in units or _listed_units(preamble)] + [""] * len(names)
    headings = [
        with_unit(name or f"column{index}", "" if split_unit(name)[1] == unit else unit)
        for index, (name, unit) in enumerate(zip(names, units, strict=False))
    ]
    return Layout(headings, first, numeric)


def _uncommented(row: list[str], width: int) -> list[str]:
    if not (mark := COMMENT.match(row[0])) or (row[0] == "#" and len(row) == width):
        return row
    return [rest, *row[1:]] if (rest := row[0][mark.end() :]) else row[1:]


def _without_header(
    path: Path,
    rows: Sequence[list[str]],
    start: int,
    numeric: list[int],
    last_above: Lines,
    width: int,
) -> Layout:
    for line, row in last_above:
        adjacent = line == start - 1 and not COMMENT.match(rows[line][0])
        words = not any(" " in split_unit(cell)[0] or NUMBER.fullmatch(cell) for cell in row)
        if adjacent and words and len(row) >= max(2, width / 2):
            raise InputError(
                f"{path}, line {line + 1}: {len(row)} names stand above {width} columns. Name "
                "every column, and do not use commas both as separators and as decimal marks."
            )
    # pandas writes 0, 1, 2, … above columns that have no names.
    counted = [cell for cell in rows[start] if cell] == [
        str(i) for i in range(sum(map(bool, rows[start])))
    ]
    fractions = start + 1 < len(rows) and all(
        re.search("[.,]", c) for c in rows[start + 1][width > len(numeric) :]
    )
    skipped = counted and fractions and width > 1
    columns = max(map(len, rows[start:]))
    return Layout([f"column{index}" for index in range(columns)], start + skipped, numeric)


def _are_units(row: list[str], names: list[str]) -> bool:
    """Whether `row` holds the units of the `names` above it."""
    filled = [cell for cell in row if cell]
    return _surely_units(row, names) or 2 * sum(map(bool, map(UNIT.fullmatch, filled))) > len(
        filled
    )


def _surely_units(row: list[str], names: list[str]) -> bool:
    """Names neither repeat nor start with a unit of time. Campbell loggers write TS for that."""
    known = [cell for cell in row if cell and UNIT.fullmatch(cell)]
    repeats = len(set(known)) < len(known) and len(set(names)) == len(names)
    timed = row[0] in ("s", "TS") or (len(row[0]) > 1 and seconds_in(row[0]) and len(known) > 1)
    return bool(repeats or timed)


def _names_and_units(
    preamble: Lines, headers: Lines, wanted: Sequence[str]
) -> tuple[list[str], list[str]]:
    """The names are the header with the `wanted` ones, or else the last that is not of units."""
    rows = [row for _, row in preamble]
    candidates = {line for line, _ in headers}
    at = [i for i, (line, _) in enumerate(preamble) if line in candidates]
    # Headers that other lines part from the last one describe the instrument, not the columns.
    block = [i for count, i in enumerate(at, 1) if at[-1] - i == len(at) - count]
    top = block[0]
    # Channels may be named by numbers, which shows where the row beneath cannot be names.
    if top and len(rows[top - 1]) == len(rows[top]) and _surely_units(rows[top], rows[top - 1]):
        block.insert(0, top - 1)
    asked = {split_unit(name)[0].casefold() for name in wanted}
    named = [i for i in {*at, *block} if asked & {split_unit(c)[0].casefold() for c in rows[i]}]
    above_units = [i - 1 for i in block[1:] if _are_units(rows[i], rows[i - 1])]
    chosen = max(named or above_units[:1] or block)
    below = rows[chosen + 1] if chosen + 1 < len(rows) else []
    # A row of units may leave many cells empty.
    sparse = 1 < len(below) <= len(rows[chosen]) and _are_units(below, rows[chosen])
    return rows[chosen], below if chosen + 1 in block or sparse else []


def _listed_units(preamble: Lines) -> list[str]:
    first = [""]
    others: list[str] = []
    for _, row in preamble:
        if len(row) > 1 and (key := UNITS_KEY.fullmatch(row[0])):
            first, others = (row[1:2], others) if key[1] else (first, row[1:])
    return first + others
