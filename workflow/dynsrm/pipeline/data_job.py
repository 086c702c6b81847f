"""The settings of a job that prepares data."""

from dynsrm.data.source import Origin, Preparation
from dynsrm.settings import Record
from dynsrm.sources import AnySource


class DataJob(Record):
    source: AnySource
    preparation: Preparation

    @property
    def origin(self) -> Origin:
        return self.source.origin(self.preparation.seed)
