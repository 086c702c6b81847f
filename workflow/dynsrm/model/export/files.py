"""Writing a model in the form that a file's ending names."""

from collections.abc import Callable
from pathlib import Path

from dynsrm.errors import InputError
from dynsrm.model.export.names import identifier
from dynsrm.model.export.to_c import MARK, c_files
from dynsrm.model.export.to_fmu import fmu_bytes
from dynsrm.model.model_file import Contents
from dynsrm.storage.atomic import atomic

ENDINGS = (".c", ".fmu", ".tex")


def export(model: Contents, path: Path, latex: Callable[[], str]) -> list[Path]:
    """The files written. `latex` gives the model's equations."""
    ending, prefix = path.suffix.lower(), identifier(path.stem)
    if ending not in ENDINGS:
        raise InputError(f"{path} must end in .c, .fmu or .tex, which says what to write.")
    paths = [path, path.with_suffix(".h")] if ending == ".c" else [path]
    for each in paths:
        _require_replaceable(each)
    if ending == ".c":
        contents = [text.encode() for text in c_files(model, prefix)]
    elif ending == ".fmu":
        contents = [fmu_bytes(model, prefix)]
    elif equations := latex():
        contents = [
            f"% {MARK}. The next export replaces this file.\n\\[\n{equations}\n\\]\n".encode()
        ]
    else:
        raise InputError(
            f"A {model.model_class.family} model has no equations for {path}. Export "
            "readable.nc, the best model that has some, or write .c or .fmu."
        )
    for each, content in zip(paths, contents, strict=True):
        with atomic(each.resolve()) as temporary:
            temporary.write_bytes(content)
    return paths


def _require_replaceable(path: Path) -> None:
    """An earlier export has the mark at its start, or at its end if it is an archive."""
    if not path.exists():
        return
    if path.is_file():
        content, mark = path.read_bytes(), MARK.encode()
        if not content or content.lstrip(b"/*% ").startswith(mark) or content.endswith(mark):
            return
    raise InputError(f"{path} exists, and is no export of dynsrm. Move it, or choose another name.")
