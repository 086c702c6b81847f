"""Counts of the rows that reading left out or mended, for the report."""

from collections.abc import Iterable
from typing import NamedTuple


class Note(NamedTuple):
    """`what` happened to `rows` rows, the first of which is at `place`."""

    what: str
    rows: int
    place: str


def sentences(notes: Iterable[Note]) -> tuple[str, ...]:
    """One for each kind of note, however many files it concerns."""
    totals: dict[str, Note] = {}
    for note in notes:
        first = totals.get(note.what, note._replace(rows=0))
        totals[note.what] = first._replace(rows=first.rows + note.rows)
    return tuple(
        f"{what}: {rows:,} rows (the first: {place})." if rows > 1 else f"{what}: 1 row ({place})."
        for what, rows, place in totals.values()
    )
