import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.project import ROOT, SMALL, Project

INSTALLED = os.environ.get("DYNSRM_ENVIRONMENT")
pytestmark = pytest.mark.skipif(
    not (INSTALLED and shutil.which("conda") and shutil.which("micromamba")),
    reason="needs conda, micromamba, and a built wheel in DYNSRM_ENVIRONMENT, as in .ci/run",
)


def test_an_installed_dynsrm_runs_its_jobs_in_conda_and_apart_from_the_host(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import json, sys\nimport numpy, torch\n"
        f"json.dump([numpy.__file__, sys.path], open({str(tmp_path / 'seen.json')!r}, 'w'))\n"
        "def step(x): return 0.5 * x\n"
    )
    data = {"system": "mine.py:step", "start": {"low": [-1], "high": [1]}, "trajectories": 30}
    project = Project(tmp_path)
    project.configure({"data": data, "classes": SMALL["classes"]})
    [host] = Path(INSTALLED).glob("lib/python*/site-packages")
    programs = Path(INSTALLED) / "bin"
    done = subprocess.run(
        [programs / "dynsrm", "run", "my.yaml", "--sdm", "conda"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": "/inherited", "PATH": f"{programs}:{os.environ['PATH']}"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert project.summary["selected"].sum() == 1
    numpy, search = json.loads((tmp_path / "seen.json").read_text())
    assert Path(numpy).is_relative_to(tmp_path / ".snakemake" / "conda")
    assert not {str(host), "/inherited"} & set(search)


def test_the_cuda_environment_resolves_without_a_gpu(tmp_path):
    command = ["micromamba", "create", "--dry-run", "--yes", "--prefix", tmp_path / "env"]
    done = subprocess.run(
        [*command, "--file", ROOT / "envs" / "cuda.yaml"],
        env=os.environ | {"CONDA_OVERRIDE_CUDA": ""},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
