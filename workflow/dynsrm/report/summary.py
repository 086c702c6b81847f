"""The table of classes, as in summary.csv."""

from collections.abc import Sequence

import pandas as pd

from dynsrm.assessment.scoring import Score
from dynsrm.config.study import Study
from dynsrm.data.trajectories import Trajectories
from dynsrm.learn.holdout import Holdout
from dynsrm.learn.learning import Learned
from dynsrm.learn.selection import standing

FIGURES = [
    "train_error",
    "learned_norm",
    "penalty",
    "srm_error",
    "validation_error",
    "test_risk",
    "test_rollout_rmse",
    "fit_seconds",
]


def summary_table(
    learned: Learned, scores: Sequence[Score], train: Trajectories, study: Study
) -> pd.DataFrame:
    """One row per class, in the hierarchy's order. The selected row describes the final model."""
    classes = [candidate.outcome.task.model_class for candidate in learned.candidates]
    rows, holdout = [], Holdout(train, study.seed)
    for index, (first, score) in enumerate(zip(learned.ranking.standings, scores, strict=True)):
        selected = index == learned.ranking.winner
        row = standing(learned.final, holdout, study, len(classes)) if selected else first
        notes = list(filter(None, [row.status, first.passed_over]))
        if learned.candidates[index].outcome.optimism:
            notes.append("fitted to all rows, and charged for its description")
        if study.select == "srm" and row.train_error is not None and row.penalty is None:
            notes.append("it has no penalty, so SRM cannot select it")
        if first.diverged or score.diverged:
            notes.append(f"free run diverged on {'validation' if first.diverged else 'test'} data")
        rows.append(
            row.model_dump()
            | score.model_dump()
            | {"validation_error": first.validation_error}
            | {"status": "; ".join(notes), "selected": selected}
        )
    figures = pd.DataFrame(rows)
    names = pd.DataFrame(
        {"class": [c.label for c in classes], "family": [c.family for c in classes]}
    )
    settings = pd.DataFrame([c.own_settings for c in classes])
    shared = ["history", "scale"]
    parts = [
        names,
        settings.drop(columns=shared),
        settings[shared],
        figures[FIGURES].astype(float),
        figures[["status", "selected"]],
    ]
    return pd.concat(parts, axis=1)
