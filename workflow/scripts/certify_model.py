"""Make the claims about the selected model."""

from dynsrm.assessment.certificate import certify_learned
from dynsrm.config.experiment import Experiment
from dynsrm.data.trajectory_file import read_trajectories
from dynsrm.pipeline.jobs import job
from dynsrm.pipeline.stored import read_learned

with job(Experiment) as (experiment, (output, _, train_file, test_file, *learned)):
    train, test = read_trajectories(train_file), read_trajectories(test_file)
    certify_learned(read_learned(learned), train, test, experiment, experiment.origin).save(output)
