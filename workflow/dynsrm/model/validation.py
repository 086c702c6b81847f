"""A model's errors on training data that it was not fitted to."""

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.data.samples import Samples
from dynsrm.data.scaling import Scaling
from dynsrm.data.splits import set_aside
from dynsrm.data.trajectories import Trajectories
from dynsrm.dynamics.predictions import step_losses
from dynsrm.errors import FitError
from dynsrm.losses import Loss
from dynsrm.model.free_runs import FreeRuns, run_freely
from dynsrm.model.model import Model
from dynsrm.settings import Record, random_stream

VALIDATION_SHARE = 0.25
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


def validation_rows(train: Trajectories, seed: int) -> Array:
    """Whole trajectories if they are independent, else the last stretch of each."""
    return set_aside(train, VALIDATION_SHARE, random_stream(seed, "validation"))


def validation_runs(
    model: Model, train: Trajectories, held: Array, horizon: int, skipped: int
) -> FreeRuns:
    """Free runs on the `held` rows, without the first `skipped` rows of any piece of the data."""
    firsts = model.lags.with_features(train)
    firsts = firsts[(held & train.passable & (train.age >= skipped))[firsts]]
    if not len(firsts):
        raise FitError(
            f"no validation trajectory is longer than the {skipped} rows that start a free run. "
            "Lower `history` or `warmup`, or give more data."
        )
    # Runs begin where each held stretch does, and at every stride after that.
    opens = np.diff(firsts, prepend=-2) > 1
    offsets = firsts - np.maximum.accumulate(np.where(opens, firsts, 0))
    stride = min(horizon, 1 + len(firsts) * horizon // STEPS_BUDGET)
    return run_freely(model, train, firsts[offsets % stride == 0], horizon)


def validate(
    model: Model, train: Trajectories, held: Array, loss: Loss, horizon: int
) -> Validation:
    """Score `model` on the `held` rows. Rows before them may start a run, but are never scored."""
    samples = Samples(train, model.lags, held)
    runs = validation_runs(model, train, held, horizon, model.warmup)
    diverged = runs.diverged(model.region.sizes) or (
        runs.lead.max() + 1 == horizon > 1 and _diverges(model, train, held)
    )

    losses = step_losses(model.dynamics, samples, loss)
    means = samples.per_trajectory(losses)
    with np.errstate(over="ignore", invalid="ignore"):
        return Validation(
            errors=ranking_errors(runs, Scaling.of(train), loss).tolist(),
            widths=np.sqrt(runs.by_lead(runs.squares)).tolist(),
            diverged=diverged,
            trajectory_cap=2 * np.quantile(means, 0.95, method="higher"),
            step_cap=2 * np.quantile(losses, 0.99, method="higher"),
        )


def _diverges(model: Model, train: Trajectories, held: Array) -> bool:
    """Whether a free run over a whole stretch of the `held` rows leaves the data far behind."""
    firsts = np.flatnonzero(held & (train.age >= model.warmup))
    firsts = firsts[np.diff(firsts, prepend=-2) > 1]
    firsts = firsts[:: 1 + len(firsts) // MOST_STRETCHES]
    return run_freely(model, train, firsts, LONGEST_STRETCH).diverged(model.region.sizes)


@np.errstate(over="ignore", invalid="ignore")
def ranking_errors(runs: FreeRuns, scaling: Scaling, loss: Loss) -> Array:
    """Each state's error counts relative to its spread; a common factor restores the units."""
    n = runs.errors.shape[1]
    losses = loss(runs.errors * (scaling.typical(n) / scaling.spread[:n]))
    return runs.by_lead(np.where(np.isnan(losses), np.inf, losses))
