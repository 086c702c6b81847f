"""`dynsrm init`: a starter config for some files."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from dynsrm.data.angles import undeclared_angles
from dynsrm.data.signals import matches, split_unit
from dynsrm.errors import InputError
from dynsrm.settings import parse
from dynsrm.sources.files.file_source import FileSource
from dynsrm.sources.files.formats import read_table
from dynsrm.sources.files.proposal import pooled, propose
from dynsrm.sources.files.reading import Reading
from dynsrm.sources.files.table import Table
from dynsrm.sources.files.variables import SeveralArrays

MOST_LISTED = 50
UNSETTLED = "To settle first: "
WRAPS = "these jump by a whole turn, as angles do"
# Each key's comment, and its example where the files have no such column.
KEYS: dict[str, tuple[str, Any]] = {
    "file": ("relative to this config", None),
    "states": ("the measured signals to predict", []),
    "inputs": ("the signals that drive them", []),
    "time": ("each row's time, which may be uneven", "t"),
    "trajectory": ("the column that names each run", "run"),
    "group": ("runs that share a subject, a day or a rig count as one", "subject"),
    "every": ("keep every k-th row, if signals are read more slowly, or barely change", 1),
}
OPTIONS = """\
      # rows: [0, {rows}]  # data rows to use: from 0, the end excluded
    # test_share: 0.3  # set aside to certify the model
    # feedthrough: true  # if an input acts within its own row; never for closed-loop data
    # horizon: 20  # the steps of a free run that matter to you
    # effort: thorough  # or quick
"""


def _printable(text: str) -> str:
    """With escapes for what would end a comment's line, or is not allowed in YAML."""
    return "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in text)


def _yaml(value: Any) -> str:
    return _printable(json.dumps(value, ensure_ascii=False))


def _name(table: Table, index: int | None) -> str | int | None:
    """The shortest name that picks this column, or else its position."""
    if index is None:
        return None
    names = (split_unit(table.headings[index])[0], table.headings[index])
    return next((name for name in names if matches(name, table.headings) == [index]), index)


def starter_config(files: Path | Sequence[str], reading: Reading) -> str:
    """For paths or patterns. The config keeps them as they are given."""
    patterns = [str(files)] if isinstance(files, Path) else list(files)
    source = FileSource(file=tuple(patterns)).located(Path())
    try:
        tables = [read_table(path, reading) for path in source.files()]
    except SeveralArrays as error:
        return f"# {_printable(str(error))}\n" + starter_config(
            files, reading.model_copy(update={"variable": error.largest})
        )
    table, left_out = pooled(tables)
    proposal = propose(table, reading)
    left_out |= {table.headings[index]: why for index, why in sorted(proposal.left_out.items())}
    left_out |= dict.fromkeys(table.others, "is no signal with these rows")
    chosen = reading.model_dump(exclude_defaults=True) | {
        "file": patterns if len(patterns) > 1 else patterns[0],
        "states": [_name(table, index) for index in proposal.states],
        "inputs": [_name(table, index) for index in proposal.inputs],
        **{key: _name(table, getattr(proposal, key)) for key in ("time", "trajectory", "group")},
    }
    chosen.setdefault("every", proposal.every if proposal.every > 1 else None)
    chosen = {key: value for key, value in chosen.items() if value not in (None, [])}
    remarks, angles = _trial({**chosen, "file": source.file})
    chosen |= {"angles": angles} if angles else {}

    def line(key: str) -> str:
        about, example = KEYS.get(key, (WRAPS if key == "angles" else "as you asked", None))
        if key == "group" and proposal.offered_group is not None:
            example = _name(table, proposal.offered_group)
        mark = "" if key in chosen else "# "
        return f"      {mark}{key}: {_yaml(chosen.get(key, example))}  # {about}"

    size = f"{len(table):,} rows" + (f" in {len(tables):,} files" if len(tables) > 1 else "")
    lines = [
        f"# {size}, with the columns {_yaml(list(table.headings[:MOST_LISTED]))}.",
        "# The roles are guesses: check `states` and `inputs`, then `dynsrm run` this file.",
        *(f"# {_printable(text)}" for text in remarks),
        "experiments:",
        f"  {_yaml(_experiment(source.files()))}:",
        "    data:",
        *map(line, dict.fromkeys([*KEYS, *chosen])),
        *_left_out(left_out),
    ]
    return "\n".join([*lines, OPTIONS.format(rows=min(map(len, tables)))])


def _left_out(reasons: dict[str, str]) -> Iterator[str]:
    """A comment for each column, or for all the rest where very many share a reason."""
    totals, counts = Counter(reasons.values()), Counter[str]()
    for name, why in reasons.items():
        counts[why] += 1
        if counts[why] <= MOST_LISTED:
            yield f"      # Left out: {_yaml(name)} {_printable(why)}."
        if counts[why] == MOST_LISTED < totals[why]:
            yield f"      # Left out likewise: {totals[why] - MOST_LISTED:,} more."


def _trial(keys: dict[str, Any]) -> tuple[Sequence[str], list[str]]:
    """What reading the files with these keys has to say, and the states that wrap."""
    try:
        data = parse(FileSource, keys).load(0, "")
    except InputError as error:
        return [f"{UNSETTLED}{error}"], []
    return data.remarks, list(undeclared_angles(data))


def _experiment(paths: Sequence[Path]) -> str:
    stems = [re.sub(r"\.(csv|tsv|txt|dat)$", "", path.stem) for path in paths]
    stem = os.path.commonprefix(stems)  # noqa: RUF071
    return re.sub(r"[^A-Za-z0-9_-]+", "_", stem).strip("_-")[:100] or "experiment"
