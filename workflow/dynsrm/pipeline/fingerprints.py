"""Hashes of settings, of users' files and of the code that a job runs.

Snakemake's own rerun triggers miss imported modules and vanish with `.snakemake/`. So each stored
file is named by a hash of all that decides it, and is reused exactly when that name recurs.
"""

import hashlib
import inspect
from functools import cache
from pathlib import Path

from pydantic import BaseModel

from dynsrm.storage.imports import import_closure

PACKAGE = Path(__file__).resolve().parents[1]


def fingerprint(*parts: BaseModel | str | int | None) -> str:
    texts = [part.model_dump_json() if isinstance(part, BaseModel) else part for part in parts]
    return hashlib.sha256(repr(texts).encode()).hexdigest()[:16]


@cache
def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def contents(*paths: Path) -> str:
    return fingerprint(*map(_digest, paths))


@cache
def _ours(path: Path) -> bool:
    """Installed, the package stands among all other libraries. Its own file loads no module."""
    return path.is_relative_to(PACKAGE) and path != PACKAGE / "__init__.py"


@cache
def code(script: Path, member: type | None = None) -> str:
    """The script and all that it imports from dynsrm, with the templates beside them.

    A job for one `member` of a registry, a family or a source, does not depend on the other
    members. Nor does it depend on `bounds`, which no fit uses.
    """
    if member is None:
        sources = import_closure([script], PACKAGE.parent, _ours)
        templates = (path.with_suffix(".html") for path in sources)
        return contents(*sources, *filter(Path.exists, templates))

    def follow(path: Path) -> bool:
        registry = path.name in ("__init__.py", "registry.py")
        return _ours(path) and not registry and path.parent.name != "bounds"

    roots = [script, Path(inspect.getfile(member)).resolve()]
    return contents(*import_closure(roots, PACKAGE.parent, follow))
