"""Where one run of an experiment keeps each stage's files."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from dynsrm.config.experiment import Experiment
from dynsrm.data.origin import Source
from dynsrm.data.sizes import Sizes
from dynsrm.data.trajectory_file import read_trajectories
from dynsrm.errors import InputError
from dynsrm.families.base import ModelClass
from dynsrm.learn.hierarchy import hierarchy
from dynsrm.learn.learning import first_task, second_task
from dynsrm.learn.training import Task
from dynsrm.pipeline.data_job import DataJob
from dynsrm.pipeline.fingerprints import PACKAGE, code, contents, fingerprint
from dynsrm.pipeline.report_jobs import PageJob

RESULTS = Path("results")
STORE = "results/{experiment}/store"


@dataclass(frozen=True)
class Plan:
    """Each `…_key` is a hash of all that decides a stage's files, earlier stages included."""

    name: str
    experiment: Experiment
    scripts: Path
    # Whether the jobs can import torch, without which none can use a GPU.
    torch: bool = True

    def _code(self, script: str, member: type | None = None) -> str:
        return code(self.scripts / f"{script}.py", member)

    def path(self, *parts: str) -> str:
        return "/".join([STORE.format(experiment=self.name), *parts])

    def data_job(self, source: Source) -> DataJob:
        preparation = self.experiment.preparation(self.experiment.test_data is not None)
        return DataJob(source=source, preparation=preparation, digest=contents(*source.files()))

    def _source_key(self, source: Source, script: str) -> str:
        job = self.data_job(source).model_copy(update={"source": source.anonymous()})
        return fingerprint(job, self._code(script, type(source)))

    @cached_property
    def data_key(self) -> str:
        return self._source_key(self.experiment.data, "prepare_data")

    @cached_property
    def test_key(self) -> str:
        source = self.experiment.test_data
        return fingerprint(self.data_key, source and self._source_key(source, "prepare_test_data"))

    @cached_property
    def ranking_key(self) -> str:
        default = (
            code(PACKAGE / "learn" / "hierarchy.py") if self.experiment.classes is None else None
        )
        programs = (self._code("train_class"), self._code("rank_classes"), default)
        tasks = code(PACKAGE / "learn" / "learning.py")
        return fingerprint(self.data_key, self.experiment.without_data, tasks, *programs)

    @cached_property
    def result_key(self) -> str:
        programs = (self._code("score_classes"), self._code("certify_model"))
        return fingerprint(self.ranking_key, self.test_key, self.experiment.origin, *programs)

    @cached_property
    def report_key(self) -> str:
        programs = map(self._code, ("summarise_sweep", "write_report"))
        repeats = (plan.result_key for plan in self.repeats)
        return fingerprint(self.result_key, self.page_job, *repeats, *programs)

    @property
    def page_job(self) -> PageJob:
        given = {"data": self.experiment.data, "test_data": self.experiment.test_data}
        sources = {key: s.anonymous().model_dump(mode="json") for key, s in given.items() if s}
        return PageJob(name=self.name, study=self.experiment.without_data, sources=sources)

    @cached_property
    def repeats(self) -> list["Plan"]:
        """A sweep's runs. They share the experiment's store, and are not published."""
        sweep = self.experiment.sweep
        return [replace(self, experiment=repeat) for repeat in sweep.repeats] if sweep else []

    def assessed(self, name: str) -> str:
        return self.path("assessed", self.result_key, name)

    @property
    def scores(self) -> str:
        return self.path("scores", self.result_key, "scores.json")

    def reported(self, *stages: str) -> list[str]:
        """Folders, each laid out as the published results are. Only a sweep has `sweep`."""
        kept = (stage for stage in stages if stage != "sweep" or self.repeats)
        return [self.path("reports", self.report_key, stage) for stage in kept]

    @property
    def keys(self) -> set[str]:
        return {self.data_key, self.test_key, self.ranking_key, self.result_key, self.report_key}

    @property
    def train(self) -> str:
        return self.path("data", self.data_key, "train.nc")

    @property
    def test(self) -> str:
        if self.experiment.test_data is None:
            return self.path("data", self.data_key, "set_aside.nc")
        return self.path("test", self.test_key, "test.nc")

    @property
    def sizes_file(self) -> str:
        return self.path("data", self.data_key, "sizes.json")

    @property
    def ranking(self) -> str:
        return self.path("rankings", self.ranking_key, "ranking.json")

    @cached_property
    def sizes(self) -> Sizes:
        """Known only once the data are prepared."""
        return Sizes.model_validate_json(Path(self.sizes_file).read_bytes())

    @cached_property
    def tasks(self) -> dict[str, Task]:
        """Each class's first fit, by its folder's name."""
        classes = hierarchy(self.experiment, self.sizes)
        tasks = (first_task(model_class, self.experiment) for model_class in classes)
        return {self._folder(task): task for task in tasks}

    @cached_property
    def refusing(self) -> list[str]:
        """The folder of the first class whose settings name a signal that the data lack."""
        signals = None
        for folder, task in self.tasks.items():
            if type(task.model_class).check is not ModelClass.check:
                signals = signals or read_trajectories(self.train).signals
                try:
                    task.model_class.check(signals, task.training.feedthrough)
                except InputError:
                    return [folder]
        return []

    def _folder(self, task: Task) -> str:
        slug = re.sub(r"[^A-Za-z0-9_.=+-]", "-", task.model_class.label)[:100]
        key = fingerprint(
            task, second_task(task), self._code("train_class", type(task.model_class))
        )
        # The ending picks the rule, and so a cluster's partition.
        return f"{slug}-{key}{'.gpu' * (self.torch and task.wants_gpu(self.sizes))}"

    def fit(self, folder: str, stage: str = "classes") -> str:
        return self.path(stage, self.data_key, folder, "fit.json")

    def task(self, folder: str, refit: bool) -> Task:
        return second_task(self.tasks[folder]) if refit else self.tasks[folder]
