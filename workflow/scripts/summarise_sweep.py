"""Gather a sweep's repeats, and fit their slopes."""

from dynsrm.pipeline.jobs import job
from dynsrm.pipeline.report_jobs import SweepJob
from dynsrm.report.sweep import Repeat, write_sweep
from dynsrm.storage.atomic import atomic

with job(SweepJob) as (sweep, (folder, *files)), atomic(folder) as temporary:
    columns = (sweep.sizes, sweep.seeds, files[0::3], files[1::3], files[2::3])
    write_sweep(sweep.key, list(map(Repeat.read, *columns)), temporary)
