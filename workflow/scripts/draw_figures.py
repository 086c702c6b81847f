"""Draw the figures."""

from dynsrm.atomic import atomic
from dynsrm.pipeline.jobs import job
from dynsrm.pipeline.stored import read_result
from dynsrm.report.figures import draw_figures
from dynsrm.study import Study

with job(Study) as (study, (folder, *inputs)), atomic(folder) as temporary:
    draw_figures(read_result(study, inputs), temporary)
