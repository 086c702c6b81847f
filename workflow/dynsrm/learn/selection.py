"""Ranking the fitted classes, and picking one. Nothing here ever receives test data."""

import math
from collections.abc import Sequence

import numpy as np

from dynsrm.config.study import Study
from dynsrm.data.scaling import Scaling
from dynsrm.data.trajectories import Trajectories
from dynsrm.errors import InputError
from dynsrm.learn.penalties import Complexity
from dynsrm.learn.training import Candidate, Outcome
from dynsrm.model.model import Model
from dynsrm.model.validation import ranking_errors, validation_rows, validation_runs
from dynsrm.settings import Record


class Standing(Record):
    """A class's figures from the training data. None is a figure that does not apply."""

    label: str
    status: str
    fit_seconds: float | None = None
    train_error: float | None = None
    learned_norm: float | None = None
    penalty: float | None = None
    srm_error: float | None = None
    validation_error: float | None = None
    diverged: bool = False


class Ranking(Record):
    """`order` holds the positions of the classes in the hierarchy, the winner's first."""

    standings: list[Standing]
    order: list[int]

    @property
    def winner(self) -> int:
        return self.order[0]


def rank_classes(candidates: Sequence[Candidate], train: Trajectories, study: Study) -> Ranking:
    """Rank by `srm_error`, or by `validation_error` with the classes that diverged last."""
    errors = _validation_errors(candidates, train, study)
    standings = [
        standing(candidate, train, study, len(candidates)).model_copy(
            update={"validation_error": error}
        )
        for candidate, error in zip(candidates, errors, strict=True)
    ]

    def rank(index: int) -> tuple[bool, bool, float, float]:
        row = standings[index]
        score = row.srm_error if study.select == "srm" else row.validation_error
        # Ties go to the smaller norm, so that the order of the list decides nothing.
        return score is None, row.diverged, score or 0.0, row.learned_norm or math.inf

    order = sorted(range(len(standings)), key=rank)
    if rank(order[0])[0]:
        reasons = (
            f"  {c.outcome.task.model_class.label}: "
            + ("it has no penalty for `select: srm`." if c.model else c.outcome.status)
            for c in candidates[:5]
        )
        raise InputError("\n".join(["No class can be selected.", *reasons]))
    return Ranking(standings=standings, order=order)


def _validation_errors(
    candidates: Sequence[Candidate], train: Trajectories, study: Study
) -> list[float | None]:
    """All on the same rows: those after the longest warm-up. A class's own job cannot know it."""
    skipped = max((c.model.warmup for c in candidates if c.model), default=0)
    held, scaling = validation_rows(train, study.seed), Scaling.of(train)
    oldest_skipped = train.age[held & (train.age < skipped)].max(initial=-1)

    def error(model: Model | None, outcome: Outcome) -> float | None:
        if model is None or outcome.validation is None:
            return None
        if model.warmup > oldest_skipped:
            return float(np.mean(outcome.validation.errors))
        runs = validation_runs(model, train, held, outcome.horizon, skipped)
        return float(np.mean(ranking_errors(runs, scaling, study.loss)))

    return [error(candidate.model, candidate.outcome) for candidate in candidates]


def standing(candidate: Candidate, train: Trajectories, study: Study, classes: int) -> Standing:
    outcome, validation = candidate.outcome, candidate.outcome.validation
    if candidate.model is None or outcome.train_error is None:
        return Standing(label=outcome.task.model_class.label, status=outcome.status)
    complexity = Complexity.of(candidate.model, outcome.task.fitted_part(train), study)
    penalty = complexity.penalty(study, classes) if complexity else None
    return Standing(
        label=outcome.task.model_class.label,
        status=outcome.status,
        fit_seconds=outcome.seconds,
        train_error=outcome.train_error,
        learned_norm=complexity.ball.norm if complexity else None,
        penalty=penalty,
        srm_error=None if penalty is None else outcome.train_error + penalty,
        diverged=bool(validation and validation.diverged),
    )
