"""Claims about the true Θ of x⁺ = σ(Θx) + noise: its distance from Θ̂, and its stability."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from dynsrm.bounds.lyapunov import best_diagonal
from dynsrm.claims.claim import Claim, Withheld, at_most, percent
from dynsrm.claims.kinds import SYSTEM_KINDS, ParameterError, Stability
from dynsrm.compute.arrays import Array
from dynsrm.families.base import Evidence
from dynsrm.families.glm.assumptions import LOOSE_CAP, why_not_glm
from dynsrm.families.glm.confidence_set import (
    Regressors,
    RowSet,
    frobenius_bound,
    noise_bound,
    rho_bound,
    row_set,
)
from dynsrm.families.glm.estimate import ThetaEstimate
from dynsrm.families.glm.links import Linked
from dynsrm.families.glm.regression import Regression
from dynsrm.families.glm.rowwise_newton import solve_least_squares

# The share of the failure probability that estimating the noise level uses.
NOISE_SHARE = 0.2
# Below this slope a row's set uses only the samples that a pilot fit puts on the steep side.
FLAT = 0.25
PILOT_SHARE = 8
LEARNED_DELAY = "The selected class learns its dead time from the data."


def glm_claims(estimate: ThetaEstimate, evidence: Evidence) -> Sequence[Claim | Withheld]:
    """Both claims rest on one confidence set, so they hold together."""
    samples, regression, truth = estimate.samples, estimate.regression, evidence.origin.truth
    delayed = estimate.fitted.model_class.dead_time
    if reason := LEARNED_DELAY if delayed else why_not_glm(samples, regression, evidence):
        return [Withheld(kind=k, reason=reason, finding=evidence.assume_glm) for k in SYSTEM_KINDS]

    # Selection may have picked the wrong link, so every link that could be true gets its set.
    listed: list[Any] = [
        model_class for model_class in evidence.classes if isinstance(model_class, Linked)
    ]
    slopes = [truth.slope] if truth else sorted({c.least_slope for c in listed})
    failure = (1 - evidence.confidence) / (samples.outputs * len({c.history for c in listed}))
    if truth and truth.known_noise is not None:
        noise = np.full(samples.outputs, truth.known_noise)
    else:
        noise = _noise_level(regression, NOISE_SHARE * failure)
        failure *= 1 - NOISE_SHARE
    theta, sets, names = estimate.theta, [], evidence.train.signals.states
    for slope in slopes:
        rows = _row_sets(replace(regression, slope=slope), theta, noise, failure)
        if lost := [name for name, row in zip(names, rows, strict=True) if not row]:
            reason = (
                f"Θ is not identified: the data do not bound the row of {', '.join(lost[:5])}. "
                "Record for longer, or excite the system more."
            )
            return [Withheld(kind=kind, reason=reason, finding=True) for kind in SYSTEM_KINDS]
        sets.append([row for row in rows if row])

    assumptions = (
        "This assumes x⁺ = σ(Θx) + noise, with exact measurements and independent noise "
        + (
            "of the simulated level"
            if truth and truth.known_noise is not None
            else "that is Gaussian"
        )
        + (
            ", for any one of the listed links; list one for a tighter bound."
            if len(slopes) > 1
            else "."
        )
    )
    return [
        _parameter_error(theta, sets, noise, evidence.confidence, assumptions),
        _stability(theta, sets, evidence.confidence, assumptions)
        if samples.lags.history == 1
        else Withheld(kind="stability", reason="It needs a class with `history: 1`."),
    ]


def _noise_level(regression: Regression, failure: float) -> Array:
    """From the second half's errors under a fit to the first half, which only inflate it."""
    half = len(regression.features) // 2
    theta = solve_least_squares(regression.part(slice(half)), LOOSE_CAP).value
    rest = regression.part(slice(half, None))
    count = len(rest.features)
    return noise_bound(2 * count * rest.squares(theta)[0], count, failure)


def _row_sets(
    regression: Regression, theta: Array, noise: Array, failure: float
) -> list[RowSet | None]:
    features, slope = regression.features, regression.slope
    if slope >= FLAT:
        everything = Regressors(features, np.arange(len(features)))
        regressors = (everything for _ in theta)
    else:
        # Samples on the flat side add noise and no information. The pilot precedes all it picks.
        first = max(len(features) // PILOT_SHARE, 1)
        pilot = solve_least_squares(regression.part(slice(first)), LOOSE_CAP).value
        regressors = (
            Regressors(features, first + np.flatnonzero(features[first:] @ row > 0))
            for row in pilot
        )
    return [
        row_set(chosen, regression.targets[:, index], theta[index], slope, noise[index], failure)
        for index, chosen in enumerate(regressors)
    ]


def _parameter_error(
    theta: Array, sets: list[list[RowSet]], noise: Array, confidence: float, assumptions: str
) -> Claim:
    value = max(map(frobenius_bound, sets))
    return ParameterError(
        noise=noise.tolist(),
        value=value,
        confidence=confidence,
        vacuous=False,
        statement=f"With probability at least {percent(confidence)}, the true Θ is within "
        f"{at_most(value)} of `model.theta` in the Frobenius norm; `model.theta` itself has the "
        f"norm {np.linalg.norm(theta):.3g}. {assumptions}",
    )


def _stability(
    theta: Array, sets: list[list[RowSet]], confidence: float, assumptions: str
) -> Claim:
    # The K that is best for Θ̂ may magnify the uncertainty, so try others on the way to I.
    best = best_diagonal(theta[:, : len(theta)]).weights
    value = max(min(rho_bound(theta, rows, best**t) for t in np.linspace(0, 1, 9)) for rows in sets)
    verdict = (
        "So it is certified stable: without noise and inputs, every state decays to zero."
        if value < 1
        else "That is not below 1, so stability is not certified; nor is instability shown."
    )
    return Stability(
        certified=value < 1,
        value=value,
        confidence=confidence,
        vacuous=value >= 1,
        statement=f"With probability at least {percent(confidence)}, the true system has ρ at "
        f"most {at_most(value)}. {verdict} {assumptions}",
    )
