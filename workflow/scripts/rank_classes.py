"""Compute the penalties, and select a class."""

from dynsrm.atomic import write_text
from dynsrm.data.netcdf import read_trajectories
from dynsrm.pipeline.jobs import job
from dynsrm.stages.selection import rank_classes
from dynsrm.stages.training import Candidate
from dynsrm.study import Study

with job(Study) as (study, (output, train_file, *fits)):
    candidates = [Candidate.load(path) for path in fits]
    ranking = rank_classes(candidates, read_trajectories(train_file), study)
    write_text(output, ranking.model_dump_json())
