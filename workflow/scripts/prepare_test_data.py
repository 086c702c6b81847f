"""Simulate or read the test trajectories, and check them against the training data."""

from dynsrm.data.netcdf import read_trajectories, write_trajectories
from dynsrm.pipeline.data_job import DataJob
from dynsrm.pipeline.jobs import job
from dynsrm.stages.preparation import prepare_test_data

with job(DataJob) as (settings, (output, train_file)):
    data = settings.source.load(settings.preparation.seed, "test data")
    train = read_trajectories(train_file)
    test = prepare_test_data(data, train, settings.preparation, settings.origin)
    write_trajectories(test, output)
