"""Checking the results folder before a run. Each job has a folder in `store/`, which it seals."""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path

from dynsrm.compute.locks import try_lock
from dynsrm.errors import ERROR_MARK, InputError
from dynsrm.pipeline.plan import RESULTS, Plan
from dynsrm.storage.checksums import is_sealed

LOCK = RESULTS / ".lock"
# Under these, a key has one folder for each of several jobs.
SHARED_STAGES = ("classes", "refits", "reports")

_held = ExitStack()


def lock_results() -> None:
    """Refuse a second run in this folder. Unlike Snakemake's lock, this dies with the run."""
    RESULTS.mkdir(exist_ok=True)
    if not _held.enter_context(try_lock(LOCK)):
        sys.exit(f"{ERROR_MARK}another run is writing to {RESULTS.absolute()}. Wait for it.")


def prepare_results(plans: Iterable[Plan]) -> None:
    """Delete what is damaged or incomplete, so that Snakemake builds it again."""
    _require_writable(Path.cwd(), Path(".snakemake"), RESULTS)
    for plan in plans:
        if (RESULTS / plan.name).is_dir():
            _require_writable(*(Path(folder) for folder, _, _ in os.walk(RESULTS / plan.name)))
            # The folders of a run in progress are incomplete too.
            with try_lock(LOCK, quiet=True) as free:
                for folder in _job_folders(plan) if free else ():
                    if not is_sealed(folder):
                        shutil.rmtree(folder, ignore_errors=True)


def _require_writable(*folders: Path) -> None:
    """Refuse the first of the folders that exists and is read-only."""
    for folder in folders:
        if folder.exists() and not os.access(folder, os.W_OK | os.X_OK):
            raise InputError(
                f"{folder.absolute()} is read-only, and a run writes there. Run from a folder "
                "that you can write to, or change this one's permissions."
            )


def _job_folders(plan: Plan) -> Iterator[Path]:
    keys = {key for run in (plan, *plan.repeats) for key in run.keys}
    for folder in Path(plan.path()).glob("*/*"):
        if folder.name in keys:
            yield from folder.glob("[!.]*") if folder.parent.name in SHARED_STAGES else [folder]
