"""The settings of a job that prepares data."""

from dynsrm.errors import InputError
from dynsrm.pipeline.fingerprints import contents
from dynsrm.sources.loading import Loading


class DataJob(Loading):
    """`digest` is the hash that the source's files had when the job got its name."""

    digest: str

    def require_unchanged(self) -> None:
        """Call this after reading, so that no edit is stored under the old name."""
        if contents(*self.source.files()) != self.digest:
            raise InputError("The data changed during the run. Run the same command again.")
