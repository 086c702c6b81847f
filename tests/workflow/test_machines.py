"""Runs on machines that lack something. A `sitecustomize` module takes it away."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.project import SMALL, Project

LINEAR = SMALL | {"classes": [{"family": "linear", "history": [1, 2]}]}
NO_TORCH = "import sys; sys.modules['torch'] = None\n"


@pytest.fixture
def machine(tmp_path, monkeypatch):
    def customise(code):
        (tmp_path / "site").mkdir()
        (tmp_path / "site" / "sitecustomize.py").write_text(code)
        monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"), prepend=os.pathsep)
        return Project(tmp_path / "project")

    return customise


def dynsrm_run(project):
    command = [Path(sys.executable).with_name("dynsrm"), "run", "my.yaml", "--cores", "2"]
    return subprocess.run(command, cwd=project.folder, capture_output=True, text=True)


def test_jobs_larger_than_the_memory_run_one_at_a_time_even_without_flock(machine):
    project = machine("""
import errno, fcntl, psutil, runpy, types
def note(path, event):
    with open("events", "a") as file:
        file.write(event * ("train_class" in path))
def noted(path, *arguments, run=runpy.run_path, **keywords):
    note(path, "(")
    run(path, *arguments, **keywords)
    note(path, ")")
runpy.run_path = noted
psutil.virtual_memory = lambda: types.SimpleNamespace(available=900 * 10**6)
def flock(*_):
    raise OSError(errno.ENOSYS, "Function not implemented")
fcntl.flock = flock
""")
    project.configure(LINEAR)
    done = dynsrm_run(project)
    assert done.returncode == 0, done.stderr
    assert (project.folder / "events").read_text() == "()()()"
    assert done.stderr.count("Going on without the lock") == 1


@pytest.mark.parametrize(
    ("options", "megabytes"), [([], "900"), (["--resources", "mem_mb=950"], "950")]
)
def test_snakemake_keeps_to_the_memory_unless_told_otherwise(machine, options, megabytes):
    project = machine(
        "import psutil, types\n"
        "psutil.virtual_memory = lambda: types.SimpleNamespace(available=900 * 10**6)"
    )
    output = project.run(LINEAR, "--dry-run", *options).output
    assert set(re.findall(r"mem_mb=(\d+)", output)) == {megabytes}


@pytest.mark.parametrize("death", ["os.kill(os.getpid(), 9)", "np.empty(2**55)"])
def test_a_job_that_runs_out_of_memory_says_so(tmp_path, death):
    (tmp_path / "mine.py").write_text(f"import os, numpy as np\ndef step(x): {death}\n")
    data = {"system": "mine.py:step", "start": {"low": [-1], "high": [1]}}
    output = Project(tmp_path).run({"data": data}, "--retries", "0", succeed=False).output
    assert "memory" in "".join(output.splitlines()[-8:]).lower()


@pytest.mark.parametrize("folder", ["project", "results", "trial"])
def test_a_read_only_folder_is_named(machine, folder):
    project = machine(f"""
import os
access = os.access
os.access = lambda path, mode, **options: access(path, mode, **options) and not (
    mode & os.W_OK and os.path.basename(os.path.abspath(path)) == {folder!r}
)
""")
    project.configure(LINEAR)
    project.results.mkdir(parents=True)
    done = dynsrm_run(project)
    assert done.returncode == 1
    assert f"{folder} is read-only" in done.stderr
    assert "Traceback" not in done.stderr


def test_cuda_without_torch_is_refused_before_any_job(machine):
    project = machine(NO_TORCH).run(LINEAR | {"device": "cuda"}, succeed=False)
    assert "pip install torch" in project.output
    assert not project.results.exists()
