"""`dynsrm export`: a saved model as C, an FMU or LaTeX."""

import sys
import warnings
from pathlib import Path

from dynsrm.errors import InputError
from dynsrm.model.model import load


def export_file(source: Path, target: Path) -> None:
    model = load(source)
    if target.exists() and target.samefile(source):
        raise InputError(f"{target} is the model itself. Give another name to -o.")
    with warnings.catch_warnings(record=True) as cautions:
        written = model.export(target)
    for caution in cautions:
        print(f"dynsrm: {caution.message}", file=sys.stderr)
    print(*written, sep="\n")
