"""Claims about the true Θ of x⁺ = σ(Θx) + noise: its distance from Θ̂, and its stability."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dynsrm.bounds.confidence_set import (
    Regressors,
    RowSet,
    frobenius_bound,
    noise_bound,
    rho_bound,
    row_set,
)
from dynsrm.bounds.lyapunov import best_diagonal
from dynsrm.claims.claim import Claim, Withheld, at_most, percent
from dynsrm.compute.arrays import Array
from dynsrm.config.study import Study
from dynsrm.data.origin import Origin
from dynsrm.data.samples import Samples
from dynsrm.data.trajectories import Trajectories
from dynsrm.families.glm.assumptions import LOOSE_CAP, why_not_glm
from dynsrm.families.glm.glm import Glm
from dynsrm.families.glm.regression import Regression
from dynsrm.families.glm.rowwise_newton import solve_least_squares
from dynsrm.model.model import Model

KINDS = ("parameter_error", "stability")
# The share of the failure probability that estimating the noise level uses.
NOISE_SHARE = 0.2
# Below this slope a row's set uses only the samples that a pilot fit puts on the steep side.
FLAT = 0.25
PILOT_SHARE = 8


def glm_claims(
    model: Model, train: Trajectories, study: Study, origin: Origin
) -> Sequence[Claim | Withheld]:
    """Both claims rest on one confidence set, so they hold together."""
    model_class, truth = model.dynamics.model_class, origin.truth
    assert isinstance(model_class, Glm)
    samples = Samples(train, model.dynamics.lags)
    regression = Regression(samples.features, samples.targets, model_class.least_slope)
    if reason := why_not_glm(samples, regression, study, origin):
        return [Withheld(kind=kind, reason=reason, finding=study.assume_glm) for kind in KINDS]

    # Selection may have picked the wrong link, so every link that could be true gets its set.
    listed = [c for c in study.classes or [model_class] if isinstance(c, Glm)]
    slopes = [truth.slope] if truth else sorted({c.least_slope for c in listed})
    failure = (1 - study.confidence) / (samples.outputs * len({c.history for c in listed}))
    if truth and truth.known_noise is not None:
        noise = np.full(samples.outputs, truth.known_noise)
    else:
        noise = _noise_level(regression, NOISE_SHARE * failure)
        failure *= 1 - NOISE_SHARE
    theta, sets = model.theta, []
    for slope in slopes:
        rows = _row_sets(replace(regression, slope=slope), theta, noise, failure)
        if lost := [name for name, row in zip(model.signals.states, rows, strict=True) if not row]:
            reason = (
                f"Θ is not identified: the data do not bound the row of {', '.join(lost[:5])}. "
                "Record for longer, or excite the system more."
            )
            return [Withheld(kind=kind, reason=reason, finding=True) for kind in KINDS]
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
        _parameter_error(theta, sets, study.confidence, assumptions).adding(noise=noise.tolist()),
        _stability(theta, sets, study.confidence, assumptions)
        if model.history == 1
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
    theta: Array, sets: list[list[RowSet]], confidence: float, assumptions: str
) -> Claim:
    value = max(map(frobenius_bound, sets))
    return Claim(
        kind="parameter_error",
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
    return Claim(
        kind="stability",
        value=value,
        confidence=confidence,
        vacuous=value >= 1,
        statement=f"With probability at least {percent(confidence)}, the true system has ρ at "
        f"most {at_most(value)}. {verdict} {assumptions}",
    ).adding(certified=value < 1)
