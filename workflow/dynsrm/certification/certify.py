"""The claims that test data support, for any model, however it was made."""

from dataclasses import replace

from dynsrm.certification.bursts import with_bursts
from dynsrm.certification.calibration import Calibration, calibrated_band
from dynsrm.certification.conditions import ClaimSettings
from dynsrm.certification.loss_claims import loss_claims
from dynsrm.certification.sequential_tube import sequential_tube
from dynsrm.certification.tube import rollout_tube
from dynsrm.claims.claim import Claim, Withheld
from dynsrm.data.trajectories import Trajectories
from dynsrm.model.model import Model

# A live band covers the tube's horizon, and at least this many steps.
LIVE_STEPS = 20


def certify(
    model: Model, calibration: Calibration | None, test: Trajectories, settings: ClaimSettings
) -> tuple[Model, list[Withheld]]:
    """The model with its claims and its bands, and the reason for each claim that is left out.

    Neither the model nor the `calibration` may depend on the `test` data.
    """
    model = replace(model, claims=(), half_widths=None, difficulty=None)
    validation = calibration.validation if calibration else None
    findings = list(loss_claims(model, validation, test, settings))
    for tube in (rollout_tube, sequential_tube):
        finding, model = tube(model, calibration, test, settings)
        findings.append(finding)
    steps = max(LIVE_STEPS, 0 if model.half_widths is None else len(model.half_widths))
    band = calibrated_band(calibration, model.region.sizes[: model.dynamics.outputs], steps)
    claims = tuple(finding for finding in findings if isinstance(finding, Claim))
    withheld = [finding for finding in findings if isinstance(finding, Withheld)]
    model = replace(model, claims=claims, band=band)
    return with_bursts(model, [calibration.data, test] if calibration else [test]), withheld
