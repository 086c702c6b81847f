"""Fit one class."""

from dynsrm.data.trajectory_file import read_trajectories
from dynsrm.learn.training import Task, train_class
from dynsrm.pipeline.jobs import job

with job(Task) as (task, (output, train_file)):
    candidate = train_class(task, read_trajectories(train_file))
    candidate.save(output)
    print(f"{task.model_class.label}: {candidate.outcome.status}")
