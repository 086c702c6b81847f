import re

import numpy as np
import pandas as pd
import pytest

from dynsrm.data.trajectory_file import read_trajectories, write_trajectories
from dynsrm.errors import InputError


def stamps(start, step, form="%Y-%m-%d %H:%M:%S", **more):
    return pd.date_range(start, periods=60, freq=step, **more).strftime(form)


@pytest.mark.parametrize("form", ["%Y-%m-%d %H:%M:%S", "%H:%M:%S"])
def test_rows_that_are_newest_first_are_read_oldest_first(log, load, is_log, form):
    log = log.assign(time=stamps("2024-03-01 23:59", "2s", form), run=log.index // 20)
    data = load(log[::-1], trajectory="run")
    assert is_log(data, 2)
    assert (len(data), data.place(0)) == (3, "log.csv, line 61")
    if "%d" in form:
        by_run = log[::-1].sort_values("run", kind="stable")
        assert is_log(load(by_run, trajectory="run"), 2)
    with pytest.raises(InputError, match="newest row comes first"):
        load(log[::-1], time=None)


@pytest.mark.parametrize(
    ("start", "step", "form"),
    [
        ("23:59:30", 1, "%H:%M:%S"),
        ("23:30", 60, "%H:%M"),
        ("11:59:30", 1, "%I:%M:%S %p"),
        ("23:30", 60, "%I:%M %p"),
        ("00:59:30", 1, "%M:%S.0"),
        ("12:00", 3600, "%m/%d/%Y %I:%M %p"),
        ("12:00", 3600, "%d.%m.%y %H:%M"),
    ],
)
def test_a_clock_runs_on_past_noon_and_midnight(log, load, is_log, start, step, form):
    assert is_log(load(log.assign(time=stamps(f"2024-01-13 {start}", f"{step}s", form))), step)


@pytest.mark.parametrize("column", ["date", "time"])
@pytest.mark.parametrize("name", ["log.csv", "log.xlsx"])
def test_a_date_and_a_time_in_two_columns_are_read_together(
    tmp_path, log, load, is_log, column, name
):
    moments = pd.date_range("2024-01-13 20:00", periods=60, freq="15h")
    log = log.assign(time=moments.time)
    log.insert(0, "date", moments.date)
    (log.to_csv if name == "log.csv" else log.to_excel)(tmp_path / name, index=False)
    assert is_log(load(name=name, time=column), 15 * 3600)


@pytest.mark.parametrize("step", [900, 3600])
def test_the_hour_that_repeats_in_autumn_is_read_in_order(log, load, is_log, step):
    data = load(log.assign(time=stamps("2024-10-26 20:00", f"{step}s", tz="Europe/Berlin")))
    assert is_log(data, step)
    assert "summer time" in data.remarks[0]


def test_minutes_and_seconds_are_not_taken_for_hours_and_minutes(log, load, is_log):
    log = log.assign(time=[f"{t // 60:02}:{t % 60:02}" for t in range(0, 6000, 100)])
    with pytest.raises(InputError, match="may be hours and minutes"):
        load(log)
    assert is_log(load(log, time_format="%M:%S"), 100)
    assert is_log(load(log, time_format="%H:%M"), 6000)


def test_rows_that_were_written_twice_count_once(log, load, is_log):
    data = load(pd.concat([log[:10], log[9:30], log[25:]]))
    assert is_log(data)
    assert data.remarks == (
        "Written twice, and counted once: 6 rows (the first: log.csv, line 12).",
    )


def timed(steps):
    time = np.cumsum(steps)
    return pd.DataFrame({"time": time, "pump": np.cos(time), "level": np.sin(time)})


@pytest.mark.parametrize(
    "stretches", [[(1, 400), (1.4, 400)], [(2, 200), (1, 800)], [(1, 300), (1.1, 300), (1, 500)]]
)
def test_mixed_rates_keep_every_row_at_its_own_time(load, stretches):
    steps = np.repeat(*zip(*stretches, strict=True))
    data = load(timed(steps))
    assert data.signals.uneven and data.transitions == len(steps) - 1
    np.testing.assert_allclose(data.steps[:-1], steps[1:])


def test_files_at_different_rates_and_units_share_one_clock(log, load):
    load(log.rename(columns={"time": "time [s]"}), "a.csv")
    load(log.assign(time=log["time"] * 1400).rename(columns={"time": "time [ms]"}), "b.csv")
    data = load(name="*.csv")
    np.testing.assert_allclose(data.elapsed, np.r_[log["time"], 1.4 * log["time"]])


def test_a_short_file_with_skipped_rows_does_not_make_the_others_uneven(log, load):
    for name in "abc":
        load(log, f"{name}.csv")
    assert load(log.drop(range(5, 40, 5)), "d.csv").signals.uneven
    data = load(name="*.csv")
    assert (data.signals.uneven, data.signals.period, data.cuts) == (False, 0.5, 7)


def test_uneven_times_come_back_from_a_stored_file(load, tmp_path):
    data = load(
        timed(np.random.default_rng(0).exponential(1, 50)).assign(run=[0] * 30 + [1] * 20),
        trajectory="run",
    )
    write_trajectories(data, tmp_path / "train.nc")
    for back in (read_trajectories(tmp_path / "train.nc"), load(name="train.nc", time=None)):
        assert back.signals.uneven and back.lengths.tolist() == [30, 20]
        np.testing.assert_array_equal(back.elapsed, data.elapsed)


def test_signals_on_rows_of_their_own_merge_where_they_share_a_stamp(log, load, is_log):
    apart = pd.concat([log[["time", "pump"]], log[["time", "level"]]])
    assert is_log(load(apart.sort_values("time", kind="stable")))


def test_an_event_logger_keeps_the_last_reading_of_an_instant(load):
    steps = np.r_[[0.1] * 30, 0, [1.0] * 15]
    data = load(timed(steps).assign(level=np.arange(46.0)))
    assert data.states[:, 0].tolist() == [*range(29), *range(30, 46)]
    with pytest.raises(InputError, match="time repeats"):
        load(timed(np.r_[[0.1] * 30, 0, 0.2, [0.1] * 15]).assign(level=np.arange(47.0)))


def test_nested_structs_are_trajectories_with_their_names_as_labels(load, tmp_path):
    from scipy.io import savemat

    def pulse(rows):
        return {"data": timed(np.ones(rows)).to_dict("list") | {"status": "ok"}}

    cells = {"Cell1": pulse(5), "Cell2": pulse(7)}
    savemat(tmp_path / "pulses.mat", {"pulses": {"T0": cells, "T25": cells}})
    data = load(name="pulses.mat", group="cell")
    assert (data.lengths.tolist(), data.units.tolist()) == ([5, 7, 5, 7], [0, 1, 0, 1])
    assert len(load(name="pulses.mat", variable="pulses.T25")) == 2


@pytest.mark.parametrize("seed", range(5))
def test_jitter_is_no_change_of_rate(load, seed):
    steps = np.random.default_rng(seed).uniform(0.7, 1.3, 5000)
    assert load(timed(steps)).transitions == 4999


def test_every_row_is_used_or_counted(log, load):
    log.loc[[5, 7], "level"], log.loc[20, "time"] = np.nan, np.nan
    text = log.drop([30, 32]).to_csv(index=False).replace("\n20.0,", "\n,,\n# 20.0,")
    for name in ("a.csv", "b.csv"):
        load(text, name)
    data = load(name="*.csv", rows=[1, 57])
    counts = [int(re.search(r": (\d+) rows", remark)[1]) for remark in data.remarks]
    assert sum(counts) + data.pieces[1].sum() == 2 * (len(text.splitlines()) - 1)
    assert all("(the first: a.csv, line" in remark for remark in data.remarks)


def test_rows_of_separators_are_lost_samples_where_no_time_tells(log, load):
    log.loc[20:24] = np.nan
    data = load(log.to_csv(index=False).replace("\n20.0,", "\n\n20.0,"), time=None)
    assert (len(data.states), data.pieces[1].tolist()) == (60, [20, 35])
    assert data.remarks == ("Empty, and taken as lost: 5 rows (the first: log.csv, line 22).",)


def test_a_row_of_separators_after_every_row_is_refused_where_no_time_tells(log, load, is_log):
    spaced = log.to_csv(index=False).replace("\n", "\n,,\n")
    assert is_log(load(spaced))
    with pytest.raises(InputError, match="spacers or lost samples"):
        load(spaced, time=None)


def test_a_slow_state_is_kept_whichever_rows_it_is_read_on(log, load):
    read = [*range(2, 30, 5), *range(33, 60, 5)]
    slow = log.assign(level=log["level"].where(log.index.isin(read)))
    whole = load(slow)
    assert whole.signals.bridged and whole.transitions == read[-1]
    data = load(slow, every=5)
    assert data.states[data.measured, 0].tolist() == log["level"][read].tolist()
    assert data.inputs[0, 0] == pytest.approx(log["pump"][2:7].mean())
    assert (data.signals.period, data.cuts) == (2.5, 1)


@pytest.mark.parametrize("start", ["2024-03-13 22:00", "2024-03-14"])
def test_midnight_may_be_written_as_the_date_alone(log, load, is_log, start):
    typed = stamps(start, "1h", "%d/%m/%Y %H:%M").str.removesuffix(" 00:00")
    assert is_log(load(log.assign(time=typed)), 3600)


def test_a_missing_input_is_counted_unless_it_is_the_last(log, load):
    log.loc[[8, 59], "pump"] = np.nan
    assert load(log).remarks == ("A missing input cuts the trajectory: 1 row (log.csv, line 10).",)


def test_the_date_of_a_run_does_not_make_hours_of_its_minutes(log, load):
    log = log.assign(time=[f"00:{t % 30:02}" for t in range(60)], run=log.index // 30)
    log.insert(0, "date", np.repeat(["2024-01-13", "2024-01-14"], 30))
    with pytest.raises(InputError, match="may be hours and minutes"):
        load(log, trajectory="run")
