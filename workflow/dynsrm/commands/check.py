"""`dynsrm check`: new files, as the data of a saved model."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dynsrm.commands.model_columns import require_known_thinning, role_columns
from dynsrm.data.trajectories import Trajectories
from dynsrm.model.model import Model
from dynsrm.settings import parse
from dynsrm.sources.files.file_source import FileSource
from dynsrm.sources.files.formats import read_table


def read_new_data(model: Model, files: Sequence[str], options: dict[str, Any]) -> Trajectories:
    """Glitches stay: they are errors like any other."""
    names = {"states": model.signals.states, "inputs": model.signals.inputs}
    source = parse(FileSource, {"file": files} | names | options).located(Path())
    first = source.files()[0]
    table = read_table(first, source)
    # By name where that is clear, since the next file may order its columns otherwise.
    columns = {
        key: table.headings[at] if table.headings.count(table.headings[at]) == 1 else at
        for key, at in role_columns(table, model, source).items()
    }
    data = source.model_copy(update=columns).load(0, "")
    require_known_thinning(model, data, first, options)
    return model.accepted(data, str(first))
