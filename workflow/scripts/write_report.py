"""Write the table of classes, the claims, the figures and the page."""

from pathlib import Path

from dynsrm.pipeline.jobs import job
from dynsrm.pipeline.report_jobs import PageJob
from dynsrm.pipeline.stored import read_result
from dynsrm.report.page import write_report
from dynsrm.storage.atomic import atomic

with job(PageJob) as (settings, (folder, *inputs)), atomic(folder) as temporary:
    figures = [path for drawn in filter(Path.is_dir, inputs) for path in drawn.rglob("*.png")]
    result = read_result(settings.study, list(filter(Path.is_file, inputs)))
    write_report(result, settings.name, temporary, settings.sources, figures)
