"""Copying one config's results from the store to the names that users know."""

import shutil
import time
from pathlib import Path

from dynsrm.storage.atomic import atomic, write_text


def renewal(key: str, folder: Path) -> list[str]:
    """A file newer than the published results, if they are not those of the config with `key`.

    Snakemake rebuilds nothing while its targets exist and no input is newer.
    """
    mark = _mark(folder)
    if not folder.exists() or (mark.exists() and mark.read_text().startswith(key)):
        return []
    request = mark.with_name("requested")
    # New contents too: Snakemake forgives a newer file whose checksum it knows.
    write_text(request, f"{key} {time.time()}")
    return [str(request)]


def _mark(folder: Path) -> Path:
    return folder / "store" / "published"


def publish(key: str, folder: Path, train: Path, test: Path, model: Path, *reports: Path) -> None:
    """Copies, not links: an edit to a published file must not reach the store."""
    copies = {"data/train.nc": train, "data/test.nc": test, "model.nc": model}
    for report in reports:
        files = filter(Path.is_file, report.rglob("[!.]*"))
        copies |= {path.relative_to(report).as_posix(): path for path in files}
    # The mark lists what was published, so that stale files go and the user's own stay.
    mark = _mark(folder)
    earlier = set(mark.read_text().splitlines()[1:]) if mark.exists() else set()
    write_text(mark, "\n".join(["unfinished", *earlier | set(copies)]))
    for name in earlier - set(copies):
        (folder / name).unlink(missing_ok=True)
    for name, source in copies.items():
        with atomic(folder / name) as temporary:
            shutil.copyfile(source, temporary)
    write_text(mark, "\n".join([key, *copies]))
