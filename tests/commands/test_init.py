import re

import numpy as np
import pandas as pd
import pytest
import yaml

from dynsrm.commands.init import starter_config
from dynsrm.config.experiment import parse_config
from dynsrm.sources.files.reading import Reading


def test_the_roles_are_guessed_and_a_setpoint_is_left_out(tmp_path):
    rows = [f"{t // 5},{t / 2},{t % 3},{t % 4},{t * t}" for t in range(10)]
    (tmp_path / "log.csv").write_text("\n".join(["run,Time [s],setpoint,pump,level [cm]", *rows]))
    config = yaml.safe_load(starter_config(tmp_path / "log.csv", Reading()))
    data = parse_config(config, tmp_path)["log"].data
    assert (data.trajectory, data.time, data.inputs, data.states) == (
        "run",
        "Time",
        ("pump",),
        ("level",),
    )


def trials(runs=6, rows=20):
    rng = np.random.default_rng(0)
    pump, level = rng.uniform(size=(runs, rows)), rng.uniform(10, 50, (runs, rows))
    for t in range(1, rows):
        level[:, t] = 0.98 * level[:, t - 1] + pump[:, t - 1]
    run, step = np.indices((runs, rows)).reshape(2, -1)
    columns = {"run": run + 1, "time": 2 * step, "pump": pump.ravel(), "level": level.ravel()}
    return pd.DataFrame(columns).round(3)


def init(folder, frame=None, patterns=("log.csv",)):
    """The config's text, and its source."""
    if frame is not None:
        frame.to_csv(folder / "log.csv", index=False)
    text = starter_config([str(folder / pattern) for pattern in patterns], Reading())
    [experiment] = parse_config(yaml.safe_load(text), folder).values()
    return text, experiment.data


@pytest.mark.parametrize("time", ["elapsed [s]", "tout", "millis", "Time/s", "Dauer"])
@pytest.mark.parametrize("direction", [1, -1])
def test_time_and_runs_are_told_by_their_values(tmp_path, time, direction):
    frame = trials().rename(columns={"run": "Versuch", "time": time})
    source = init(tmp_path, frame[::direction])[1]
    assert (source.time, source.trajectory) == (time.removesuffix(" [s]"), "Versuch")
    assert source.load(0, "").states[:, 0].tolist() == frame["level"].tolist()


def test_without_time_runs_show_where_the_signals_jump(tmp_path):
    frame = trials().drop(columns="time").rename(columns={"run": "Versuch"})
    assert init(tmp_path, frame)[1].trajectory == "Versuch"


def test_a_staircase_and_a_rising_state_are_neither_runs_nor_time(tmp_path):
    gear, heat = np.repeat([0, 1, 2, 3], 30), [20.0]
    for value in gear[:-1]:
        heat.append(0.9 * heat[-1] + 2.1 + value)
    source = init(tmp_path, pd.DataFrame({"T": heat, "gear": gear}))[1]
    assert (source.time, source.trajectory, source.states) == (None, None, ("T", "gear"))


def test_every_column_has_a_role_or_a_reason(tmp_path):
    frame = trials().assign(
        record=range(120), setpoint=np.arange(120) % 7, offset=3, empty=None, note="ok"
    )
    frame = frame.assign(fan=np.where(frame["pump"] > 0.5, "ON", "OFF"), load="64%")
    frame.loc[::3, "load"] = "5%"
    text, source = init(tmp_path, frame.rename(columns={"note": "a\u2028b: c"}))
    assert (source.states, source.inputs) == (("level",), ("pump", "fan", "load"))
    left_out = re.findall(r'# Left out: (".*") \w+', text)
    assert list(map(yaml.safe_load, left_out)) == [
        *("record", "setpoint", "offset", "empty", "a\u2028b: c")
    ]


def test_a_slow_state_gets_the_every_that_works(tmp_path):
    frame = trials(rows=50)
    source = init(tmp_path, frame.assign(level=frame["level"].where(frame.index % 5 == 1)))[1]
    assert (source.states, source.every, source.load(0, "").transitions) == (("level",), 5, 54)


@pytest.mark.parametrize("patterns", [["run*.csv"], [f"run{n}.csv" for n in range(1, 7)]])
def test_the_roles_come_from_all_the_files(tmp_path, patterns):
    frame = trials().assign(subject=lambda f: f["run"] % 3)
    frame.loc[:19, "pump"] = 0
    for run, part in frame.groupby("run"):
        part = part.assign(spare=part["pump"]) if run == 2 else part
        part.drop(columns="run").to_csv(tmp_path / f"run{run}.csv", index=False)
    text, source = init(tmp_path, patterns=patterns)
    assert source.inputs == ("pump",)
    assert source.load(0, "").groups.tolist() == [0, 1, 2, 0, 1, 2]
    assert '"spare" is not in run1.csv' in text


def test_labels_that_several_runs_share_are_offered_as_the_group(tmp_path):
    frame = trials().assign(who=np.repeat(["ann", "bo"], 60))
    text, source = init(tmp_path, frame)
    assert (source.group, '# group: "who"' in text) == (None, True)
    source = init(tmp_path, frame.assign(run=frame["run"] % 3))[1]
    assert (source.group, len(source.load(0, ""))) == ("who", 6)


def test_what_stops_the_reading_is_said_at_the_top(tmp_path):
    frame = trials()
    frame.loc[7, "level"] = -9999
    assert re.search(r"^# To settle first: .*line 9.*`missing", init(tmp_path, frame)[0], re.M)


def test_a_speed_that_falls_evenly_is_no_time(tmp_path):
    t = np.arange(40) / 10
    source = init(tmp_path, pd.DataFrame({"h": 10 * t - 4.9 * t**2, "v": 10 - 9.8 * t}))[1]
    assert (source.time, source.states) == (None, ("h", "v"))


@pytest.mark.parametrize("labels", [("pump", "level"), (1, 2)])
def test_two_signals_in_one_column_are_neither_runs_nor_one_signal(tmp_path, labels):
    frame = trials(runs=1).drop(columns="run").set_axis(["time", *labels], axis=1)
    frame = frame.melt("time", var_name="channel", value_name="y")
    if labels == (1, 2):
        frame = frame.assign(time=frame["time"] + frame["channel"]).sort_values("time")
    assert "holds several signals" in init(tmp_path, frame)[0]
