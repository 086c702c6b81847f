"""The settings of the jobs that write for people."""

from typing import Any

from dynsrm.settings import Record
from dynsrm.study import Study


class PageJob(Record):
    name: str
    study: Study
    sources: dict[str, Any]


class SweepJob(Record):
    """Each repeat's value of the swept `key`, and its seed."""

    key: str
    sizes: list[float]
    seeds: list[int]
