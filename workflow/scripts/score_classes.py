"""Measure every class on the test data."""

from dynsrm.atomic import write_text
from dynsrm.data.netcdf import read_trajectories
from dynsrm.pipeline.jobs import job
from dynsrm.pipeline.stored import read_learned
from dynsrm.stages.scoring import Scores, score_model
from dynsrm.study import Study

with job(Study) as (study, (output, test_file, *learned)):
    test = read_trajectories(test_file)
    scores = [score_model(model, test, study.loss) for model in read_learned(learned).models]
    write_text(output, Scores(scores=scores).model_dump_json())
