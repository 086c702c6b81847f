"""Draw the figures."""

from dynsrm.config.study import Study
from dynsrm.pipeline.jobs import job
from dynsrm.pipeline.stored import read_result
from dynsrm.report.figures import draw_figures
from dynsrm.storage.atomic import atomic

with job(Study) as (study, (folder, *inputs)), atomic(folder) as temporary:
    draw_figures(read_result(study, inputs), temporary)
