"""Copying one config's results from the store to the names that users know."""

import shutil
import time
from pathlib import Path

from dynsrm.atomic import atomic, write_text


def renewal(key: str, folder: Path) -> list[str]:
    """A file newer than the published results, if they are not those of the config with `key`.

    Snakemake rebuilds nothing while its targets exist and no input is newer.
    """
    mark = _mark(folder)
    if not folder.exists() or (mark.exists() and mark.read_text() == key):
        return []
    request = mark.with_name("requested")
    request.parent.mkdir(exist_ok=True)
    # New contents too: Snakemake forgives a newer file whose checksum it knows.
    write_text(request, f"{key} {time.time()}")
    return [str(request)]


def _mark(folder: Path) -> Path:
    return folder / "store" / "published"


def publish(key: str, folder: Path, train: Path, test: Path, figures: Path, *files: Path) -> None:
    """Copies, not links: an edit to a published file must not reach the store."""
    _mark(folder).unlink(missing_ok=True)
    copies = {folder / "data" / "train.nc": train, folder / "data" / "test.nc": test}
    copies |= {folder / path.name: path for path in files}
    copies |= {folder / "figures" / path.name: path for path in figures.glob("[!.]*")}
    # Figures that only an earlier config had are stale. Files of the user's own are left alone.
    earlier = {path.name for path in figures.parent.parent.glob("*/figures/[!.]*")}
    for stale in {folder / "figures" / name for name in earlier} - set(copies):
        stale.unlink(missing_ok=True)
    for target, source in copies.items():
        with atomic(target) as temporary:
            shutil.copyfile(source, temporary)
    write_text(_mark(folder), key)
