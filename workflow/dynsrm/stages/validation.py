"""A model's errors on training data that it was not fitted to."""

from dataclasses import replace

import numpy as np

from dynsrm.arrays import Array
from dynsrm.data.samples import Samples
from dynsrm.data.scaling import Scaling
from dynsrm.data.splits import set_aside
from dynsrm.data.trajectories import Trajectories
from dynsrm.errors import FitError
from dynsrm.free_runs import FreeRuns, run_freely
from dynsrm.losses import Loss
from dynsrm.model import Model
from dynsrm.settings import Record, random_stream
from dynsrm.training import Training

VALIDATION_SHARE = 0.25
MOST_PARTS, SHORTEST_STRETCH = 4, 750
# Beyond this one stretch is long enough, and it spares a copy of the data.
MOST_PARTED_ROWS = 50_000
# Free runs start as densely as this many predicted steps allow, and at least once a horizon.
STEPS_BUDGET = 50_000
MOST_STRETCHES, LONGEST_STRETCH = 500, 30_000


class Validation(Record):
    """What ranks a class, and what shapes the claims about it before any test data are seen.

    `errors` has a mean loss, and `widths` a root-mean-square error of each state, for each step
    of a free run. The caps bound a trajectory's mean loss and a single step's loss.
    """

    errors: list[float]
    widths: list[list[float]]
    diverged: bool
    trajectory_cap: float
    step_cap: float

    @property
    def error(self) -> float:
        return np.inf if self.diverged else float(np.mean(self.errors))


def validation_rows(train: Trajectories, training: Training) -> Array:
    """Whole trajectories if they are independent, else the last stretch of each.

    Inputs move a system from regime to regime, and one stretch sees few of them. So a long driven
    recording is cut into parts, and gives the last stretch of each part.
    """
    parts = train
    if train.signals.inputs and not train.independent and len(train.states) <= MOST_PARTED_ROWS:
        shortest = max(SHORTEST_STRETCH, training.horizon or 0) / VALIDATION_SHARE
        counts = np.clip(train.lengths // shortest, 1, MOST_PARTS).astype(int)
        part = train.time * counts[train.owner] // train.lengths[train.owner]
        parts = replace(
            train, lengths=np.bincount((np.cumsum(counts) - counts)[train.owner] + part)
        )
    return set_aside(parts, VALIDATION_SHARE, random_stream(training.seed, "validation"))


def validate(
    model: Model, train: Trajectories, held: Array, loss: Loss, horizon: int
) -> Validation:
    """Score `model` on the `held` rows. Rows before them may start a run, but are never scored."""
    dynamics, known = model.dynamics, model.warmup
    samples = Samples(train, dynamics.lags, held)
    firsts = samples.rows[train.age[samples.rows] >= known]
    if not len(firsts):
        raise FitError(
            f"no validation trajectory is longer than the {known} rows that start a free run. "
            "Lower `history` or `warmup`, or give more data."
        )
    # Runs begin where each held stretch does, and at every stride after that.
    opens = np.diff(firsts, prepend=-2) > 1
    offsets = firsts - np.maximum.accumulate(np.where(opens, firsts, 0))
    steps = min(horizon, offsets.max() + 1)
    chosen = offsets % min(steps, 1 + len(firsts) * steps // STEPS_BUDGET) == 0
    # No run goes on into rows that the model was fitted to.
    left = np.bincount(np.cumsum(opens))[np.cumsum(opens)] - offsets
    runs = run_freely(dynamics, train, firsts[chosen], known, np.minimum(left[chosen], horizon))
    # A run can go on past the horizon, or past its stretch, and may diverge only there.
    goes_on = offsets.max() >= horizon or np.append(train.age, 0)[firsts + left].any()
    diverged = runs.diverged(model.region.sizes) or (
        horizon > 1 and bool(goes_on) and _diverges(model, train, held)
    )

    losses = dynamics.losses(samples, loss)
    means = samples.per_trajectory(losses)
    with np.errstate(over="ignore", invalid="ignore"):
        return Validation(
            errors=_ranking_errors(runs, Scaling.of(train), loss).tolist(),
            widths=np.sqrt(runs.by_lead(runs.errors**2)).tolist(),
            diverged=diverged,
            trajectory_cap=2 * np.quantile(means, 0.95, method="higher"),
            step_cap=2 * np.quantile(losses, 0.99, method="higher"),
        )


def _diverges(model: Model, train: Trajectories, held: Array) -> bool:
    """Whether a free run from the start of a stretch of `held` rows leaves the data far behind."""
    firsts = np.flatnonzero(held & (train.age >= model.warmup))
    firsts = firsts[np.diff(firsts, prepend=-2) > 1]
    firsts = firsts[:: 1 + len(firsts) // MOST_STRETCHES]
    return run_freely(model.dynamics, train, firsts, model.warmup, LONGEST_STRETCH).diverged(
        model.region.sizes
    )


def _ranking_errors(runs: FreeRuns, scaling: Scaling, loss: Loss) -> Array:
    """Each state's error counts relative to its spread; a common factor restores the units."""
    n = runs.errors.shape[1]
    losses = loss(runs.errors * (scaling.typical(n) / scaling.spread[:n]))
    return runs.by_lead(np.where(np.isnan(losses), np.inf, losses))
