"""Measure every class, and the baselines, on the test data."""

from dynsrm.assessment.scoring import score_classes
from dynsrm.config.study import Study
from dynsrm.data.trajectory_file import read_trajectories
from dynsrm.pipeline.jobs import job
from dynsrm.pipeline.stored import read_learned
from dynsrm.storage.atomic import write_text

with job(Study) as (study, (output, train_file, test_file, *learned)):
    train, test = read_trajectories(train_file), read_trajectories(test_file)
    write_text(output, score_classes(read_learned(learned), train, test, study).model_dump_json())
