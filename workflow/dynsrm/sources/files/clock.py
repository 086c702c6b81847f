"""A time column's name and unit, and the check that it rises."""

import re

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.data.signals import seconds_in, split_unit
from dynsrm.sources.files import cells
from dynsrm.sources.files.table import Table

TIME = (
    r"((?-i:t)|[a-z]*time|tempo|zeit|temps|date|datum|timestamp|elapsed|seconds|millis|micros"
    r"|tout|x_value|year)([ _./-].*)?"
)
COUNTDOWN = r".*(remain|left|countdown|to[ _]go).*"


def time_unit_of(table: Table, index: int) -> str:
    """From `t [s]`, `t_ms`, `Time/s` or `millis`, or from the cells."""
    last_word = re.split(r"[ _/]", table.headings[index])[-1]
    alone = last_word == table.headings[index]
    named = seconds_in(last_word) and not (alone and len(last_word) < 2)
    return cells.unit(table, index) or (last_word if named else "")


def named_as_time(table: Table) -> list[int]:
    """`T` alone may be a temperature, and `t [°C]` is one. A countdown is no time."""
    named = sorted(set(table.named_like(TIME)) - set(table.named_like(COUNTDOWN)))
    units = {index: split_unit(table.headings[index])[1] for index in named}
    return [i for i in named if not re.fullmatch(r"[°º].*|K|deg ?[CF]|[CF]", units[i])]


def require_rising(table: Table, column: int, times: Array, rows: Array, owner: Array) -> None:
    """`times` and `owner` are grouped by trajectory, and `rows` holds their rows in the table."""
    wrong = np.flatnonzero((np.diff(owner) == 0) & (np.diff(times) <= 0))
    if len(wrong):
        at = wrong[0]
        what = "repeats that of" if times[at + 1] == times[at] else "runs backwards from"
        cure = (
            "If another run starts here, name the column of runs under `trajectory`, or choose one "
            "run with `rows`. If a stamp is wrong, correct it. If the stamps are too coarse, give "
            "`dt` in place of `time`."
        )
        raise table.fault(rows[at + 1], column, f"time {what} {table.row(rows[at])}. {cure}")
