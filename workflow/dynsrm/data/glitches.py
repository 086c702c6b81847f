"""Taking glitches out of the training data, and naming those of the test data."""

from dataclasses import replace

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.data.angles import without_wraps
from dynsrm.data.forecaster import MOST_ROWS
from dynsrm.data.glitch_search import find_glitches
from dynsrm.data.trajectories import Trajectories

# A gap invents nothing, but many gaps leave pieces too short to show slow dynamics.
ROWS_PER_GAP = 500
MOST_NAMED = 20


def without_glitches(train: Trajectories) -> Trajectories:
    """With each glitch missing or, where there are many, replaced by its forecast."""
    if not _searchable(train):
        return train
    smooth = without_wraps(train)
    found = find_glitches(smooth.in_pieces)
    rows = np.unique(found.rows)
    if not len(rows):
        return train
    many = len(rows) > max(train.transitions / ROWS_PER_GAP, 1)
    values = np.hstack([train.states, train.inputs])
    cells = found.rows, found.signals
    turns = np.hstack([smooth.states, smooth.inputs])[cells] - values[cells]
    values[cells] = found.estimates - turns if many else np.nan
    treatment = "Such readings are treated as missing"
    if many and not np.isnan(found.estimates).all():
        treatment = "Such readings are replaced by their forecasts, or else treated as missing"
    remark = (
        f"The training data have {_named(train, rows)}. {treatment}. If they are real, set "
        "`glitches: keep`."
    )
    states, inputs = map(np.ascontiguousarray, np.hsplit(values, [train.states.shape[1]]))
    return replace(
        train, states=states, inputs=inputs, glitches=len(rows), remarks=(*train.remarks, remark)
    ).trimmed()


def with_glitches_named(test: Trajectories, train: Trajectories) -> Trajectories:
    """The same rows, with a remark. The training data show what is usual."""
    if not len(test) or not _searchable(train):
        return test
    usual = train.keep(np.arange(len(train.states)) < MOST_ROWS)
    both = without_wraps(usual.followed_by(test))
    rows = np.unique(find_glitches(both.in_pieces).rows) - len(usual.states)
    if not len(rows := rows[rows >= 0]):
        return test
    remark = (
        f"The test data seem to have {_named(test, rows)}. Test data are never cleaned, so the "
        "errors and the bounds include such readings."
    )
    return replace(test, remarks=(*test.remarks, remark))


def _searchable(train: Trajectories) -> bool:
    """A forecast needs whole rows one period apart: a long step would pass for a glitch."""
    return not train.signals.uneven and bool(train.in_pieces.transitions)


def _named(data: Trajectories, rows: Array) -> str:
    places = "; ".join(map(data.place, rows[:MOST_NAMED]))
    more = f"; and {len(rows) - MOST_NAMED:,} more" if len(rows) > MOST_NAMED else ""
    count = "a glitch" if len(rows) == 1 else f"glitches in {len(rows):,} rows"
    return f"{count} ({places}{more})"
