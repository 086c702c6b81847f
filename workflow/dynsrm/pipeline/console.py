"""What a run does at its start and says at its end."""

import logging
import re
import sys
import time
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from dynsrm.compute.locks import try_lock
from dynsrm.errors import ERROR_MARK
from dynsrm.pipeline.jobs import LESS_MEMORY
from dynsrm.pipeline.plan import RESULTS, Plan
from dynsrm.pipeline.store import LOCK

REPEATED = ("RuleException", "Trying to restart", "Exiting because a job")
# How a shell and Python report the signal that Linux sends when memory runs out.
KILLED = re.compile(r"exit status 137|SIGKILL")


class Console:
    def __init__(self, plans: Iterable[Plan]) -> None:
        self.plans = list(plans)
        self.started = time.time()
        self._held = ExitStack()
        self._killed = False

    def lock(self) -> None:
        """Refuse a second run in this folder. Unlike Snakemake's lock, this dies with the run."""
        RESULTS.mkdir(exist_ok=True)
        if not self._held.enter_context(try_lock(LOCK)):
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
        self._killed |= bool(KILLED.search(record.getMessage()))
        return not (record.getMessage().startswith(REPEATED) and self._errors())

    def print_errors(self) -> None:
        for message in self._errors():
            print(f"\n{message}\n", file=sys.stderr)
        if self._killed:
            print(
                f"\nA job was killed, perhaps for lack of memory. {LESS_MEMORY}\n", file=sys.stderr
            )
