"""`dynsrm init`: a starter config for a file."""

import json
import re
from pathlib import Path
from typing import Any

from dynsrm.data.signals import split_unit
from dynsrm.sources.files import roles
from dynsrm.sources.files.formats import read_table
from dynsrm.sources.files.reading import Reading
from dynsrm.sources.files.table import Table
from dynsrm.sources.files.variables import SeveralArrays

OPTIONS = """\
      # rows: [0, {rows}]  # data rows to use: from 0, the end excluded
      # every: 1  # keep every k-th row, if the signals barely change between rows
    # test_share: 0.3  # set aside to certify the model
    # feedthrough: true  # if an input acts within its own row; never for closed-loop data
    # horizon: 20  # the steps of a free run that matter to you
    # effort: thorough  # or quick
"""


def _yaml(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _name(table: Table, index: int) -> str | int:
    names = [split_unit(heading)[0] for heading in table.headings]
    return names[index] if names.count(names[index]) == 1 else index


def starter_config(path: Path, reading: Reading) -> str:
    try:
        table = read_table(path, reading)
    except SeveralArrays as error:
        return f"# {_yaml(str(error))}\n" + starter_config(
            path, reading.model_copy(update={"variable": error.largest})
        )
    time = table.defaults.get("time", roles.time_column(table))
    trajectory = roles.trajectory_column(table)
    signals = [index for index in roles.signal_columns(table) if index not in (time, trajectory)]
    inputs = table.defaults.get(
        "inputs", [i for i in roles.named_like(table, roles.INPUT) if i in signals]
    )
    others = [*inputs, *roles.named_like(table, roles.SETPOINT)]
    states = table.defaults.get("states") or [index for index in signals if index not in others]
    if not states:
        states, inputs = signals, []

    def line(key: str, value: Any, about: str, example: str) -> str:
        text = f"# {key}: {example}" if value is None or value == [] else f"{key}: {_yaml(value)}"
        return f"      {text}  # {about}"

    def name(index: int | None) -> str | int | None:
        return None if index is None else _name(table, index)

    experiment = re.sub(r"[^A-Za-z0-9_-]+", "_", path.stem).strip("_-")[:100] or "experiment"
    chosen = reading.model_dump(exclude_defaults=True)
    lines = [
        f"# {len(table):,} rows, with the columns {_yaml(list(table.headings[:50]))}.",
        "# The roles are guesses: check `states` and `inputs`, then `dynsrm run` this file.",
        "experiments:",
        f"  {_yaml(experiment)}:",
        "    data:",
        line("file", str(path), "relative to this config", ""),
        *(f"      {key}: {_yaml(value)}" for key, value in chosen.items()),
        line("states", [name(index) for index in states], "the measured signals to predict", "[]"),
        line("inputs", [name(index) for index in inputs], "the signals that drive them", "[]"),
        line("time", name(time), "checked for gaps", "t"),
        line("trajectory", name(trajectory), "the column that names each run", "run"),
    ]
    return "\n".join([*lines, OPTIONS.format(rows=len(table))])
