"""The certificate: every claim that the data and the settings support."""

import json
from dataclasses import dataclass
from pathlib import Path

from dynsrm.atomic import write_text
from dynsrm.claims.claim import Claim, Withheld
from dynsrm.claims.uniform import uniform_claim
from dynsrm.data.source import Origin
from dynsrm.data.trajectories import Trajectories
from dynsrm.model import Model, load
from dynsrm.settings import Record
from dynsrm.stages.learning import Learned
from dynsrm.study import Study


class Certificate(Record):
    claims: list[Claim]
    withheld: list[Withheld]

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
    findings = [uniform_claim(learned, train, study, origin)]
    certificate = Certificate(
        claims=[finding for finding in findings if isinstance(finding, Claim)],
        withheld=[finding for finding in findings if isinstance(finding, Withheld)],
    )
    return Certified(learned.model, certificate)
