"""Guessing what a table's columns are, from their names and their values."""

import re

import numpy as np
import pandas as pd

from dynsrm.data.signals import split_unit
from dynsrm.errors import InputError
from dynsrm.sources.files import cells, dates
from dynsrm.sources.files.table import Table

TIME = r"(t|time|tempo|zeit|temps|date|datetime|timestamp|seconds|year)([ _.-].*)?"
TRAJECTORY = r"(run|trial|traj|trajectory|episode|experiment|batch|id)([ _-]?(id|no|number))?"
INPUT = r"(?-i:u\d*|u[A-Z_\[].*|U\d*)|.*(input|command|cmd|control|pump|throttle).*"
SETPOINT = r"ref|referen\w*|.*set[ _-]?point.*|sp|target"
COUNTER = r"index|sample|step|row"


def named_like(table: Table, pattern: str) -> list[int]:
    names = (split_unit(heading)[0] for heading in table.headings)
    return [index for index, name in enumerate(names) if re.fullmatch(pattern, name, re.IGNORECASE)]


def time_column(table: Table) -> int | None:
    """Of the columns with a time's name, the evenest. `T` may be a temperature."""
    evenness = {}
    for index in named_like(table, TIME):
        try:
            steps = np.diff(dates.times(table, index, None, None)[0])
        except InputError:
            evenness[index] = 0.5
            continue
        if len(steps) and np.mean(steps >= 0) > 0.7 and (steps > 0).any():
            evenness[index] = float(np.isclose(steps, np.median(steps[steps > 0]), 0.05, 0).mean())
    return max(evenness, key=lambda index: evenness[index], default=None)


def trajectory_column(table: Table) -> int | None:
    """A column with a run's name, whose labels repeat."""
    repeating = (
        i
        for i in named_like(table, TRAJECTORY)
        if 2 * len(pd.unique(table.columns[i])) <= len(table)
    )
    return next(repeating, None)


def signal_columns(table: Table) -> list[int]:
    """The columns of numbers that vary, and are not a mere count of the rows."""
    found = []
    for index in range(len(table.columns)):
        try:
            values = cells.numbers(table, index)
        except InputError:
            # A stray word does not hide a signal. Reading the file will name it.
            values = pd.to_numeric(
                pd.Series(table.columns[index]).astype(str), errors="coerce"
            ).to_numpy()
        values = values[np.isfinite(values)]
        if len(values) > len(table) / 2 and np.ptp(values) and (np.diff(values) != 1).any():
            found.append(index)
    return [index for index in found if index not in named_like(table, COUNTER)]
