"""Simulate or read the trajectories, check them, and set the test share aside."""

from dynsrm.data.sizes import Sizes
from dynsrm.data.trajectory_file import write_trajectories
from dynsrm.pipeline.data_job import DataJob
from dynsrm.pipeline.jobs import job
from dynsrm.storage.atomic import write_text

with job(DataJob) as (settings, (train_file, set_aside_file, sizes_file)):
    train, set_aside = settings.training_data()
    settings.require_unchanged()
    write_trajectories(train, train_file, padded=False)
    write_trajectories(set_aside, set_aside_file, padded=False)
    write_text(sizes_file, Sizes.survey(train).model_dump_json())
