"""The Snakefile's view of a config: from a job's wildcards to its inputs and settings."""

import os
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from dynsrm.compute.devices import has_torch, require_library
from dynsrm.config.experiment import Experiment
from dynsrm.errors import InputError
from dynsrm.families.base import Cost
from dynsrm.learn.selection import Ranking
from dynsrm.learn.training import Task
from dynsrm.pipeline import warm_process
from dynsrm.pipeline.plan import RESULTS, Plan
from dynsrm.pipeline.publishing import renewal
from dynsrm.pipeline.report_jobs import SweepJob
from dynsrm.pipeline.resources import Request
from dynsrm.pipeline.store import prepare_results

# By its full path, since an active virtual environment can come first on PATH; and without the
# user's site-packages.
CONDA_PYTHON = ["sh", "-c", 'exec "$CONDA_PREFIX/bin/python" -s "$@"', "sh"]
CHANGED = (
    "is not part of this config any more: the config, the data or the code changed while the "
    "job was waiting. Run the same command again."
)


class Plans:
    """Methods that take `wildcards` are the rules' input and params functions."""

    def __init__(
        self, experiments: Mapping[str, Experiment], root: Path, checkpoints: Any, isolated: bool
    ) -> None:
        self.root, self.checkpoints, self.isolated = root, checkpoints, isolated
        scripts, torch = root / "workflow" / "scripts", isolated or has_torch()
        self.main = {name: Plan(name, given, scripts, torch) for name, given in experiments.items()}
        for plan in self.main.values():
            if not isolated:
                require_library(plan.experiment.device)
            _refuse_results_as_data(plan, self.main)
        self._renewals: dict[str, list[str]] = {}
        self._unwarned: dict[str, Plan] = {}
        self._by_key: dict[tuple[str, str], list[Plan]] = defaultdict(list)
        for main in self.main.values():
            for plan in (main, *main.repeats):
                for key in plan.keys:
                    self._by_key[plan.name, key].append(plan)

    def check_results(self) -> None:
        """Find out what is damaged or out of date. This is for the run, and not for its jobs."""
        prepare_results(self.main.values())
        self._unwarned = dict(self.main)
        for name, plan in self.main.items():
            self._renewals[name] = renewal(plan.report_key, RESULTS / name)

    @property
    def _environment(self) -> dict[str, str]:
        """In which scripts run against the module beside the Snakefile."""
        inherited = None if self.isolated else os.environ.get("PYTHONPATH")
        search = os.pathsep.join(filter(None, [str(self.root / "workflow"), inherited]))
        # Without cached bytecode, compiling dynsrm would be a third of each job's start-up.
        return {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPATH": search}

    def script(self, name: str) -> list[str]:
        """The command that runs a script."""
        scripts = self.root / "workflow" / "scripts"
        python = (
            CONDA_PYTHON if self.isolated else [sys.executable, "-S", str(scripts / "launch.py")]
        )
        settings = map("=".join, self._environment.items())
        return ["env", *settings, *python, str(scripts / f"{name}.py")]

    def warm_up(self) -> None:
        """For a run whose jobs share this machine and this Python."""
        if sys.platform == "linux" and not self.isolated:
            self._warm = warm_process.start(self._environment)

    def of(self, wildcards: Any) -> Plan:
        """A job finds its settings by the hash in its name, so the two always agree."""
        key = wildcards.get("key")
        if key is None:
            return self.main[wildcards.get("experiment")]
        for plan in self._by_key[wildcards.experiment, key]:
            if (folder := wildcards.get("model_class")) is None or folder in plan.tasks:
                return plan
        raise InputError(f"{'/'.join(wildcards)} {CHANGED}")

    def study(self, wildcards: Any) -> str:
        return self.of(wildcards).experiment.without_data.model_dump_json()

    def task(self, wildcards: Any) -> Task:
        return self.of(wildcards).task(wildcards.model_class, refit=wildcards.stage == "refits")

    def data_job(self, wildcards: Any, key: str) -> str:
        plan = self.of(wildcards)
        return plan.data_job(getattr(plan.experiment, key)).model_dump_json()

    def fits(self, wildcards: Any) -> list[str]:
        """Each class's first fit. The default hierarchy and the resources wait for the data."""
        plan = self.of(wildcards)
        self.checkpoints.prepare_data.get(experiment=plan.name, key=plan.data_key)
        if plan is self._unwarned.get(plan.name):
            del self._unwarned[plan.name]
            for text in plan.sizes.warnings:
                print(f"Warning in experiment {plan.name}: {text}", file=sys.stderr, flush=True)
        # A class that refuses the data ends its job with the reason, and no other class trains.
        return [plan.fit(folder) for folder in plan.refusing or plan.tasks]

    def learned(self, wildcards: Any) -> list[str]:
        """The ranking, the winner's second fit, and all first fits."""
        plan, fits = self.of(wildcards), self.fits(wildcards)
        self.checkpoints.rank_classes.get(experiment=plan.name, key=plan.ranking_key)
        winner = Ranking.model_validate_json(Path(plan.ranking).read_bytes()).winner
        return [plan.ranking, plan.fit(list(plan.tasks)[winner], "refits"), *fits]

    def result(self, wildcards: Any) -> list[str]:
        """The data, the test scores, the certificate, and what was learned."""
        plan = self.of(wildcards)
        assessed = plan.scores, plan.assessed("certificate.json")
        return [plan.train, plan.test, *assessed, *self.learned(wildcards)]

    def repeats(self, wildcards: Any) -> list[str]:
        """Each repeat's ranking, test scores and certificate."""
        return [
            path
            for plan in self.of(wildcards).repeats
            for path in (plan.ranking, plan.scores, plan.assessed("certificate.json"))
        ]

    def sweep(self, wildcards: Any) -> str:
        sweep = self.of(wildcards).experiment.sweep
        assert sweep
        seeds = [repeat.seed for repeat in sweep.repeats]
        return SweepJob(key=sweep.key, sizes=sweep.sizes, seeds=seeds).model_dump_json()

    def request(self, wildcards: Any) -> Request:
        """For a job that follows the data's."""
        plan = self.of(wildcards)
        if not Path(plan.sizes_file).exists():
            return Request(Cost(0, 0), 0)
        return Request.of(
            plan.sizes, self.task(wildcards) if wildcards.get("model_class") else None
        )

    def data_request(self, wildcards: Any, key: str) -> Request:
        """The test data's job also reads the training data, and searches both for overlaps."""
        experiment = self.of(wildcards).experiment
        values = experiment.data.estimated_values()
        if key == "test_data" and experiment.test_data:
            training = max(values, self.request(wildcards).data_values)
            values = training + experiment.test_data.estimated_values()
        return Request(Cost(2e4 * values, 0), values)

    def megabytes(self, wildcards: Any, attempt: int) -> int:
        return self.request(wildcards).megabytes(attempt)

    def minutes(self, wildcards: Any, attempt: int) -> int:
        return self.request(wildcards).minutes(attempt)

    def stored(self, name: str) -> Callable[[Any], list[str]]:
        """An input function of the files behind an experiment's results.

        Snakemake builds a missing file only if a job that it runs anyway asks for it.
        """
        wildcards = {"experiment": name}
        return lambda _: [
            *self.result(wildcards),
            *self.repeats(wildcards),
            *self.main[name].reported("sweep", "pages"),
        ]

    def published(self, wildcards: Any) -> dict[str, list[str]]:
        """The stored files that get fixed names."""
        plan = self.of(wildcards)
        return {
            "files": [plan.train, plan.test, plan.assessed("model.nc")],
            "folders": plan.reported("sweep", "pages"),
            "renewal": self._renewals.get(plan.name, []),
        }


def _refuse_results_as_data(plan: Plan, names: Iterable[str]) -> None:
    sources = filter(None, (plan.experiment.data, plan.experiment.test_data))
    folders = {(RESULTS / name).resolve() for name in names}
    for path in (path for source in sources for path in source.files()):
        if folders & set(path.resolve().parents):
            raise InputError(
                f"experiments.{plan.name} reads {path}, in a folder that this run overwrites. Copy "
                "the file out of it, or rename the experiment."
            )
