"""Fit one class."""

from dynsrm.data.netcdf import read_trajectories
from dynsrm.pipeline.jobs import job
from dynsrm.stages.training import Task, train_class

with job(Task) as (task, (output, train_file)):
    candidate = train_class(task, read_trajectories(train_file))
    candidate.save(output)
    print(f"{task.model_class.label}: {candidate.outcome.status}")
