"""Ranking the fitted classes, and picking one. Nothing here ever receives test data."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dynsrm.compute.programs import prefer_compiled
from dynsrm.config.study import Study
from dynsrm.errors import InputError
from dynsrm.learn.finals import FINAL_FACTOR, FRAGILITY, Entrant, run_finals
from dynsrm.learn.holdout import Holdout
from dynsrm.learn.penalties import Complexity
from dynsrm.learn.training import Candidate, Outcome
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
    # Why it lost to a class with a larger `validation_error`.
    passed_over: str = ""


class Ranking(Record):
    """`order` holds the positions of the classes in the hierarchy, the winner's first."""

    standings: list[Standing]
    order: list[int]
    # Whether the winner blew up in a trial that is harder than the training data.
    fragile: bool = False

    @property
    def winner(self) -> int:
        return self.order[0]


def rank_classes(candidates: Sequence[Candidate], holdout: Holdout, study: Study) -> Ranking:
    """By `srm_error`; or by `validation_error`, with the winner of the finals first."""
    skipped = max((c.model.warmup for c in candidates if c.model), default=0)
    entrants = {
        index: Entrant(c.model, holdout, study, skipped, c.outcome.optimism)
        for index, c in enumerate(candidates)
        if c.model and c.outcome.validation
    }
    with prefer_compiled(study.loads_numba):
        errors = {i: _validation_error(e, candidates[i].outcome) for i, e in entrants.items()}
    standings = [
        standing(candidate, holdout, study, len(candidates)).model_copy(
            update={"validation_error": errors.get(index)}
        )
        for index, candidate in enumerate(candidates)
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
    sound = {i: errors[i] for i in order if i in errors and not standings[i].diverged}
    if not sound:
        return Ranking(standings=standings, order=order)
    with prefer_compiled(study.loads_numba):
        winner, reasons_lost = run_finals(*_contenders(entrants, sound))
        fragile = entrants[winner].fragile
    for index in (index for index, error in sound.items() if error < sound[winner]):
        reason = reasons_lost.get(index, "it does worse on the first rows of a trajectory")
        standings[index] = standings[index].model_copy(update={"passed_over": reason})
    order.sort(key=lambda index: index != winner)
    return Ranking(standings=standings, order=order, fragile=fragile)


def _contenders(
    entrants: dict[int, Entrant], errors: dict[int, float]
) -> tuple[dict[int, Entrant], dict[int, float]]:
    """With their errors, from low to high. A hopeless class's long warm-up costs them no rows."""
    most = FINAL_FACTOR * FRAGILITY * min(errors.values())
    left = {i: entrants[i] for i, error in errors.items() if error <= most or entrants[i].optimism}
    skipped = max(entrant.model.warmup for entrant in left.values())
    if all(entrant.skipped == skipped for entrant in left.values()):
        return entrants, errors
    left = {index: replace(entrant, skipped=skipped) for index, entrant in left.items()}
    again = ((index, float(entrant.blocks.sum())) for index, entrant in left.items())
    return left, dict(sorted(again, key=lambda pair: pair[1]))


def _validation_error(entrant: Entrant, outcome: Outcome) -> float:
    """All on the same rows: those after the longest warm-up. A class's own job cannot know it."""
    assert outcome.validation
    ages = entrant.holdout.train.age[entrant.holdout.held]
    if entrant.model.warmup > ages[ages < entrant.skipped].max(initial=-1):
        return float(np.mean(outcome.validation.errors))
    return float(entrant.blocks.sum())


def standing(candidate: Candidate, holdout: Holdout, study: Study, classes: int) -> Standing:
    outcome, validation = candidate.outcome, candidate.outcome.validation
    if candidate.model is None or outcome.train_error is None:
        return Standing(label=outcome.task.model_class.label, status=outcome.status)
    complexity = Complexity.of(candidate.model, holdout.fitted_part(outcome.task.validated), study)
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
