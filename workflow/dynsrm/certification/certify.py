"""The claims that test data support, for any model, however it was made."""

from dataclasses import replace

from dynsrm.certification.conditions import ClaimSettings
from dynsrm.certification.loss_claims import loss_claims
from dynsrm.certification.tube import tube_claim
from dynsrm.claims.claim import Claim, Withheld
from dynsrm.data.trajectories import Trajectories
from dynsrm.model.model import Model
from dynsrm.model.validation import Validation


def certify(
    model: Model, calibration: Validation | None, test: Trajectories, settings: ClaimSettings
) -> tuple[Model, list[Withheld]]:
    """The model with its claims and its tube, and the reason for each claim that is left out.

    `calibration` holds errors on other data. It shapes the caps and the tube: any shape is valid,
    and a fitting one is tight. Neither it nor the model may depend on the `test` data.
    """
    tube, half_widths = tube_claim(model, calibration, test, settings)
    findings = [*loss_claims(model, calibration, test, settings), tube]
    claims = tuple(finding for finding in findings if isinstance(finding, Claim))
    withheld = [finding for finding in findings if isinstance(finding, Withheld)]
    return replace(model, claims=claims, half_widths=half_widths), withheld
