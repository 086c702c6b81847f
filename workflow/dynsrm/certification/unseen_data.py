"""Certifying a model that was made elsewhere, on data that it has never seen."""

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
    model, withheld = certify(model, calibration, test, settings)
    claims = (c.model_copy(update={"statement": f"{c.statement} {UNSEEN}"}) for c in model.claims)
    return replace(model, claims=tuple(claims)), withheld, [UNSEEN, *excitation.warnings()]
