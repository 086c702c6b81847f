"""The table of classes, as summary.csv and as printed text."""

from collections.abc import Iterable, Sequence

import pandas as pd

from dynsrm.certification.certificate import Certificate
from dynsrm.certification.scoring import Score
from dynsrm.claims.claim import at_most, percent
from dynsrm.config.study import Study
from dynsrm.data.trajectories import Trajectories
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


def ranking_text(
    summary: pd.DataFrame, order: Sequence[int], certificate: Certificate, cautions: Iterable[str]
) -> str:
    """The classes from best to worst, then the claims and the cautions."""
    score = "validation_error" if summary["validation_error"].notna().any() else "srm_error"
    ranked = summary.iloc[list(order[:MOST_PRINTED])]
    names = ranked["selected"].map({True: "* ", False: "  "}) + ranked["class"]
    table = ranked.set_index(names.to_numpy())[[score, "test_risk", "test_rollout_rmse"]]
    # A status can be a whole sentence, so it stands outside the aligned columns.
    rows = table.to_string(na_rep="", float_format="{:.4g}".format).splitlines()
    lines = list(map("{}  {}".format, rows, ["status", *ranked["status"]]))
    if len(order) > MOST_PRINTED:
        lines.append(f"  … and {len(order) - MOST_PRINTED} more")
    lines += [
        f"  {claim.kind} ≤ {at_most(claim.value)} with confidence {percent(claim.confidence)}"
        + (f" ({claim.shortfall})" if claim.vacuous else "")
        for claim in certificate.claims
    ]
    lines += [f"  {item.kind}: {item.reason}" for item in certificate.withheld if item.finding]
    return "\n".join([*lines, *(f"  Note: {caution}" for caution in cautions)])
