"""`dynsrm simulate`: a saved model's free runs on the inputs of a file."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dynsrm.claims.kinds import TubeClaim
from dynsrm.commands.model_columns import require_known_thinning, role_columns
from dynsrm.compute.arrays import Array
from dynsrm.data.timing import bridged_if_needed
from dynsrm.data.trajectories import Trajectories, stretches
from dynsrm.dynamics.predictions import free_run
from dynsrm.errors import InputError
from dynsrm.model.model import Model
from dynsrm.settings import parse
from dynsrm.sources.files.formats import read_table
from dynsrm.sources.files.notes import sentences
from dynsrm.sources.files.reading import Reading
from dynsrm.sources.files.recording import recording, rows_with_gaps
from dynsrm.sources.files.table import Table
from dynsrm.sources.files.thinning import thinned
from dynsrm.storage.cell_text import as_cell


def simulate_file(
    model: Model, path: Path, options: dict[str, Any]
) -> tuple[pd.DataFrame, list[UserWarning]]:
    """A row for each simulated step, and what the user should know of them.

    Each trajectory, and each stretch after a gap, starts from its first measured rows.
    """
    signals = model.signals
    reading = parse(Reading, {"states": signals.states, "inputs": signals.inputs} | options)
    table = read_table(path, reading)
    roles_found = role_columns(table, model, reading)
    read = recording(table, reading.model_copy(update=roles_found))
    # A run goes on where states are not measured, as long as there are inputs.
    filled = np.where(read.rows[:, None] < 0, np.nan, 0.0)
    data, kept = thinned(read.data, reading.every, replace(read.data, states=filled).age)
    require_known_thinning(model, data, path, options)
    data, rows = _on_the_models_clock(model, data, read.rows[kept], str(path))
    firsts, lengths = replace(data, states=np.where(rows[:, None] < 0, np.nan, 0.0)).pieces
    runs, rows = data.windows(firsts, lengths), rows[stretches(firsts, lengths)]
    predicted, lead = _free_runs(model, runs, table, rows)

    cautions = model.cautions(predicted, runs)
    cautions += map(UserWarning, sentences(read.notes))
    columns = [
        (table.headings[index], table.columns[index][rows]) for index in roles_found.values()
    ]
    columns += list(
        zip(signals.states, np.where(np.isinf(predicted), np.nan, predicted).T, strict=True)
    )
    if model.half_widths is not None and runs.signals.uneven and not signals.uneven:
        cautions.append(UserWarning("The tube is for steps of one period, so these runs get none."))
    elif model.half_widths is not None:
        # The tube describes only runs that had the whole warm-up.
        warmed = runs.time - lead == model.warmup
        inside = warmed & (lead >= 0) & (lead < len(model.half_widths))
        if not warmed[lead >= 0].all():
            text = f"Runs that start from fewer than {model.warmup} measured rows get no tube."
            cautions.append(UserWarning(text))
        widths = np.where(inside[:, None], model.half_widths[np.where(inside, lead, 0)], np.nan)
        columns += [
            (f"{name}_half_width", w) for name, w in zip(signals.states, widths.T, strict=True)
        ]
        cautions += [
            UserWarning(f"The half-widths are those of {claim.line}.")
            for claim in model.claims
            if isinstance(claim, TubeClaim) and claim.is_restricted
        ]
    columns.append(("predicted", lead >= 0))
    frame = pd.concat([pd.Series(values, name=as_cell(name)) for name, values in columns], axis=1)
    for index in range(len(roles_found)):
        if frame.dtypes.iloc[index].kind == "O":
            frame.isetitem(index, frame.iloc[:, index].map(as_cell).to_numpy())
    return frame, cautions


def _on_the_models_clock(
    model: Model, data: Trajectories, rows: Array, name: str
) -> tuple[Trajectories, Array]:
    """With its times as the model takes them, and each row's place in the table."""
    timed = model.accepted(bridged_if_needed(data) if model.signals.bridged else data, name)
    return timed, rows if len(timed.states) == len(rows) else rows_with_gaps(timed, rows)


def _free_runs(model: Model, runs: Trajectories, table: Table, rows: Array) -> tuple[Array, Array]:
    """The states, and each row's count of predicted steps before it, negative in the warm-up."""
    if not len(runs):
        raise InputError(f"{table.path} has no two consecutive rows with inputs. Give more rows.")
    unmeasured = np.where(runs.measured, model.warmup, np.minimum(runs.time, model.warmup))
    known = np.minimum(np.minimum.reduceat(unmeasured, runs.starts), runs.lengths)
    if model.signals.bridged:
        read = np.maximum.reduceat(np.where(runs.scored, runs.time + 1, 0), runs.starts)
        known = np.minimum(read, model.warmup)
    fewest = model.map_lags.history
    short = (known < fewest) & (known < runs.lengths)
    if short.any():
        raise InputError(
            f"{table.path}, {table.row(rows[runs.starts[short.argmax()]])}: a run starts here, and "
            f"needs {fewest} rows with all of {', '.join(model.signals.states)} measured. "
            "A run also starts afresh after a gap in time or an empty input."
        )
    if (known == runs.lengths).all():
        raise InputError(
            f"{table.path}: the first {model.warmup} measured rows start a run, which leaves "
            "nothing to predict. Add rows with inputs, and leave their states empty."
        )
    predicted = runs.states.copy()
    for count in np.unique(known):
        chosen = known[runs.owner] == count
        predicted[chosen] = free_run(model.dynamics, runs.keep(chosen), int(count))
    return predicted, runs.time - known[runs.owner]
