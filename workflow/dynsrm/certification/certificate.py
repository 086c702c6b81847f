"""The certificate: every claim that the data and the settings support."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from dynsrm.certification.loss_claims import loss_claims
from dynsrm.certification.tube import tube_claim
from dynsrm.certification.uniform_claim import uniform_claim
from dynsrm.claims.claim import Claim, Withheld
from dynsrm.config.study import Study
from dynsrm.data.origin import Origin
from dynsrm.data.trajectories import Trajectories
from dynsrm.families.glm.analysis import GlmAnalysis, analyse_glm
from dynsrm.families.glm.glm import Glm
from dynsrm.learn.learning import Learned
from dynsrm.model.model import Model, load
from dynsrm.settings import Record
from dynsrm.storage.atomic import write_text


class Certificate(Record):
    claims: list[Claim]
    withheld: list[Withheld]
    glm: GlmAnalysis | None

    def claims_json(self) -> str:
        claims = [claim.model_dump() for claim in self.claims]
        return json.dumps(claims, indent=2, ensure_ascii=False, allow_nan=False) + "\n"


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


def certify(
    learned: Learned, train: Trajectories, test: Trajectories, study: Study, origin: Origin
) -> Certified:
    """Test data enter here, after the model and the shapes of its claims are frozen."""
    model, validation = learned.model, learned.validation
    tube, half_widths = tube_claim(model, validation, test, study, origin, learned.horizon)
    findings = [
        uniform_claim(learned, train, study, origin),
        *loss_claims(model, validation, test, study, origin),
        tube,
        *_about_the_system(model, train, study, origin),
    ]
    certificate = Certificate(
        claims=[finding for finding in findings if isinstance(finding, Claim)],
        withheld=[finding for finding in findings if isinstance(finding, Withheld)],
        glm=analyse_glm(learned, train, origin.truth),
    )
    return Certified(replace(model, half_widths=half_widths), certificate)


def _about_the_system(
    model: Model, train: Trajectories, study: Study, origin: Origin
) -> Sequence[Claim | Withheld]:
    if not isinstance(model.dynamics.model_class, Glm):
        reason = "It needs a model of the glm family."
        return [Withheld(kind=kind, reason=reason) for kind in ("parameter_error", "stability")]
    from dynsrm.families.glm.system_claims import glm_claims

    return glm_claims(model, train, study, origin)
