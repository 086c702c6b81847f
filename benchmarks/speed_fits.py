"""The CPU time of a solver alone."""

from types import SimpleNamespace
from unittest.mock import patch

from measure import cpu_seconds

from dynsrm.data.trajectories import Trajectories
from dynsrm.learn.training import Candidate, Task, train_class


def fit_seconds(task: Task, data: Trajectories) -> tuple[Candidate, float]:
    """The fit, and its solver's time as in summary.csv, but in CPU seconds."""
    with patch("dynsrm.learn.training.time", SimpleNamespace(perf_counter=cpu_seconds)):
        fit = train_class(task, data)
    return fit, fit.outcome.seconds
