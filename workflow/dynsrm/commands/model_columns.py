"""Reading a file as a saved model's training file was read."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from dynsrm.data.trajectories import Trajectories
from dynsrm.errors import InputError
from dynsrm.model.model import Model
from dynsrm.sources.files import roles
from dynsrm.sources.files.reading import Reading
from dynsrm.sources.files.table import Table


def role_columns(table: Table, model: Model, reading: Reading) -> dict[str, int]:
    """The group, trajectory and time columns: as given, as in training, or else guessed."""
    try:
        used = [table.find(column, "states") for column in reading.states or ()]
    except InputError as error:
        raise InputError(f"{error} A run starts from measured states in its first rows.") from None
    used += [table.find(column, "inputs") for column in reading.inputs or ()]
    found: dict[str, int] = {}
    for key in ("time", "trajectory", "group"):
        column = None
        with suppress(InputError, KeyError):
            column = table.find(model.signals.columns[key], key)
        if getattr(reading, key) is not None:
            column = table.find(getattr(reading, key), key)
        if column is None and key == "time":
            clocks = [index for index in roles.clocks(table, counters=False) if index not in used]
            column = roles.time_column(table, clocks)
        if column is None and key == "trajectory":
            column = roles.trajectory_column(table, found.get("time"), used)
        if column is not None and column not in (*used, *found.values()):
            found[key] = column
    return dict(reversed(found.items()))


def require_known_thinning(
    model: Model, data: Trajectories, path: Path, options: dict[str, Any]
) -> None:
    signals = model.signals
    if (
        signals.every > 1
        and "every" not in options
        and not (signals.period and data.signals.period)
    ):
        raise InputError(
            f"The model was trained with `every: {signals.every}`, and the period of {path} cannot "
            f"be checked. Pass --every {signals.every}, or --every 1 if it is already thinned."
        )
