"""What a run says: a line of progress, then its results or its failures.

Snakemake's own account goes to its log file. A dry run, `--verbose` and `-p` still print it.
"""

import logging
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from snakemake.logging import ColorizingTextHandler, logger
from snakemake_interface_logger_plugins.common import LogEvent

from dynsrm.compute.progress import Progress
from dynsrm.errors import ERROR_MARK
from dynsrm.pipeline.jobs import FINAL, LESS_MEMORY
from dynsrm.pipeline.plan import RESULTS, Plan
from dynsrm.pipeline.report_jobs import PRINTED

PREAMBLE = (
    "Building DAG",
    "Using shell",
    "Assuming unrestricted",
    "Conda environments",
    "Updating check",
)
PREAMBLE_EVENTS = (LogEvent.WORKFLOW_STARTED, LogEvent.RESOURCES_INFO, LogEvent.RUN_INFO)
FAILURE_EVENTS = (LogEvent.JOB_ERROR, LogEvent.GROUP_ERROR)
REPEATED = re.compile("^RuleException|^Exiting because a job|At least one job did not complete")
# How a shell and Python report the signal that Linux sends when memory runs out.
KILLED = re.compile(r"exit status 137|SIGKILL")
# What Snakemake says on Ctrl-C, and on the signal of a plain `kill`.
STOPPING = ("Terminating processes on user request", "Will exit after finishing")


class Console:
    def __init__(self, plans: Iterable[Plan], workflow: Any) -> None:
        self.plans, self.workflow = list(plans), workflow
        self._progress: Progress | None = None
        # By job, why its latest attempt failed.
        self._failures: dict[int, str] = {}
        # The jobs among those that gave no reason.
        self._crashed: set[int] = set()
        self._killed = self._stopped = False
        shown = workflow.output_settings
        if workflow.is_main_process and not (shown.dryrun or shown.verbose or shown.printshellcmds):
            for handler in logger.handlers:
                if isinstance(handler, ColorizingTextHandler):
                    handler.addFilter(self._is_shown)

    def start(self) -> None:
        self._progress = Progress(len(self.workflow.dag))
        logger.addFilter(self._follow)

    def _is_shown(self, record: logging.LogRecord) -> bool:
        event, text = getattr(record, "event", None), record.getMessage()
        if self._progress is None:
            return not (event in PREAMBLE_EVENTS or text.startswith(PREAMBLE))
        routine = record.levelno < logging.WARNING and not text.startswith(STOPPING)
        if routine or event in FAILURE_EVENTS or REPEATED.search(text):
            return False
        self._progress.clear()
        return True

    def _follow(self, record: logging.LogRecord) -> bool:
        """It sees every record, whatever `--quiet` hides."""
        assert self._progress
        self._killed |= bool(KILLED.search(record.getMessage()))
        self._stopped |= record.getMessage().startswith(STOPPING)
        match about := vars(record):
            case {"event": LogEvent.JOB_INFO}:
                fit = about["wildcards"].get("model_class", "").rpartition("-")[0]
                self._progress.expect(len(self.workflow.dag))
                self._progress.begin(about["jobid"], fit or about["rule_name"].replace("_", " "))
            case {"event": LogEvent.JOB_FINISHED}:
                self._failures.pop(about["job_id"], None)
                self._progress.end(about["job_id"])
            # A group's error is followed by one for each member, whether or not that one ran.
            case {"event": LogEvent.JOB_ERROR, "indent": False}:
                self._fail(about, about["log"])
            case {"event": LogEvent.GROUP_ERROR}:
                members = about["job_error_info"]
                logs = [log for job in members for log in job["log"]] + about["aux_logs"]
                rules = " or ".join(sorted(job["rule_name"] for job in members))
                first = min(job["jobid"] for job in members)
                self._fail({"jobid": first, "rule_name": rules, "rule_msg": None}, logs)
        return True

    def _fail(self, job: dict[str, Any], logs: list[str]) -> None:
        """`logs` begins with the job's own, under its experiment's folder."""
        name = Path(logs[0]).parts[1] if logs else ""
        texts = [Path(log).read_text(errors="replace") for log in logs if Path(log).is_file()]
        if told := next((text for text in texts if ERROR_MARK in text), None):
            reason = told.partition(ERROR_MARK)[2].strip()
            self._crashed.discard(job["jobid"])
        else:
            self._crashed.add(job["jobid"])
            last = [text.strip().splitlines()[-1] for text in texts if text.strip()][:1]
            lines = [
                f"a job of {job['rule_name']} crashed.",
                job["rule_msg"],
                *last,
                *(f"Log: {log}" for log in logs),
            ]
            reason = "\n  ".join(filter(None, lines))
        self._failures[job["jobid"]] = f"Error in experiment {name}: {reason}"
        if told and FINAL in told:
            # Snakemake has no such setting. It logs a failure before it counts the attempts.
            for running in list(self.workflow.scheduler.running):
                if running.jobid == job["jobid"]:
                    running.attempt = running.restart_times + 1

    def finish(self) -> None:
        """The finished experiments' results, and then every failure."""
        if self._progress:
            self._progress.close()
        for plan in self.plans:
            ranking = Path(*plan.reported("pages"), PRINTED)
            if ranking.exists():
                text, folder = ranking.read_text(encoding="utf-8"), RESULTS / plan.name
                print(f"\n{plan.name}\n{text}\n  Files: {folder}/ (open report.html)", flush=True)
        if self._stopped:
            # A job that was interrupted ends as one that crashed does.
            self._failures = {k: v for k, v in self._failures.items() if k not in self._crashed}
        for message in dict.fromkeys(self._failures.values()):
            print(f"\n{message}", file=sys.stderr)
        if self._killed and self._failures:
            print(f"\nA job was killed, perhaps for lack of memory. {LESS_MEMORY}", file=sys.stderr)
        if self._stopped:
            print("\nThe run was stopped. Give the same command to go on.", file=sys.stderr)
