"""Certifying a model that was made elsewhere, on data that it has never seen."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from dynsrm.certification.calibration import Calibration
from dynsrm.certification.certify import certify
from dynsrm.certification.conditions import ClaimSettings
from dynsrm.certification.trial_order import judged_by_order
from dynsrm.claims.claim import Withheld
from dynsrm.data.closed_loop import Excitation
from dynsrm.data.origin import Origin
from dynsrm.data.trajectories import Trajectories
from dynsrm.errors import FitError
from dynsrm.model.model import Model
from dynsrm.model.validation import validate

UNSEEN = (
    "The model must never have seen these data: not in fitting, in tuning or in choosing it. "
    "dynsrm cannot check that, and otherwise nothing is promised."
)


def certify_unseen(
    model: Model, shaping: Trajectories, test: Trajectories, settings: ClaimSettings, origin: Origin
) -> tuple[Model, list[Withheld], list[str]]:
    """The `shaping` data stand where a learned model's validation data do."""
    held, excitation = np.ones(len(shaping.states), bool), Excitation.of(shaping, model.feedthrough)
    try:
        validation = validate(model, shaping, held, settings.loss, settings.horizon)
        calibration = Calibration(model, shaping, held, validation)
    except FitError:
        calibration = None
    settings = settings.model_copy(update={"closed_loop": bool(excitation.fed_back)})
    test = judged_by_order(model, shaping, test, settings.loss, origin)[1]
    provisos = [UNSEEN, *_provisos(model, test)]
    # What takes the tube from the model must know that it is for other steps than one period.
    model, withheld = certify(replace(model, signals=test.signals), calibration, test, settings)
    claims = (
        claim.model_copy(update={"statement": " ".join([claim.statement, *provisos])})
        for claim in model.claims
    )
    return replace(model, claims=tuple(claims)), withheld, [*provisos, *excitation.warnings()]


def _provisos(model: Model, test: Trajectories) -> Iterator[str]:
    """How what is certified differs from the model as its owner runs it."""
    if model.state_bound:
        yield (
            "The claims are about the model with each prediction scaled back to a norm of at most "
            f"`state_bound` = {model.state_bound:g}, as `result.model` does it."
        )
    if test.signals.uneven and not model.signals.uneven:
        yield (
            "The claims are about steps like those of these data, and not about the model's own "
            "sampling period: give each run its `time`."
        )
