"""Guessing what a table's columns are, from their names and their values."""

import re
from contextlib import suppress

import numpy as np

from dynsrm.errors import InputError
from dynsrm.readers import cells
from dynsrm.readers.table import Table, split_unit

TIME = r"(t|time|tempo|zeit|temps|date|datetime|timestamp|seconds|year)([ _.-].*)?"
TRAJECTORY = r"(run|trial|traj|trajectory|episode|experiment|batch|id)([ _-]?(id|no|number))?"
INPUT = r"(?-i:u\d*|u[A-Z_\[].*|U\d*)|.*(input|command|cmd|control|pump|throttle).*"
COUNTER = r"index|sample|step|row"


def named_like(table: Table, pattern: str) -> list[int]:
    names = (split_unit(heading)[0] for heading in table.headings)
    return [index for index, name in enumerate(names) if re.fullmatch(pattern, name, re.IGNORECASE)]


def time_column(table: Table) -> int | None:
    """The first column with a time's name that mostly rises. `T` may be a temperature."""
    for index in named_like(table, TIME):
        try:
            steps = np.diff(cells.times(table, index, None, None)[0])
        except InputError:
            return index
        if np.mean(steps >= 0) > 0.7 and steps.any():
            return index
    return None


def signal_columns(table: Table) -> list[int]:
    """The columns of numbers that vary, and are not a mere count of the rows."""
    found = []
    for index in range(len(table.columns)):
        with suppress(InputError):
            values = cells.numbers(table, index)
            values = values[np.isfinite(values)]
            if len(values) > len(table) / 2 and np.ptp(values) and (np.diff(values) != 1).any():
                found.append(index)
    return [index for index in found if index not in named_like(table, COUNTER)]
