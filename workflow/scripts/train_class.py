"""Fit one class."""

from dynsrm.data.trajectory_file import read_trajectories
from dynsrm.learn.training import Task, train_class
from dynsrm.pipeline.jobs import job

with job(Task) as (task, (output, train_file)):
    train = read_trajectories(train_file)
    task.model_class.check(train.signals, task.training.feedthrough)
    candidate = train_class(task, train)
    candidate.save(output)
    print(f"{task.model_class.label}: {candidate.outcome.status}")
