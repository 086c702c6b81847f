"""The certificate of a learned model: from the test data, from theory, and what is left out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from dynsrm.certification.calibration import Calibration
from dynsrm.certification.certify import certify
from dynsrm.certification.conditions import ClaimSettings
from dynsrm.certification.trial_order import judged_by_order
from dynsrm.claims.claim import Claim, Withheld
from dynsrm.claims.kinds import SYSTEM_KINDS, AnyClaim
from dynsrm.compute.programs import prefer_compiled
from dynsrm.config.study import Study
from dynsrm.data.angles import wrap_warnings
from dynsrm.data.closed_loop import Excitation
from dynsrm.data.origin import Origin
from dynsrm.data.splits import validation_rows
from dynsrm.data.trajectories import Trajectories
from dynsrm.families.base import Evidence
from dynsrm.learn.learning import Learned
from dynsrm.learn.uniform_claim import uniform_claim
from dynsrm.model.model import Model, load
from dynsrm.settings import Record
from dynsrm.storage.atomic import write_text


class Certificate(Record):
    """`analyses` holds the figures of a family's own theory, under the family's name.

    `warnings` say what the data cannot show, which a reader must know before anything else.
    """

    claims: tuple[AnyClaim, ...]
    withheld: list[Withheld]
    analyses: dict[str, dict[str, Any]]
    warnings: list[str] = []


@dataclass(frozen=True)
class Certified:
    """The selected model, and the certificate of exactly that model."""

    model: Model
    certificate: Certificate

    def save(self, path: Path) -> None:
        self.model.save(path.with_name("model.nc"))
        write_text(path, self.certificate.model_dump_json())

    @classmethod
    def load(cls, path: Path) -> "Certified":
        certificate = Certificate.model_validate_json(path.read_bytes())
        return cls(load(path.with_name("model.nc")), certificate)


def calibration_of(learned: Learned, train: Trajectories) -> Calibration | None:
    fit = learned.validated
    if fit.model is None or fit.outcome.validation is None:
        return None
    held = validation_rows(train, fit.outcome.task.training.seed)
    return Calibration(fit.model, train, held, fit.outcome.validation, fit.outcome.optimism or 1)


def _system_claims(model: Model, evidence: Evidence) -> Sequence[Claim | Withheld]:
    if model.signals.angles:
        return [Withheld(kind=kind, reason="It does not cover `angles`.") for kind in SYSTEM_KINDS]
    return model.model_class.system_claims(model, evidence)


def certify_learned(
    learned: Learned, train: Trajectories, test: Trajectories, study: Study, origin: Origin
) -> Certified:
    """Test data enter here, after the model and the shapes of its claims are frozen."""
    excitation = Excitation.of(train, study.feedthrough)
    settings = ClaimSettings(
        confidence=study.confidence,
        loss=study.loss,
        horizon=learned.horizon,
        seed=study.seed,
        why_unbounded=study.why_unbounded(origin),
        horizon_is_given=study.horizon is not None,
        closed_loop=bool(excitation.fed_back),
    )
    with prefer_compiled(study.loads_numba):
        judged_train, judged_test = judged_by_order(learned.model, train, test, study.loss, origin)
        calibration = calibration_of(learned, train)
        model, withheld = certify(learned.model, calibration, judged_test, settings)
    # Whoever brings several trajectories expects claims about new ones, so say why there are none.
    if len(test) > 1 and not judged_test.independent and (origin.test or origin).unvouched:
        withheld = [item.model_copy(update={"finding": True}) for item in withheld]
    classes = [candidate.outcome.task.model_class for candidate in learned.candidates]
    rivals = [rival for rival in learned.models if rival]
    evidence = Evidence(
        train.in_pieces, origin, study.confidence, study.assume_glm, classes, rivals
    )
    findings = [
        uniform_claim(learned, judged_train, study, origin),
        *model.claims,
        *withheld,
        *_system_claims(model, evidence),
    ]
    analysis = None if model.signals.angles else model.model_class.analysis(model, evidence)
    certificate = Certificate(
        claims=tuple(finding for finding in findings if isinstance(finding, Claim)),
        withheld=[finding for finding in findings if isinstance(finding, Withheld)],
        analyses={model.model_class.family: analysis.model_dump()} if analysis else {},
        warnings=wrap_warnings(train) + excitation.warnings() + model.model_class.cautions(model),
    )
    return Certified(
        replace(model, claims=certificate.claims, confidence=study.confidence), certificate
    )
