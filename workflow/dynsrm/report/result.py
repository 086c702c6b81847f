"""What `identify` returns."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dynsrm.report.findings import Findings


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Loading matplotlib and drawing make many objects and little garbage.

    Searches for it would walk all that Numba and pandas hold, at a sixth of the report's cost.
    """
    running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if running:
            gc.enable()


class Result(Findings):
    """The selected `model`, its `certificates`, what is `withheld`, and the classes' `summary`.

    Printing it shows the ranking and the claims.
    """

    def save(self, folder: Path | str) -> None:
        """Write the model, the tables, the figures and report.html, as the workflow does."""
        folder = Path(folder)
        with _collector_paused():
            from dynsrm.report.page import write_report

            write_report(self, folder.absolute().name, folder)
        self.model.save(folder / "model.nc")

    def __repr__(self) -> str:
        from dynsrm.report.console_text import console_text

        return console_text(self)
