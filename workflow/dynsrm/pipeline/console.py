"""What a run does at its start and says at its end."""

import fcntl
import logging
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import IO

from dynsrm.errors import ERROR_MARK
from dynsrm.pipeline.plan import RESULTS, Plan

REPEATED = ("RuleException", "Trying to restart", "Exiting because a job")


class Console:
    def __init__(self, plans: Iterable[Plan]) -> None:
        self.plans = list(plans)
        self.started = time.time()
        self._lock: IO[str] | None = None

    def lock(self) -> None:
        """Refuse a second run in this folder. Unlike Snakemake's lock, this dies with the run."""
        RESULTS.mkdir(exist_ok=True)
        self._lock = (RESULTS / ".lock").open("a")
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            sys.exit(f"{ERROR_MARK}another run is writing to {RESULTS.absolute()}. Wait for it.")

    def print_rankings(self) -> None:
        for plan in self.plans:
            ranking = Path(*plan.reported("pages"), "ranking.txt")
            if ranking.exists():
                text = ranking.read_text(encoding="utf-8")
                print(
                    f"\n{plan.name}\n{text}\n  Files: {RESULTS / plan.name}/ (open report.html)",
                    flush=True,
                )

    def _errors(self) -> list[str]:
        """What this run's jobs found wrong with their input."""
        found = []
        for plan in self.plans:
            logs = (RESULTS / plan.name / "logs").rglob("*.log")
            texts = (
                log.read_text(errors="replace")
                for log in logs
                if log.stat().st_mtime >= self.started
            )
            messages = {text.partition(ERROR_MARK)[2].strip() for text in texts} - {""}
            found += [f"Error in experiment {plan.name}: {message}" for message in messages]
        return found

    def filter(self, record: logging.LogRecord) -> bool:
        """Drop Snakemake's account of a failed command, if the job has given its own reason."""
        return not (record.getMessage().startswith(REPEATED) and self._errors())

    def print_errors(self) -> None:
        for message in self._errors():
            print(f"\n{message}\n", file=sys.stderr)
