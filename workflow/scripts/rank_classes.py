"""Compute the penalties, and select a class."""

from dynsrm.config.study import Study
from dynsrm.data.trajectory_file import read_trajectories
from dynsrm.learn.holdout import Holdout
from dynsrm.learn.selection import rank_classes
from dynsrm.learn.training import Candidate
from dynsrm.pipeline.jobs import job
from dynsrm.storage.atomic import write_text

with job(Study) as (study, (output, train_file, *fits)):
    candidates = [Candidate.load(path) for path in fits]
    ranking = rank_classes(candidates, Holdout(read_trajectories(train_file), study.seed), study)
    write_text(output, ranking.model_dump_json())
