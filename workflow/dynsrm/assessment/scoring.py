"""A model's errors on the test data."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dynsrm.assessment import baselines
from dynsrm.compute.arrays import Array
from dynsrm.compute.programs import prefer_compiled
from dynsrm.config.study import Study
from dynsrm.data.samples import Samples
from dynsrm.data.segments import evenly
from dynsrm.data.trajectories import Trajectories
from dynsrm.dynamics.predictions import step_errors
from dynsrm.learn.learning import Learned
from dynsrm.losses import Loss
from dynsrm.model.free_runs import FreeRuns, run_freely
from dynsrm.model.model import Model
from dynsrm.settings import Record

MOST_RUNS = 500


class Score(Record):
    """None is a figure that the test data are too short for. Overflow is infinite."""

    test_risk: float | None = None
    test_rollout_rmse: float | None = None
    diverged: bool = False
    # For each state, in its own unit.
    one_step_rmse: list[float] = []
    rollout_rmse: list[float] = []


@dataclass(frozen=True)
class CommonRows:
    """The test data, less the rows of each piece that any of the compared models needs to start."""

    test: Trajectories
    history: int
    warmup: int

    @classmethod
    def of(cls, test: Trajectories, models: Sequence[Model]) -> "CommonRows":
        """A model that outlasts all the test data has no score, and costs the others no rows."""
        oldest = test.age.max(initial=0)
        needs = ([model.history for model in models], [model.warmup for model in models])
        return cls(test, *(max((n for n in need if n <= oldest), default=1) for need in needs))

    def free_runs(self, model: Model, every: int | None = None) -> FreeRuns:
        """Over each whole piece, or else over stretches of `every` steps."""
        steps = every or len(self.test.states)
        past = self.test.age - self.warmup
        firsts = np.flatnonzero((past >= 0) & (past % steps == 0) & (model.warmup <= self.warmup))
        return run_freely(model, self.test, evenly(firsts, MOST_RUNS) if every else firsts, steps)


def score_model(model: Model | None, common: CommonRows, loss: Loss) -> Score:
    """The mean one-step loss, and the error of a free run over each whole piece after warm-up."""
    test = common.test
    samples = Samples(test, model.lags, test.age >= common.history) if model else None
    if model is None or samples is None or not len(samples.rows):
        return Score()
    runs = common.free_runs(model)
    with np.errstate(over="ignore", invalid="ignore"):
        errors, read = step_errors(model.dynamics, samples), ~np.isnan(samples.targets)
        squares = _mean_of_readings(runs.squares, axis=0) if len(runs.errors) else np.empty(0)
        return Score(
            test_risk=np.nan_to_num(samples.weights @ loss(errors), nan=np.inf, posinf=np.inf),
            test_rollout_rmse=np.sqrt(_mean_of_readings(squares, 0)) if squares.size else None,
            diverged=runs.diverged(model.region.sizes),
            one_step_rmse=np.sqrt(samples.weights @ errors**2 / (samples.weights @ read)).tolist(),
            rollout_rmse=np.sqrt(squares).tolist(),
        )


def _mean_of_readings(values: Array, axis: int) -> Array:
    with np.errstate(invalid="ignore"):
        return np.nansum(values, axis=axis) / (~np.isnan(values)).sum(axis=axis)


class Scores(Record):
    """A score for each class, and for each baseline by name.

    `by_step` holds the RMSE at each step of a free run, for the baselines and for `selected`.
    """

    classes: list[Score]
    baselines: dict[str, Score]
    by_step: dict[str, list[float]]


def score_classes(
    learned: Learned, train: Trajectories, test: Trajectories, study: Study
) -> Scores:
    with prefer_compiled(study.loads_numba):
        return _scores(learned, train, test, study)


def _scores(learned: Learned, train: Trajectories, test: Trajectories, study: Study) -> Scores:
    common = CommonRows.of(test, [model for model in learned.models if model])
    classes = [score_model(model, common, study.loss) for model in learned.models]
    if classes[learned.ranking.winner].test_risk is None:
        return Scores(classes=classes, baselines={}, by_step={})
    selected = learned.model
    simple = {
        "linear": baselines.linear(selected, train, study.training),
        "persistence": baselines.persistence(selected, train),
    }
    models = {name: model for name, model in simple.items() if model}
    scores = {name: score_model(model, common, study.loss) for name, model in models.items()}
    # The curve of a linear model is that of the best one.
    errors = [(m, s.test_rollout_rmse) for m, s in zip(learned.models, classes, strict=True)]
    if "linear" in models:
        errors.append((models["linear"], scores["linear"].test_rollout_rmse))
    if not selected.model_class.is_linear and (best := baselines.best_linear(errors)):
        models["linear"] = best[0]
    return Scores(
        classes=classes,
        baselines=scores,
        by_step={
            n: _by_step(m, common, learned.horizon)
            for n, m in {"selected": selected, **models}.items()
        },
    )


def _by_step(model: Model, common: CommonRows, horizon: int) -> list[float]:
    runs = common.free_runs(model, every=horizon)
    with np.errstate(over="ignore"):
        return np.sqrt(runs.by_lead(_mean_of_readings(runs.squares, axis=1))).tolist()
