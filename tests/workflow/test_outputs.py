import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import dynsrm
from tests.project import SMALL, Project


def test_the_command_writes_what_python_computes(tmp_path):
    project = Project(tmp_path / "a folder's name")
    project.configure(SMALL)
    command = [Path(sys.executable).with_name("dynsrm"), "run", "my.yaml"]
    done = subprocess.run(command, cwd=project.folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "* gaussian_kernel gamma=1" in done.stdout
    assert "results/trial" in done.stdout
    assert len((done.stdout + done.stderr).splitlines()) <= 40
    assert [path.name for path in project.results.parent.glob("[!.]*")] == ["trial"]
    assert (project.results / "figures" / "errors.pdf").read_bytes().startswith(b"%PDF")

    train, test = (
        xr.load_dataset(project.results / "data" / f"{part}.nc") for part in ("train", "test")
    )
    assert dict(train["state"].sizes) == {"trajectory": 25, "time": 6, "component": 4}
    settings = {key: SMALL[key] for key in ("state_bound", "select", "classes")}
    result = dynsrm.identify(train["state"].values, test_data=test["state"].values, **settings)
    pd.testing.assert_frame_equal(project.summary, result.summary.drop(columns="fit_seconds"))
    assert project.claims["uniform"]["value"] == pytest.approx(result.certificates[0]["value"])

    states = test["state"].values
    errors = dynsrm.load(project.results / "model.nc").predict(states) - states
    risk = project.summary.query("selected")["test_risk"].item()
    assert np.linalg.norm(errors[:, 1:], axis=-1).mean() == pytest.approx(risk)


def test_a_bad_config_stops_before_any_job(tmp_path):
    project = Project(tmp_path).run(SMALL | {"clases": []}, succeed=False)
    assert "unknown key `clases`" in project.output
    assert len(project.output.splitlines()) < 8
    assert not project.results.exists()


def test_bad_data_end_the_run_with_the_cure(tmp_path):
    project = Project(tmp_path).run(SMALL | {"state_bound": 1}, succeed=False)
    assert "physical limit" in "".join(project.output.splitlines()[-6:])
    assert "Traceback" not in project.output


def test_a_run_never_overwrites_its_own_data(tmp_path):
    project = Project(tmp_path)
    (project.results / "data").mkdir(parents=True)
    (project.results / "data" / "train.nc").write_text("mine")
    project.run({"data": {"file": "results/trial/data/train.nc"}}, succeed=False)
    assert "this run overwrites" in project.output
    assert (project.results / "data" / "train.nc").read_text() == "mine"
