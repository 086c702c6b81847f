"""Simulate or read the test trajectories, and check them against the training data."""

from dynsrm.data.netcdf import read_trajectories, write_trajectories
from dynsrm.pipeline.jobs import job
from dynsrm.stages.loading import DataJob

with job(DataJob) as (settings, (output, train_file)):
    write_trajectories(settings.test_data(read_trajectories(train_file)), output)
