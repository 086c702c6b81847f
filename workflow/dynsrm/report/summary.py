"""The table of classes, as summary.csv and as printed text."""

from collections.abc import Sequence

import pandas as pd

from dynsrm.claims.claim import at_most, percent
from dynsrm.data.trajectories import Trajectories
from dynsrm.stages.certification import Certificate
from dynsrm.stages.learning import Learned
from dynsrm.stages.scoring import Score
from dynsrm.stages.selection import standing
from dynsrm.study import Study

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
MOST_PRINTED = 25


def summary_table(
    learned: Learned, scores: Sequence[Score], train: Trajectories, study: Study
) -> pd.DataFrame:
    """One row per class, in the hierarchy's order. The selected row describes the final model."""
    classes = [candidate.outcome.task.model_class for candidate in learned.candidates]
    rows = []
    for index, (first, score) in enumerate(zip(learned.ranking.standings, scores, strict=True)):
        selected = index == learned.ranking.winner
        row = standing(learned.final, train, study, len(classes)) if selected else first
        notes = [row.status]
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


def ranking_text(summary: pd.DataFrame, order: Sequence[int], certificate: Certificate) -> str:
    """The classes from best to worst, then the claims."""
    score = "validation_error" if summary["validation_error"].notna().any() else "srm_error"
    ranked = summary.iloc[list(order[:MOST_PRINTED])]
    width = ranked["class"].str.len().max()
    lines = [f"  {'class':<{width}}  {'train_error':>11}  {score:>16}  {'test_risk':>10}  status"]
    for row in ranked.to_dict("records"):
        train, ranking, test = (
            "" if pd.isna(row[key]) else f"{row[key]:.4g}"
            for key in ("train_error", score, "test_risk")
        )
        lines.append(
            f"{'*' if row['selected'] else ' '} {row['class']:<{width}}  {train:>11}  "
            f"{ranking:>16}  {test:>10}  {row['status']}"
        )
    if len(order) > MOST_PRINTED:
        lines.append(f"  … and {len(order) - MOST_PRINTED} more")
    lines += [
        f"  {claim.kind} ≤ {at_most(claim.value)} with confidence {percent(claim.confidence)}"
        + ((" (not certified)" if claim.kind == "stability" else " (vacuous)") * claim.vacuous)
        for claim in certificate.claims
    ]
    lines += [f"  {item.kind}: {item.reason}" for item in certificate.withheld if item.finding]
    return "\n".join(lines)
