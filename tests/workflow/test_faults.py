import os
import signal
import subprocess
import time

import pandas as pd
import psutil
import yaml

from tests.project import ROOT, SMALL, Project

EXPERIMENT = SMALL | {
    "classes": [
        {"family": "gaussian_kernel", "gamma": [0.01, 0.1, 1, 5]},
        {"family": "linear", "history": 9},
    ]
}


def test_a_killed_run_resumes_and_a_second_run_is_refused(tmp_path):
    project = Project(tmp_path / "killed")
    project.configure(EXPERIMENT)
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    run = subprocess.Popen(project.command(), cwd=project.folder, start_new_session=True, **quiet)
    try:
        while run.poll() is None and len(project.fits()) < 4:
            time.sleep(0.02)
        os.killpg(run.pid, signal.SIGSTOP)
        assert "another run is writing" in project.run(succeed=False).output
    finally:
        os.killpg(run.pid, signal.SIGKILL)
        run.wait()
    oldest = min(project.fits().items(), key=lambda fit: fit[1])
    assert oldest in project.run().fits().items()
    pd.testing.assert_frame_equal(
        project.summary, Project(tmp_path / "calm").run(EXPERIMENT).summary
    )
    assert project.summary["status"][4].startswith("failed")


def test_a_crash_is_retried_and_a_full_disk_is_not_cached(tmp_path):
    project = Project(tmp_path, own_code=True)
    script = project.root / "workflow" / "scripts" / "train_class.py"
    faults = """
import os, resource
if os.path.exists("crash"):
    os.remove("crash")
    os.abort()
if os.path.exists("full"):
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
"""
    script.write_text(faults + script.read_text())
    experiment = SMALL | {"classes": [{"family": "gaussian_kernel"}]}
    (tmp_path / "full").touch()
    assert not project.run(experiment, succeed=False).fits()
    assert "File too large" in "".join(project.output.splitlines()[-6:])
    (tmp_path / "full").rename(tmp_path / "crash")
    assert project.run().summary["status"].tolist() == ["optimal"]


def test_a_fault_in_the_data_is_told_once_and_without_snakemakes_traceback(tmp_path):
    (tmp_path / "d.csv").write_text("a\n1\n2\nthree\n4\n5\n")
    output = Project(tmp_path).run({"data": {"file": "d.csv", "states": "a"}}, succeed=False).output
    assert output.count('"three" is not a number') == 1
    assert "RuleException" not in output


def test_bad_data_are_not_retried_and_hide_no_other_crash(tmp_path):
    (tmp_path / "d.csv").write_text("a\n1\n2\nthree\n4\n5\n")
    project = Project(tmp_path, own_code=True)
    script = project.root / "workflow" / "scripts" / "prepare_data.py"
    fault = """import sys
open("attempts", "a").write(sys.argv[1].split("/")[1] + " ")
assert "crashing" not in sys.argv[1], "a bug"
"""
    script.write_text(fault + script.read_text())
    experiments = {"typo": {"data": {"file": "d.csv", "states": "a"}}, "crashing": SMALL}
    (tmp_path / "my.yaml").write_text(yaml.safe_dump({"experiments": experiments}))
    output = project.run(succeed=False).output
    assert sorted((tmp_path / "attempts").read_text().split()) == [*["crashing"] * 3, "typo"]
    assert '"three" is not a number' in output and "AssertionError: a bug" in output
    assert len(output.splitlines()) < 12


def test_ctrl_c_ends_a_job_that_does_not_notice_it_and_is_no_crash(tmp_path):
    (tmp_path / "deaf.py").write_text("""import os, pathlib, signal, time
def step(x):
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    pathlib.Path(f"{os.getpid()}.pid").touch()
    time.sleep(100)
""")
    project = Project(tmp_path)
    data = {"system": "deaf.py:step", "start": {"low": [0], "high": [1]}}
    project.configure({"data": data, "classes": [{"family": "linear"}]})
    run = subprocess.Popen(
        project.command(),
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # A shell's background jobs, as a test run may be, inherit that the signal is ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while run.poll() is None and not list(tmp_path.glob("*.pid")):
        time.sleep(0.02)
    job = psutil.Process(int(next(tmp_path.glob("*.pid")).stem))
    os.killpg(run.pid, signal.SIGINT)
    output = run.communicate()[1]
    job.wait(30)
    assert "The run was stopped" in output and "crashed" not in output


def test_a_misspelt_name_in_equations_is_refused_before_any_class_trains(tmp_path):
    data = {"file": str(ROOT / "examples" / "tank.csv"), "trajectory": "run", "time": "time"}
    own = {"family": "equations", "equations": ["dlevel/dt = pump - k*levl"], "parameters": ["k"]}
    experiment = {
        "data": data | {"states": ["level"], "inputs": ["pump"]},
        "classes": [{"family": "linear"}, own],
    }
    project = Project(tmp_path).run(experiment, succeed=False)
    assert "Did you mean `level`?" in project.output and "Traceback" not in project.output
    assert not project.fits()
