"""Tables whose unused columns show that the used ones would be misread."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from dynsrm.errors import InputError
from dynsrm.sources.files import cells, dates
from dynsrm.sources.files.clock import named_as_time
from dynsrm.sources.files.ordering import grouped
from dynsrm.sources.files.table import Table

SIGNAL_NAME = (
    r"_?(name|signal|tag|ch|channel|variable|sensor|field|parameter|metric)([ _-]?(name|id))?"
)
VALUE = r"_?(value|val|reading|wert|valeur)"
# These signs show in a table's first rows, if at all.
SAMPLE_ROWS = 2000


def names_signals(table: Table, index: int) -> bool:
    """Whether a column's name, and its labels or its neighbours, say that it names signals."""
    if index not in table.named_like(SIGNAL_NAME):
        return False
    codes, labels = pd.factorize(table.columns[index])
    if not 2 <= len(labels) <= len(codes) / 3:
        return False
    in_turn = np.mean(np.diff(codes) % len(labels) == 1) > 0.9
    text = (
        table.columns[index].dtype.kind in "OU"
        and np.isnan(pd.to_numeric(labels, errors="coerce")).all()
    )
    return bool(in_turn or (text and (len(table.columns) <= 3 or table.named_like(VALUE))))


def refuse_long_format(
    table: Table, measured: Sequence[int], labelled: list[int], used: Sequence[int]
) -> None:
    """One column of values, beside one that says which signal each value belongs to."""
    if len(measured) != 1 or table.lengths is not None:
        return
    called_value = measured[0] in table.named_like(VALUE)
    called_name = table.named_like(SIGNAL_NAME)
    for index in sorted(set(range(len(table.columns))) - set(used)):
        both_named = (called_value and index in called_name) or names_signals(table, index)
        codes, labels = pd.factorize(table.columns[index][: None if both_named else SAMPLE_ROWS])
        if not 2 <= len(labels) <= len(codes) / 3 or codes.min() < 0:
            continue
        takes_turns = np.mean(np.diff(codes) != 0) > 0.9 and not dates.looks_dated(table, index)
        if takes_turns and not (called_value or index in called_name):
            values = pd.Series(cells.numbers(table, measured[0])[: len(codes)])
            own_steps = values.groupby(codes).diff().abs().mean()
            takes_turns = len(labels) <= 20 and values.diff().abs().mean() > 3 * own_steps
            # A phase or an hour of the day takes turns too, and a forced signal follows it.
            takes_turns &= table.columns[index].dtype.kind in "OU"
        if (both_named or takes_turns) and not _one_label_each(table, labelled, index):
            raise InputError(
                f'{table.path}: the column "{table.headings[measured[0]]}" holds several signals, '
                f'which "{table.headings[index]}" names ({", ".join(map(str, labels[:5])):.100}). '
                "Save a column for each signal, and one row for each time. If they are runs of "
                "one signal, name that column under `trajectory`."
            )


def _one_label_each(table: Table, labelled: list[int], index: int) -> bool:
    order = grouped(table, labelled)
    return not np.nansum(np.abs(order.steps(pd.factorize(table.columns[index])[0])))


def refuse_falling_stamps(table: Table, used: Sequence[int]) -> None:
    """Rows that are newest first would give the model of a plant that runs backwards."""
    named = named_as_time(table)
    for index in sorted(set(range(len(table.columns))) - set(used)):
        if index not in named and not dates.looks_dated(table, index):
            continue
        head = table.between(0, min(SAMPLE_ROWS, int(np.bincount(table.owner).max())))
        steps = np.zeros(0)
        with suppress(InputError):
            steps = grouped(head, []).steps(dates.times(head, index, None, None)[0])
        if (steps < 0).sum() > 2 * (steps > 0).sum() + 2 and np.mean(steps < 0) > 0.5:
            raise table.fault(
                1,
                index,
                "the time falls, so the newest row comes first. Name this column under "
                "`time`, which reads the rows oldest first. If it is no time, rename it.",
            )
