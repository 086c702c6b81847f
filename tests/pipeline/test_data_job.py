import subprocess
import sys

from dynsrm.config.experiment import parse_experiment
from dynsrm.pipeline.plan import Plan
from tests.project import ROOT


def test_data_that_are_edited_during_a_run_are_not_stored_under_the_old_name(tmp_path):
    (tmp_path / "d.csv").write_text("a\n" + "".join(f"{row**2}\n" for row in range(20)))
    experiment = parse_experiment({"data": {"file": "d.csv", "states": "a"}}, tmp_path, "")
    scripts = ROOT / "workflow" / "scripts"
    job = Plan("trial", experiment, scripts).data_job(experiment.data).model_dump_json()
    (tmp_path / "d.csv").write_text("a\n" + "".join(f"{row**3}\n" for row in range(20)))
    command = [sys.executable, scripts / "prepare_data.py", "train.nc", "test.nc", "sizes.json"]
    done = subprocess.run(command, input=job, cwd=tmp_path, capture_output=True, text=True)
    assert "changed during the run" in done.stderr
    assert not (tmp_path / "train.nc").exists()
