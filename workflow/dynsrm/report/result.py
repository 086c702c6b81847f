"""What `identify` returns."""

from pathlib import Path

from dynsrm.compute.collector import collector_paused
from dynsrm.report.findings import Findings


class Result(Findings):
    """The selected `model`, its `certificates`, what is `withheld`, and the classes' `summary`.

    Printing it shows the ranking and the claims.
    """

    def save(self, folder: Path | str) -> None:
        """Write the model, the tables, the figures and report.html, as the workflow does."""
        folder = Path(folder)
        with collector_paused():
            from dynsrm.report.page import write_report

            write_report(self, folder.absolute().name, folder)
        self.model.save(folder / "model.nc")

    def __repr__(self) -> str:
        from dynsrm.report.console_text import console_text

        return console_text(self)
