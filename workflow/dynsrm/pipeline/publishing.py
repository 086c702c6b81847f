"""Copying one config's results from the store to the names that users know."""

import shutil
import time
from pathlib import Path

from pydantic import ValidationError

from dynsrm.data.trajectory_file import read_trajectories, write_trajectories
from dynsrm.settings import Record
from dynsrm.storage.atomic import atomic, write_text
from dynsrm.storage.checksums import is_intact, visible_files


class _Mark(Record):
    """The files that were published, so that stale ones go and the user's own stay."""

    # Of the config, once all its files are in place.
    key: str | None = None
    names: list[str] = []

    @classmethod
    def read(cls, folder: Path) -> "_Mark":
        try:
            return cls.model_validate_json((folder / "store" / "published").read_bytes())
        except (FileNotFoundError, ValidationError):
            return cls()

    def write(self, folder: Path) -> None:
        write_text(folder / "store" / "published", self.model_dump_json())


def renewal(key: str, folder: Path) -> list[str]:
    """A file newer than the published results, if they are not those of the config with `key`.

    Snakemake rebuilds nothing while its targets exist and no input is newer.
    """
    mark = _Mark.read(folder)
    if not folder.exists() or (mark.key == key and all(_whole(folder / n) for n in mark.names)):
        return []
    request = folder / "store" / "requested"
    # New contents too: Snakemake forgives a newer file whose checksum it knows.
    write_text(request, f"{key} {time.time()}")
    return [str(request)]


def _whole(path: Path) -> bool:
    """Users may edit the tables and the page. Only the netCDF files have a checksum."""
    return path.is_file() and (path.suffix != ".nc" or bool(is_intact(path)))


def publish(key: str, folder: Path, train: Path, test: Path, model: Path, *reports: Path) -> None:
    """Copies, not links: an edit to a published file must not reach the store."""
    data, copies = {"data/train.nc": train, "data/test.nc": test}, {"model.nc": model}
    for report in reports:
        copies |= visible_files(report)
    names, earlier = {*data, *copies}, set(_Mark.read(folder).names)
    _Mark(names=sorted(earlier | names)).write(folder)
    for name in earlier - names:
        (folder / name).unlink(missing_ok=True)
    for name, source in data.items():
        write_trajectories(read_trajectories(source), folder / name)
    for name, source in copies.items():
        with atomic(folder / name) as temporary:
            shutil.copyfile(source, temporary)
    _Mark(key=key, names=sorted(names)).write(folder)
