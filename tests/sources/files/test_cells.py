import numpy as np
import pytest

from dynsrm.errors import InputError


def test_switches_are_one_and_zero(log, load):
    on = log["pump"] > 2
    data = load(log.assign(pump=np.where(on, "ON", "off")))
    assert data.inputs[:, 0].tolist() == on.tolist()


@pytest.mark.parametrize("unit", ["%", " °C", " l/min"])
def test_a_unit_in_every_cell_is_the_unit_of_the_column(log, load, is_log, unit):
    typed = log.assign(pump=log["pump"].astype(str) + unit)
    assert is_log(data := load(typed))
    assert data.signals.units == {"pump": unit.strip()}
    typed.loc[30, "pump"] = "0.5"
    with pytest.raises(InputError, match=r"line 32.*is not in"):
        load(typed)


@pytest.mark.parametrize("word", ["N/A", "None", "<NA>"])
def test_a_word_for_a_missing_value_is_counted(log, load, word):
    data = load(log.assign(level=log["level"].astype(str).mask(log.index.isin([0, 9]), word)))
    assert (len(data.states), data.cuts) == (59, 1)
    assert data.remarks == ("Left out for a missing state: 2 rows (the first: log.csv, line 2).",)


@pytest.mark.parametrize("rows_before", [1, 1200])
def test_a_point_that_may_group_thousands_is_refused(load, rows_before):
    speeds = ["987"] * rows_before + ["1.012", "996"]
    content = "time;pump;level\n" + "".join(f"{t};1;{v}\n" for t, v in enumerate(speeds))
    with pytest.raises(InputError, match=r'"1\.012" can be read in two ways'):
        load(content)
    assert [load(content, decimal=mark).states[-2, 0] for mark in ",."] == [1012, 1.012]


def test_three_decimals_alone_are_decimals(load):
    assert load("time;pump;level\n0;1;1.250\n1;2;2.012\n").states[1, 0] == 2.012


def test_one_placeholder_does_not_let_another_in(log, load):
    log.loc[[10, 20, 30], "level"] = -9999, 9.9e37, 9999
    with pytest.raises(InputError, match=r"line 22.*`missing: \[-9999, 9.9e\+37, 9999\]`"):
        load(log, missing=[-9999])
    data = load(log, missing=[-9999, 9.9e37], readings=[9999])
    assert (data.cuts, data.states[30, 0]) == (2, 9999)


@pytest.mark.parametrize(("ours", "theirs"), [("mW", "MW"), ("cm", "mm")])
def test_files_in_other_units_are_refused(log, load, ours, theirs):
    for name, unit in (("a", ""), ("b", f" [{ours}]"), ("c", f" [{theirs}]")):
        load(log.rename(columns={"level": f"level{unit}"}), f"{name}.csv")
    with pytest.raises(InputError, match=f'c.csv has "level" in {theirs}'):
        load(name="*.csv")
    with pytest.raises(InputError, match="Convert or rename"):
        load(name="c.csv", states=f"level [{ours}]")


@pytest.mark.parametrize(("ours", "theirs"), [("seconds", "hours"), ("weeks", "years")])
def test_files_in_other_units_of_time_are_refused(log, load, ours, theirs):
    for unit in (ours, theirs):
        load(log.rename(columns={"time": f"time [{unit}]"}), f"{unit}.csv")
    with pytest.raises(InputError, match=f"{ours}.*{theirs}|{theirs}.*{ours}"):
        load(name="*.csv")


@pytest.mark.parametrize("headings", [("name", "value"), ("what", "y")])
@pytest.mark.parametrize("lag", [0, 0.25])
def test_two_signals_in_one_column_are_refused(log, load, headings, lag):
    long = log.melt("time", var_name=headings[0], value_name=headings[1])
    long.loc[60:, "time"] += lag
    long = long.sort_values("time", kind="stable")
    with pytest.raises(InputError, match="holds several signals"):
        load(long, states=headings[1], inputs=None)
    assert len(load(long, states=headings[1], inputs=None, trajectory=headings[0])) == 2
