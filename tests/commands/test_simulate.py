import sys

import numpy as np
import pandas as pd
import pytest

from dynsrm import cli, identify, load
from dynsrm.api import identify_source
from dynsrm.sources.registry import parse_source
from tests.project import ROOT

TANK = pd.read_csv(ROOT / "examples" / "tank.csv")


@pytest.fixture
def simulate(tmp_path, monkeypatch):
    keys = {
        "file": "tank.csv",
        "states": "level",
        "inputs": "pump",
        "time": "time",
        "trajectory": "run",
    }
    source = parse_source(keys).located(ROOT / "examples")
    identify_source(source, classes=[{"family": "linear"}]).model.save(tmp_path / "model.nc")
    monkeypatch.chdir(tmp_path)

    def run(table, output="out.csv"):
        table.to_csv("new.csv", index=False)
        monkeypatch.setattr(
            sys, "argv", ["dynsrm", "simulate", "model.nc", "new.csv", "-o", output]
        )
        cli.main()
        return pd.read_csv(output)

    return run


def test_columns_are_matched_by_name_and_only_the_start_is_read(simulate):
    table = TANK[:50].iloc[:, ::-1].copy()
    table.loc[table["time [s]"] > 2, "level [cm]"] = np.nan
    table["run"] = table["run"].map({1: "=1+1", 2: "b"})
    out, model = simulate(table), load("model.nc")
    levels, pumps = (
        TANK[name][:50].to_numpy().reshape(2, 25, 1) for name in ("level [cm]", "pump [V]")
    )
    assert out["level"].to_numpy() == pytest.approx(model.simulate(levels[:, :2], pumps).ravel())
    assert out["level_half_width"][2:25].to_numpy() == pytest.approx(model.tube()[:, 0])
    assert out["run"][0] == "'=1+1"


def test_a_field_runs_from_stamp_to_stamp(simulate):
    time = np.arange(60.0)
    decay = pd.DataFrame({"t": time, "x": np.exp(-0.1 * time)})
    field = {"family": "sparse", "form": "field", "degree": 1}
    identify(decay[["x"]], time=time, classes=[field], warmup=1).model.save("model.nc")
    time = np.array([0, 0.3, 0.5, 4, 4.1, 9, 10, 17])
    out = simulate(pd.DataFrame({"t": time, "x": [2.0] + [np.nan] * 7}))
    assert out["x"].to_numpy() == pytest.approx(2 * np.exp(-0.1 * time), rel=1e-5)


def test_another_period_and_overwriting_the_input_are_refused(simulate):
    with pytest.raises(SystemExit, match="sampling period 4 s, but the model has 2 s"):
        simulate(TANK[TANK["time [s]"] % 4 == 0])
    with pytest.raises(SystemExit, match="another name"):
        simulate(TANK, "new.csv")
    with pytest.raises(SystemExit, match='no column "pump"'):
        simulate(TANK.drop(columns="pump [V]"))


def test_a_run_without_its_whole_warm_up_gets_no_tube(simulate, capsys):
    table = TANK[:25].copy()
    table.loc[1:, "level [cm]"] = np.nan
    out = simulate(table)
    assert out["level"].notna().all()
    assert out["level_half_width"].isna().all()
    assert "no tube" in capsys.readouterr().err
