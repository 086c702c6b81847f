"""Plain words about a result: how it compares, and what else is worth knowing."""

import math
from collections.abc import Iterator

from dynsrm.assessment.baselines import best_linear
from dynsrm.claims.claim import Claim
from dynsrm.claims.kinds import KINDS
from dynsrm.data.timing import timing_remarks
from dynsrm.report.findings import Findings


def comparisons(result: Findings) -> Iterator[str]:
    """The selected model against each baseline, one step ahead and in free runs."""
    ours = result.scores.classes[result.learned.ranking.winner]
    for key, what in (
        ("test_risk", "One step ahead its mean loss"),
        ("test_rollout_rmse", "In free runs its RMSE"),
    ):
        error = getattr(ours, key)
        if error is None:
            continue
        if key == "test_rollout_rmse" and ours.diverged:
            yield "Its free run diverged on the test data."
            continue
        against = (_against(error, theirs, name) for name, theirs in _rivals(result, key))
        yield f"{what} is {error:.3g}: {', and '.join(against)}."


def _rivals(result: Findings, key: str) -> Iterator[tuple[str, float]]:
    """The name and figure `key` of the best linear model, unless one won, and of persistence."""
    scores, learned = result.scores, result.learned
    figures = (getattr(score, key) for score in scores.classes)
    linear = []
    if best := best_linear(zip(learned.models, figures, strict=True)):
        linear.append((f"the best linear model, {best[0].model_class.label}", best[1]))
    if "linear" in scores.baselines:
        linear.append(("a linear model", getattr(scores.baselines["linear"], key)))
    if linear and not learned.model.model_class.is_linear:
        yield min(linear, key=lambda pair: pair[1])
    yield "predicting no change", getattr(scores.baselines["persistence"], key)


def dead_times(result: Findings) -> Iterator[str]:
    """A sentence for each input that the selected model delays."""
    signals = result.model.signals
    for name, rows in result.model.dead_times.items():
        time = (
            f" ({rows * signals.period:.4g} {signals.time_unit}".rstrip() + ")"
            if signals.period
            else ""
        )
        if rows:
            yield f"{name} acts after a dead time of {rows} row{'s' * (rows > 1)}{time}."


def _against(ours: float, theirs: float, name: str) -> str:
    if math.isinf(theirs):
        return f"better than {name}, which diverged"
    if math.isclose(ours, theirs, rel_tol=0.05):
        return f"about the same as {name} ({theirs:.3g})"
    low, high = sorted((ours, theirs))
    factor = f"{high / low:,.{1 if high < 10 * low else 0}f} times" if high < 1e6 * low else "far"
    return f"{factor} {'lower' if ours < theirs else 'higher'} than {name} ({theirs:.3g})"


def shown_claims(result: Findings) -> list[tuple[Claim, str]]:
    """The claims in their order, each with the reason if it is below a figure that is shown."""
    score = result.scores.classes[result.learned.ranking.winner]
    run_rmse = max(score.rollout_rmse, default=None)
    claims = sorted(result.model.claims, key=lambda claim: list(KINDS).index(claim.kind))
    return [(claim, claim.why_below(score.test_risk, run_rmse)) for claim in claims]


def refused_claims(result: Findings) -> dict[str, list[str]]:
    """Each reason that the data gave against claims, with the kinds that it ruled out."""
    kinds: dict[str, list[str]] = {}
    for item in result.certified.certificate.withheld:
        if item.finding:
            kinds.setdefault(item.reason, []).append(item.kind)
    return kinds


def notes(result: Findings) -> Iterator[str]:
    """What is worth knowing, and is no sign of a poor model."""
    learned = result.learned
    if learned.final.outcome.task.validated:
        yield "The winner's refit failed, did much worse or blew up, so its first fit is kept."
    if learned.final.outcome.status == "step limit":
        yield "The winner's solver ran out of steps. The claims hold regardless."
    if result.model.model_class.stores_rows:
        yield (
            "model.nc holds training rows, as its kernels' centres: handing it on hands them on. "
            "`synthetic_centres: true` avoids that."
        )
    yield from timing_remarks(result.train)
    yield from dict.fromkeys(result.train.remarks + result.test.remarks)
    if cuts := result.train.cuts + result.test.cuts:
        yield f"Gaps in time or missing values cut the data in {cuts:,} place{'s' * (cuts > 1)}."
