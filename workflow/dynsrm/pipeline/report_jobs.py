"""The settings of the jobs that write for people."""

from typing import Any

from dynsrm.config.study import Study
from dynsrm.settings import Record

# What the console prints. A name that begins with a dot is not published.
PRINTED = ".printed.txt"


class PageJob(Record):
    name: str
    study: Study
    sources: dict[str, Any]


class SweepJob(Record):
    """Each repeat's value of the swept `key`, and its seed."""

    key: str
    sizes: list[float]
    seeds: list[int]
