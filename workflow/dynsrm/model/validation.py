"""A model's errors on training data that it was not fitted to."""

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.data.angles import on_arcs
from dynsrm.data.samples import Samples
from dynsrm.data.scaling import Scaling
from dynsrm.data.segments import evenly
from dynsrm.data.trajectories import Trajectories, stretches
from dynsrm.dynamics.predictions import step_losses
from dynsrm.errors import FitError
from dynsrm.losses import Loss
from dynsrm.model.free_runs import FreeRuns, run_freely
from dynsrm.model.model import Model
from dynsrm.settings import Record

# Free runs start as densely as this many predicted steps allow, and at least once a horizon.
STEPS_BUDGET = 10_000
# Beyond this many steps, only some of the runs are made.
MOST_STEPS = 30_000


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

    def enlarged(self, factor: float) -> "Validation":
        """For errors that many times larger. The caps allow for a loss that squares them."""
        return Validation(
            errors=[factor * error for error in self.errors],
            widths=(factor * np.array(self.widths)).tolist(),
            diverged=self.diverged,
            trajectory_cap=factor**2 * self.trajectory_cap,
            step_cap=factor**2 * self.step_cap,
        )


def validation_runs(
    model: Model, train: Trajectories, held: Array, horizon: int, skipped: int
) -> FreeRuns:
    """Free runs on the `held` rows, without the first `skipped` rows of any piece of the data."""
    rows = model.lags.with_features(train)
    rows = rows[(held & train.passable & (train.age >= skipped))[rows]]
    if not len(rows):
        raise FitError(
            f"no validation trajectory is longer than the {skipped} rows that start a free run. "
            "Lower `history` or `warmup`, or give more data."
        )
    # Runs begin where each held stretch does, and at every stride after that.
    opens = np.flatnonzero(np.diff(rows, prepend=-2) > 1)
    lengths = np.diff(opens, append=len(rows))
    offsets = stretches(0 * lengths, lengths)
    steps = np.minimum(np.repeat(lengths, lengths) - offsets, horizon)
    stride = min(horizon, 1 + int(steps.sum()) // STEPS_BUDGET)
    chosen = np.flatnonzero(offsets % stride == 0)
    chosen = evenly(chosen, len(chosen) * MOST_STEPS // int(steps[chosen].sum()))
    return run_freely(model, train, rows[chosen], steps[chosen])


def validate(
    model: Model, train: Trajectories, held: Array, loss: Loss, horizon: int
) -> Validation:
    """Score `model` on the `held` rows. Rows before them may start a run, but are never scored."""
    samples = Samples(train, model.lags, held)
    runs = validation_runs(model, train, held, horizon, model.warmup)
    losses = step_losses(model.dynamics, samples, loss)
    means = samples.per_trajectory(losses)
    with np.errstate(over="ignore", invalid="ignore"):
        return Validation(
            errors=runs.by_lead(ranking_losses(runs, Scaling.of(on_arcs(train)), loss)).tolist(),
            widths=np.sqrt(runs.by_lead(runs.squares)).tolist(),
            diverged=runs.diverged(model.region.sizes),
            trajectory_cap=2 * np.quantile(means, 0.95, method="higher"),
            step_cap=2 * np.quantile(losses, 0.99, method="higher"),
        )


@np.errstate(over="ignore", invalid="ignore")
def ranking_losses(runs: FreeRuns, scaling: Scaling, loss: Loss) -> Array:
    """Each state's error counts relative to its spread; a common factor restores the units."""
    n = runs.errors.shape[1]
    losses = loss(runs.errors * (scaling.typical(n) / scaling.spread[:n]))
    return np.where(np.isnan(losses), np.inf, losses)
