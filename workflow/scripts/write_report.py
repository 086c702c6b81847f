"""Write the table of classes, the claims, the figures and the page."""

from pathlib import Path

from dynsrm.pipeline.jobs import job
from dynsrm.pipeline.report_jobs import PRINTED, PageJob
from dynsrm.pipeline.stored import read_result
from dynsrm.report.console_text import brief_text
from dynsrm.report.page import write_report
from dynsrm.storage.atomic import atomic, write_text

with job(PageJob) as (settings, (folder, *inputs)), atomic(folder) as temporary:
    figures = [path for drawn in filter(Path.is_dir, inputs) for path in drawn.rglob("*.png")]
    result = read_result(settings.study, list(filter(Path.is_file, inputs)))
    write_report(result, settings.name, temporary, settings.sources, figures)
    write_text(temporary / PRINTED, brief_text(result))
