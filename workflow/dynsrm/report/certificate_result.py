"""What `certify` returns."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dynsrm.claims.claim import Withheld
from dynsrm.data.trajectories import Trajectories
from dynsrm.families import FAMILIES
from dynsrm.model.model import Model
from dynsrm.storage.atomic import write_text
from dynsrm.storage.cell_text import as_cell


@dataclass(frozen=True, repr=False)
class CertificateResult:
    """`model` has the claims, and with them `tube`, `check` and `live`."""

    model: Model
    left_out: list[Withheld]
    warnings: list[str]
    test: Trajectories

    @property
    def certificates(self) -> list[dict[str, Any]]:
        """The claims, as in certificates.json."""
        return self.model.certificates

    @property
    def withheld(self) -> dict[str, str]:
        """For each kind of claim that is left out, the reason."""
        return {item.kind: item.reason for item in self.left_out}

    def save(self, folder: Path | str) -> None:
        """Write certificates.json, report.html, the tube as tube.csv, and a dynsrm model's file."""
        import pandas as pd

        from dynsrm.report.model_pages import certificate_page
        from dynsrm.report.page import write_claims

        folder, model = Path(folder), self.model
        write_claims(model, folder)
        write_text(
            folder / "report.html",
            certificate_page(model, self.test, self.warnings, self.withheld, folder / "figures"),
        )
        (folder / "tube.csv").unlink(missing_ok=True)
        if model.half_widths is not None:
            names = [as_cell(name) for name in model.signals.labels("states")]
            tube = pd.DataFrame(model.half_widths, 1 + pd.RangeIndex(len(model.half_widths)), names)
            write_text(folder / "tube.csv", tube.to_csv(index_label="step"))
        if model.model_class.family in FAMILIES:
            model.save(folder / "model.nc")

    def __repr__(self) -> str:
        lines = [*self.warnings, *(claim.line for claim in self.model.claims)]
        for reason in dict.fromkeys(self.withheld.values()):
            kinds = ", ".join(kind for kind, why in self.withheld.items() if why == reason)
            lines.append(f"{kinds}: not claimed. {reason}")
        return "\n".join(lines)
