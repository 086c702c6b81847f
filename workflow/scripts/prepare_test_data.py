"""Simulate or read the test trajectories, and check them against the training data."""

from dynsrm.data.trajectory_file import read_trajectories, write_trajectories
from dynsrm.pipeline.data_job import DataJob
from dynsrm.pipeline.jobs import job

with job(DataJob) as (settings, (output, train_file)):
    test = settings.test_data(read_trajectories(train_file))
    settings.require_unchanged()
    write_trajectories(test, output, padded=False)
