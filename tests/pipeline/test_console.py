from types import SimpleNamespace
from unittest.mock import MagicMock

from snakemake.logging import logger
from snakemake_interface_logger_plugins.common import LogEvent

from dynsrm.pipeline.console import Console


def test_a_groups_failure_is_told_once_with_the_clusters_log(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(logger, "filters", [])
    (tmp_path / "slurm.log").write_text("Detected 1 oom_kill event\n")
    console = Console(
        [], SimpleNamespace(output_settings=MagicMock(), is_main_process=True, dag=[])
    )
    console.start()
    # The records of Snakemake's `GroupJob.log_error`.
    members = [
        {"jobid": at, "rule_name": rule, "rule_msg": None, "log": [f"results/tank/{rule}.log"]}
        for at, rule in enumerate(["score_classes", "write_report"])
    ]
    group = {"event": LogEvent.GROUP_ERROR, "job_error_info": members, "aux_logs": ["slurm.log"]}
    logger.error("Error in group", extra=group)
    for member in members:
        logger.error("Error in rule", extra=member | {"event": LogEvent.JOB_ERROR, "indent": True})
    console.finish()
    told = capsys.readouterr().err
    assert told.count("Error in experiment tank") == 1
    assert "oom_kill" in told and "Log: slurm.log" in told
