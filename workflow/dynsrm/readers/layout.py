"""Where a table's header and data are, among titles, comments and a row of units."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from dynsrm.errors import InputError
from dynsrm.readers.cells import MISSING, NUMBER

# How many lines are read to find the layout, and so how many may stand above the data.
SAMPLE_LINES = 1000
COMMENT = re.compile(r"\s*(?:#(?!N/A|\d|[A-Z/0]+[!?])|%|//)+\s*")
UNIT = re.compile(
    r"\[.*\]|\(.*\)|-?|%|°.|[mkµun]?(s|m|V|A|N|Nm|Hz|Pa|W|g|K)(/\w+)?|(rad|deg)(/s)?|rpm|bar"
)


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

    def count(row: list[str]) -> int:
        return sum(bool(NUMBER.fullmatch(row[column])) for column in numeric if column < len(row))

    def is_data(row: list[str]) -> bool:
        cells = (row[column] for column in numeric if column < len(row))
        sound = all(NUMBER.fullmatch(cell) or cell.lower() in MISSING for cell in cells)
        return len(row) >= width and count(row) > 0 and sound and not COMMENT.match(row[0])

    start = next((line for line, row in enumerate(rows) if is_data(row)), None)
    if start is None:
        raise InputError(f"{path}: no line is a full row of numbers. Check the separators.")
    above = [(line, _uncommented(row)) for line, row in enumerate(rows[:start]) if row]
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
    return Layout(_headings([row for _, row in headers[-2:]], wanted), first, numeric)


def _uncommented(row: list[str]) -> list[str]:
    if not (mark := COMMENT.match(row[0])):
        return row
    return [rest, *row[1:]] if (rest := row[0][mark.end() :]) else row[1:]


def _without_header(
    path: Path,
    rows: Sequence[list[str]],
    start: int,
    numeric: list[int],
    last_above: list[tuple[int, list[str]]],
    width: int,
) -> Layout:
    for line, row in last_above:
        adjacent = line == start - 1 and not COMMENT.match(rows[line][0])
        words = not any(" " in cell or NUMBER.fullmatch(cell) for cell in row)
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


def _headings(candidates: list[list[str]], wanted: Sequence[str]) -> list[str]:
    """Of two rows of text, the lower holds the names, or else the units of the names above it."""
    names, lower = candidates[0], candidates[-1]

    def has_wanted(row: list[str]) -> bool:
        return any(name.casefold() == cell.casefold() for name in wanted for cell in row)

    units = all(map(UNIT.fullmatch, lower)) or has_wanted(names)
    if len(candidates) == 2 and units and not has_wanted(lower):
        pairs = zip(
            names, [cell.strip("[]()-") for cell in lower] + [""] * len(names), strict=False
        )
        lower = [f"{name} [{unit}]" if unit else name for name, unit in pairs]
    return [name or f"column{index}" for index, name in enumerate(lower)]
