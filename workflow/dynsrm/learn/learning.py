"""All that is learned from the training data, frozen before any test data are seen."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass

from dynsrm.compute.progress import Progress
from dynsrm.config.study import Study
from dynsrm.data.trajectories import Trajectories
from dynsrm.families.base import ModelClass
from dynsrm.learn.finals import FRAGILITY
from dynsrm.learn.holdout import Holdout
from dynsrm.learn.selection import Ranking, rank_classes
from dynsrm.learn.side_by_side import train_classes
from dynsrm.learn.training import Candidate, Task
from dynsrm.model.model import Model

# A refit with this many times the first fit's error on the validation rows is not kept.
WORSE_REFIT = 2
# An error below this share of the states' range tells nothing about a fit.
ROUNDING = 1e-11


def first_task(model_class: ModelClass, study: Study) -> Task:
    """The fit by which a class competes."""
    return Task(
        model_class=model_class.under(study.select),
        training=study.training,
        validated=study.select == "validation",
        draft=study.select == "validation" and study.classes is None and study.effort != "thorough",
        proposed=study.classes is None,
    )


def second_task(first: Task) -> Task:
    """The winner's other fit: on all training data, or, after SRM, with some held out."""
    changes = {"validated": not first.validated, "draft": False, "stressed": first.validated}
    return first.model_copy(update=changes)


@dataclass(frozen=True)
class Learned:
    """Every class's first fit, their ranking, and the winner's second fit."""

    candidates: Sequence[Candidate]
    ranking: Ranking
    refit: Candidate

    def _winners(self, validated: bool) -> Candidate:
        fits = (self.candidates[self.ranking.winner], self.refit)
        return next(fit for fit in fits if fit.outcome.task.validated == validated)

    @property
    def final(self) -> Candidate:
        """The winner, fitted to all the training data, unless that is much worse or less safe."""
        whole, first = self._winners(validated=False), self.candidates[self.ranking.winner]
        if whole.model is None:
            return first
        sizes = whole.model.region.sizes[: whole.model.dynamics.outputs]
        rounding = float(whole.outcome.task.training.loss(ROUNDING * sizes))
        # It has seen the validation rows, so doing much worse there means a poor local optimum.
        allowed = 1 / FRAGILITY if whole.outcome.fragile > self.ranking.fragile else WORSE_REFIT
        worse = whole.outcome.check_error > allowed * first.outcome.check_error + rounding
        return first if worse else whole

    @property
    def model(self) -> Model:
        assert self.final.model, "a failed class cannot win"
        return self.final.model

    @property
    def fragile(self) -> bool:
        """Whether the model blew up in a trial that is harder than the training data."""
        return self.final.outcome.fragile if self.final is self.refit else self.ranking.fragile

    @property
    def horizon(self) -> int:
        return self.final.outcome.horizon

    @property
    def validated(self) -> Candidate:
        """The winner's fit that left the validation rows out."""
        return self._winners(validated=True)

    @property
    def models(self) -> list[Model | None]:
        """Each class's model, with the final one in the winner's place."""
        winner = self.ranking.winner
        return [self.model if i == winner else c.model for i, c in enumerate(self.candidates)]


def learn(
    classes: Sequence[ModelClass], train: Trajectories, study: Study, cores: int | None = None
) -> Learned:
    """Without the workflow, what the rules `train_class` and `rank_classes` do."""
    for model_class in classes:
        model_class.check(train.signals, study.feedthrough)
    tasks = [first_task(model_class, study) for model_class in classes]
    holdout = Holdout(train, study.seed)
    with closing(Progress(len(tasks) + 1)) as progress:
        candidates = train_classes(tasks, holdout, cores, progress)
        ranking = rank_classes(candidates, holdout, study)
        first, task = candidates[ranking.winner], second_task(tasks[ranking.winner])
        if first.outcome.optimism is None:
            return Learned(candidates, ranking, *train_classes([task], holdout, 1, progress))
    # It has seen all the rows already, so a second fit would only repeat the first.
    changes = {"task": task, "validation": None, "fragile": ranking.fragile}
    return Learned(
        candidates, ranking, Candidate(first.outcome.model_copy(update=changes), first.model)
    )
