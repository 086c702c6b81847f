"""A file's contents as named columns, whatever its format."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.data.signals import matches, require_unit, split_unit, with_unit
from dynsrm.data.trajectories import stretches
from dynsrm.errors import InputError
from dynsrm.settings import choices
from dynsrm.sources.files.notes import Note

MOST_BYTES = 4 * 2**30


@dataclass(frozen=True)
class Table:
    """Columns of equal length. Those of text files and sheets may still hold text."""

    path: Path
    headings: Sequence[str]
    columns: Sequence[Array]
    # Each row's line in the file, where the format has lines.
    lines: Array | None = None
    # The rows of each trajectory, where the format itself keeps them apart.
    lengths: Array | None = None
    # Keys of `data` that the file itself settles, such as `states` and `dt`.
    defaults: dict[str, Any] = field(default_factory=dict)
    time_unit: str = ""
    first_row: int = 0
    # How many rows of empty cells stand before each row, if any do.
    empty_before: Array | None = None
    notes: tuple[Note, ...] = ()
    # The file's other arrays, which do not fit these rows.
    others: Sequence[str] = ()

    def __len__(self) -> int:
        return len(self.columns[0])

    @property
    def owner(self) -> Array:
        """Each row's trajectory, of those that the format keeps apart."""
        lengths = [len(self)] if self.lengths is None else self.lengths
        return np.repeat(np.arange(len(lengths)), lengths)

    def named_like(self, pattern: str) -> list[int]:
        """The columns whose name fits, whatever its case and unit. A field may have any parent."""
        parents = "" if self.lengths is None else "(.*[./])?"
        fits = re.compile(f"{parents}({pattern})", re.IGNORECASE).fullmatch
        return [at for at, heading in enumerate(self.headings) if fits(split_unit(heading)[0])]

    def find(self, wanted: str | int, key: str) -> int:
        """A column's position. Case, spacing and the unit matter only where they tell two apart."""
        if isinstance(wanted, int):
            if wanted >= len(self.columns):
                raise InputError(
                    f"{self.path} has {len(self.columns)} columns, so `{key}` cannot be {wanted}. "
                    "Positions count from 0."
                )
            return wanted
        found = matches(wanted, self.headings)
        if len(found) > 1:
            raise InputError(
                f'{self.path}: columns {found[0]} and {found[1]} are both called "{wanted}". '
                f"Rename one, or give its position under `{key}`."
            )
        if found:
            require_unit(wanted, self.headings[found[0]], str(self.path))
            return found[0]
        cure = choices(wanted, self.headings[:30])
        raise InputError(f'{self.path} has no column "{wanted}" for `{key}`. {cure}')

    def row(self, row: int) -> str:
        """A row as `rows` counts it, with its line or its trajectory."""
        if self.lengths is not None and len(self.lengths) > 1:
            ends = np.cumsum(self.lengths)
            owner = int(np.searchsorted(ends, row, side="right"))
            position = row - ends[owner] + self.lengths[owner]
            return f"trajectory {owner}, row {self.first_row + position}"
        line = "" if self.lines is None else f" (line {self.lines[row]})"
        return f"row {self.first_row + row}{line}"

    def places(self, rows: Array) -> tuple[Array, tuple[str, ...]]:
        """The `places` and `sources` of trajectories that are made of these rows."""
        places = np.zeros((len(rows), 2), np.int32)
        if self.lines is not None:
            places[:, 1] = self.lines[rows]
            return places, (f"{self.path.name}, line",)
        if self.lengths is None or len(self.lengths) == 1:
            places[:, 1] = self.first_row + rows
            return places, (f"{self.path.name}, row",)
        ends = np.cumsum(self.lengths)
        places[:, 0] = np.searchsorted(ends, rows, side="right")
        places[:, 1] = self.first_row + rows - (ends - self.lengths)[places[:, 0]]
        return places, tuple(f"{self.path.name}, trajectory {i}, row" for i in range(len(ends)))

    def note(self, what: str, rows: Array) -> tuple[Note, ...]:
        """That `what` happened to these rows, if there are any."""
        if not len(rows):
            return ()
        [(source, number)], sources = self.places(rows.min(keepdims=True))
        return (Note(what, len(rows), f"{sources[source]} {number}"),)

    def empty_rows(self, what: str) -> tuple[Note, ...]:
        if self.empty_before is None or self.lines is None or not self.empty_before.any():
            return ()
        first = np.argmax(self.empty_before > 0)
        line = self.lines[first] - self.empty_before[first]
        return (Note(what, int(self.empty_before.sum()), f"{self.path.name}, line {line}"),)

    def fault(self, row: int, column: int, problem: str) -> InputError:
        return InputError(
            f'{self.path}, {self.row(row)}, column "{self.headings[column]}": {problem}'
        )

    def in_units(self, units: Mapping[str, str]) -> "Table":
        """With the unit of each array in the headings of its columns."""
        # The fields of many groups go by their last names.
        units = {name.rpartition("/")[2]: u for name, u in units.items() if u} | dict(units)
        found = [units.get(re.sub(r"\[\d+\]$", "", name)) for name in self.headings]
        return replace(self, headings=list(map(with_unit, self.headings, found)))

    def between(self, start: int, end: int) -> "Table":
        """The rows from `start` to before `end`, of each trajectory that the format keeps apart."""
        lengths = np.array([len(self)]) if self.lengths is None else self.lengths
        if end > lengths.max():
            raise InputError(
                f"{self.path} has {lengths.max():,} data rows, so `rows` cannot end at {end:,}. "
                "Rows count from 0, and the end is excluded."
            )
        positions = stretches(0 * lengths, lengths)
        kept = (positions >= start) & (positions < end)
        return replace(
            self,
            columns=[column[kept] for column in self.columns],
            lines=None if self.lines is None else self.lines[kept],
            lengths=None if self.lengths is None else np.clip(lengths, start, end) - start,
            first_row=self.first_row + start,
            empty_before=None if self.empty_before is None else self.empty_before[kept],
            notes=self.notes + self.note("Outside `rows`", np.flatnonzero(~kept)),
        )
