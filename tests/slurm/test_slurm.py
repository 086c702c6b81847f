import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
import pytest

from tests.project import SMALL, Project

pytestmark = pytest.mark.skipif(
    not (shutil.which("slurmctld") and shutil.which("munged") and os.geteuid() == 0),
    reason="needs root, and Debian's slurm-wlm and munge",
)
QUICKLY = ["--slurm-init-seconds-before-status-checks", "1", "--seconds-between-status-checks", "1"]


@pytest.fixture
def cluster(monkeypatch):
    if not socket.gethostbyname(socket.gethostname()).startswith("127."):
        pytest.skip("SLURM would listen on this host's own address, which is not loopback")
    script = Path(__file__).with_name("cluster.sh")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        try:
            subprocess.run([script, "start", folder], check=True)
            monkeypatch.setenv("PATH", f"{folder}/bin:{os.environ['PATH']}")
            yield
        finally:
            subprocess.run([script, "stop", folder], check=True)


def jobs():
    """The id, the partition, the GPUs, the megabytes and the rule of each job so far."""
    columns = "--Format=JobID:|,Partition:|,tres-per-job:|,MinMemory:|,Comment:|"
    command = ["squeue", "--noheader", "--states=all", "--sort=i", columns]
    return [line.split("|") for line in subprocess.check_output(command, text=True).splitlines()]


def test_a_run_on_slurm(cluster, tmp_path):
    # Enough samples and centres to ask for a GPU, of a kernel whose low rank keeps the fit quick.
    large = {"family": "polynomial_kernel", "degree": 1, "centres": 2500}
    experiment = SMALL | {
        "data": {"system": "double_pendulum", "trajectories": 40_000},
        "classes": [{"family": "linear"}, large],
        "loss": "squared",
    }
    project = Project(tmp_path / "cluster")
    command = [Path(sys.executable).with_name("dynsrm"), "run", "my.yaml", "--slurm", *QUICKLY]

    def submit(experiment):
        project.configure(experiment)
        return subprocess.Popen(command, cwd=project.folder)

    with submit(experiment) as run:
        while run.poll() is None and not (training := [job for job in jobs() if job[1] == "gpu"]):
            time.sleep(0.1)
        subprocess.run(["scancel", training[0][0]], check=True)
    assert run.returncode == 0

    first, retry = [job for job in jobs() if job[1] == "gpu" and "classes" in job[4]]
    assert "polynomial_kernel" in retry[4]
    assert "gpu:1" in retry[2]
    assert first[3] != retry[3]
    assert {job[1] for job in jobs() if "_linear-" in job[4]} == {"cpu"}
    local = Project(tmp_path / "local").run(experiment)
    pd.testing.assert_frame_equal(project.summary, local.summary, rtol=1e-6)

    before = len(jobs())
    worse = {"family": "gaussian_kernel", "gamma": 1e-5, "norm": 20, "centres": 5, "tolerance": 0}
    assert submit(experiment | {"classes": [*experiment["classes"], worse]}).wait() == 0
    added = [job[4] for job in jobs()[before:]]
    assert sum("train_class" in rule for rule in added) == 1
    assert len(added) == 2
