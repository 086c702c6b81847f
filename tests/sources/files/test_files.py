import hdf5storage
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat

from dynsrm.config.experiment import parse_experiment
from dynsrm.data.trajectory_file import write_trajectories
from dynsrm.data.user_arrays import from_arrays
from dynsrm.errors import InputError
from dynsrm.sources.registry import parse_source

rng = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "t": np.tile(0.5 * np.arange(12), 2),
        "run": np.repeat([7, 3], 12),
        "pump": rng.integers(0, 9, 24),
        "level": (1000 * rng.normal(size=24)).round(2),
    }
)
KEYS = {"states": ["level"], "inputs": ["pump"], "time": "t", "trajectory": "run"}
CSV = TABLE.to_csv(index=False)


def load(path, **keys):
    return parse_source({"file": path.name, **keys}).located(path.parent).load(0, "")


def text(folder, content, **keys):
    (folder / "log.csv").write_text(content, encoding="utf-8")
    return load(folder / "log.csv", **keys)


def check(data, period=0.5):
    assert data.lengths.tolist() == [12, 12]
    assert np.array_equal(data.states[:, 0], TABLE["level"])
    assert np.array_equal(data.inputs[:, 0], TABLE["pump"])
    assert data.signals.period == period


def dated(form, step="500ms"):
    stamps = pd.date_range("2024-03-08 23:59:58", periods=12, freq=step).strftime(form)
    return TABLE.assign(t=np.tile(stamps, 2)).to_csv(index=False)


SAVED = {
    "plain": CSV,
    "tabs": TABLE.to_csv(index=False, sep="\t"),
    "aligned": TABLE.to_string(index=False),
    "decimal commas": TABLE.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": TABLE.to_csv(index=False, decimal=","),
    "thousands": TABLE.assign(level=TABLE["level"].map("{:,.2f}".format)).to_csv(index=False),
    "trailing separators": CSV.replace("\n", ",\r\n"),
    "title and comments": "\ufeffTank test, 3 March\nRate,2\n\n# by the logger\n" + CSV + "# end\n",
    "commented header": "# " + TABLE.to_csv(index=False, sep=" "),
    "empty rows": CSV.replace("\n1.0,", "\n\n,,,\n1.0,"),
    "capitals and units": CSV.replace("t,run,pump,level", "T (s), Run, PUMP [V], Level [cm]"),
    "a row of units": CSV.replace("level\n", "level\ns,-,V,cm\n"),
    "three header rows": CSV.replace("level\n", "level\ns,-,l/min,cm\nSmp,Smp,Avg,Avg\n"),
    "labels like comments": TABLE.assign(run=TABLE["run"].map({7: "#A", 3: "B"}))[
        ["run", "t", "pump", "level"]
    ].to_csv(index=False),
    "index column": TABLE.to_csv(),
    "interleaved": TABLE.sort_values("t", kind="stable").to_csv(index=False),
    "ISO dates": dated("%Y-%m-%dT%H:%M:%S.%fZ"),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, way):
    check(text(tmp_path, SAVED[way], **KEYS))


@pytest.mark.parametrize("form", ["%d.%m.%Y", "%m/%d/%Y", "%d %b %Y"])
def test_dates_are_read_where_they_are_clear(tmp_path, form):
    check(text(tmp_path, dated(form, "1D"), **KEYS), 86400)


def test_columns_without_a_header_go_by_position(tmp_path):
    check(
        text(
            tmp_path,
            TABLE.to_csv(index=False, header=False),
            states=3,
            inputs=2,
            time=0,
            trajectory=1,
        )
    )


def test_names_and_units_are_kept(tmp_path):
    signals = text(tmp_path, SAVED["capitals and units"], **KEYS).signals
    assert (signals.label("level"), signals.label("pump"), signals.time_unit) == (
        "level [cm]",
        "pump [V]",
        "s",
    )


@pytest.mark.parametrize("suffix", ["xlsx", "mat", "npz", "nc"])
def test_binary_tables(tmp_path, suffix):
    path, columns = tmp_path / f"log.{suffix}", {name: TABLE[name].to_numpy() for name in TABLE}
    writers = {
        "xlsx": lambda: TABLE.to_excel(path, index=False, startrow=2, startcol=1),
        "mat": lambda: savemat(path, columns | {"rate": 2.0}),
        "npz": lambda: np.savez(path, **columns),
        "nc": lambda: xr.Dataset({name: ("row", v) for name, v in columns.items()}).to_netcdf(path),
    }
    writers[suffix]()
    check(load(path, **KEYS))


@pytest.mark.parametrize("version", ["5", "7.3"])
def test_matlab_cells_of_channels_by_time(tmp_path, version):
    cells = np.empty((2, 1), object)
    cells[:, 0] = [
        group[["level", "pump"]].to_numpy().T for _, group in TABLE.groupby("run", sort=False)
    ]
    hdf5storage.savemat(str(tmp_path / "log.mat"), {"Y": cells, "other": np.eye(3)}, format=version)
    check(load(tmp_path / "log.mat", variable="Y", states=[0], inputs=[1], dt=0.5))


def test_a_batch_in_npy_and_our_own_netcdf(tmp_path):
    np.save(tmp_path / "log.npy", TABLE[["level", "pump"]].to_numpy().reshape(2, 12, 2))
    data = load(tmp_path / "log.npy", inputs=[1], dt=0.5)
    check(data)
    write_trajectories(data, tmp_path / "train.nc")
    check(load(tmp_path / "train.nc"))


def test_a_fill_value_cuts_and_padding_ends(tmp_path):
    states = np.arange(16.0).reshape(2, 8, 1)
    states[0, 3], states[1, 6:] = 9.969209968386869e36, np.nan
    xr.Dataset({"state": (("trajectory", "time", "component"), states)}).to_netcdf(
        tmp_path / "a.nc"
    )
    data = load(tmp_path / "a.nc")
    assert (data.lengths.tolist(), data.cuts, data.transitions) == ([8, 6], 1, 10)


def test_gaps_and_missing_values_cut_and_jitter_does_not(tmp_path):
    data = text(
        tmp_path, "t,x\n0,1\n10,2\n17,3\n31,4\n60,5\n70,6\n80,\n90,8\n100,9\n", states="x", time="t"
    )
    assert (len(data), data.cuts) == (1, 2)
    assert data.states[data.age > 0, 0].tolist() == [2, 3, 4, 6, 9]


def test_rows_come_before_every_and_inputs_are_averaged(tmp_path):
    content = "x,u\n" + "".join(f"{i},{10 * i}\n" for i in range(10))
    data = text(tmp_path, content, states="x", inputs="u", rows=[1, 9], every=3, dt=0.1)
    assert (data.states[:, 0].tolist(), data.inputs[:2, 0].tolist()) == ([1, 4, 7], [20, 50])
    assert data.signals.period == 0.3


def test_many_files_come_in_natural_order_and_keep_their_rates(tmp_path):
    for number in (10, 2):
        (tmp_path / f"run{number}.csv").write_text(f"t,x\n0,{number}\n1,0\n2,0\n")
    assert load(tmp_path / "run*.csv", states="x", time="t").states[::3, 0].tolist() == [2, 10]
    (tmp_path / "run3.csv").write_text("t,x\n0,1\n2,0\n4,0\n")
    data = load(tmp_path / "run*.csv", states="x", time="t")
    assert data.signals.uneven and data.elapsed.tolist() == [0, 1, 2, 0, 2, 4, 0, 1, 2]
    (tmp_path / "run3.csv").write_text("t,x\n0,1\n1000,0\n2000,0\n")
    with pytest.raises(InputError, match=r"run3\.csv steps by 1000, but an earlier file by 1"):
        load(tmp_path / "run*.csv", states="x", time="t")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            "t,x\n0,1\n1,high\n2,3\n3,4\n",
            r'log\.csv, row 1 \(line 3\), column "x": "high" is not a number',
        ),
        ("t,x\n0,oops\n1,2\n2,3\n3,4\n", r'row 0 \(line 2\), column "x": "oops"'),
        ("t,x\n0,1\n1,2\n1,3\n", r"row 2 \(line 4\).*time repeats that of row 1"),
        ("t,x\n0,1\n2,2\n1,3\n", r"row 2 \(line 4\).*runs backwards from row 1"),
        ("t,x\n01/02/2024,1\n02/02/2024,2\n03/02/2024,3\n", "the day or the month first"),
        ("t\tx\n0\t1,234\n1\t987\n2\t1,001\n", "two ways"),
        ("t,x\n0,1,5\n1,2,5\n2,3,5\n", "2 names stand above 3 columns"),
        ("t,x,x\n0,1,2\n1,2,3\n", "both called"),
        ("t y x\n0 1 2\n1 2\n2 3 4\n3 4 5\n4 5 6\n", "a cell is missing"),
        ("t,level\n0,1\n1,2\n", 'no column "x"'),
        ("t,x\n" + "".join(f"{i},5\n" for i in range(1500)) + '1500,"1,100"\n', "two ways"),
        ("name,t,x\na,0,1\nb,1,2\nTotal,2,3\n", "footer"),
        ("", "no table of numbers"),
    ],
)
def test_a_fault_is_named(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        text(tmp_path, content, states="x", time="t")


@pytest.mark.parametrize("suffix", ["mat", "npz", "nc", "xlsx"])
def test_a_damaged_file_is_an_input_error(tmp_path, suffix):
    (tmp_path / f"log.{suffix}").write_text(CSV)
    with pytest.raises(InputError, match="cannot be read"):
        load(tmp_path / f"log.{suffix}", **KEYS)


@given(
    st.lists(
        st.tuples(st.integers(0, len(CSV)), st.text('01.,;"\n\t -e#xé', max_size=3)), max_size=6
    )
)
def test_any_damage_to_a_table_gives_data_or_an_input_error(tmp_path_factory, edits):
    content = CSV
    for position, insert in edits:
        content = content[:position] + insert + content[position + 1 :]
    try:
        data = text(tmp_path_factory.mktemp("damaged"), content, **KEYS)
    except InputError as error:
        assert "log.csv" in str(error)
    else:
        assert len(data.states) == len(data.inputs) == data.lengths.sum()


def test_test_data_cannot_be_the_training_rows(tmp_path):
    (tmp_path / "log.csv").write_text(CSV)
    given = {
        "data": {"file": "log.csv", "states": "level", "rows": [0, 13]},
        "test_data": {"rows": [12, 24]},
    }
    with pytest.raises(InputError, match="share rows"):
        parse_experiment(given, tmp_path, "a")


@pytest.mark.parametrize(
    ("content", "column", "values"),
    [
        ("v;x\n3,5;999\n3,6;1.000\n", 1, [999, 1000]),
        ('v,x\n0.30,"1,200"\n0.40,"1,300"\n', 1, [1200, 1300]),
        ("Log of pump test\n1,500\n2,501\n", 0, [1, 2]),
        (",0\n0,4\n1,5\n", 1, [4, 5]),
        ("time,101\n2024-01-01,4\n2024-01-02,5\n", 1, [4, 5]),
    ],
)
def test_the_rest_of_the_file_settles_a_doubtful_cell(tmp_path, content, column, values):
    assert text(tmp_path, content, states=column).states[:, 0].tolist() == values


def test_coarse_stamps_of_a_steady_clock_are_not_gaps(tmp_path):
    data = text(
        tmp_path,
        "t,x\n" + "".join(f"{i / 700:.3f},{i}\n" for i in range(300)),
        states="x",
        time="t",
    )
    assert data.cuts == 0
    assert data.signals.period == pytest.approx(1 / 700, rel=0.01)


def test_three_axes_follow_time_axis_and_an_input_may_be_one_row_short(tmp_path):
    batch = np.arange(120.0).reshape(3, 20, 2)
    savemat(tmp_path / "trials.mat", {"Y": batch.transpose(1, 2, 0)})
    with pytest.raises(InputError, match="time_axis"):
        load(tmp_path / "trials.mat")
    assert np.array_equal(load(tmp_path / "trials.mat", time_axis=0).states, batch.reshape(60, 2))
    savemat(tmp_path / "short.mat", {"u": np.arange(9.0), "y": np.arange(10.0)})
    assert load(tmp_path / "short.mat", states="y", inputs=0).transitions == 9


@pytest.mark.parametrize(
    ("content", "keys", "message"),
    [
        ("a\tb\n1,234\t1\n2,500\t2\n12,300\t3\n", {}, "two ways"),
        ("a,b\n1,1\n-9999,2\n2,3\n", {}, r"row 1 \(line 3\).*lost sample"),
        ("a,b\n1,1\n1e200,2\n2,3\n", {}, "lost sample"),
        ("a,b\n1,0\n2,2\n3,4\n", {"time": "b", "dt": 9}, "Remove `dt` or `time`"),
        ("a,b\n1,1\n2,1\n3,#DIV/0!\n4,2\n5,2\n", {"trajectory": "b"}, "stands alone"),
        ("a [m],b [s]\n1,2,3\n2,3,4\n3,4,5\n", {}, "2 names stand above 3"),
    ],
)
def test_what_would_be_misread_is_refused(tmp_path, content, keys, message):
    (tmp_path / "d.csv").write_text(content)
    with pytest.raises(InputError, match=message):
        parse_source({"file": str(tmp_path / "d.csv"), "states": "a"} | keys).load(0, "")


def test_semicolons_show_that_commas_are_decimal(tmp_path):
    (tmp_path / "d.csv").write_text("a;b\n1,234;1\n2,500;2\n12,300;3\n")
    data = parse_source({"file": str(tmp_path / "d.csv"), "states": "a"}).load(0, "")
    assert data.states.ravel().tolist() == [1.234, 2.5, 12.3]


def test_a_column_of_commas_does_not_turn_points_into_thousands(tmp_path):
    (tmp_path / "d.csv").write_text("a;b\n0.260;20,1\n0.199;20,2\n1.250;20,3\n")
    data = parse_source({"file": str(tmp_path / "d.csv"), "states": ["a", "b"]}).load(0, "")
    assert data.states[:, 0].tolist() == [0.26, 0.199, 1.25]


@pytest.mark.parametrize(("missing", "value"), [([], -9999), (-9999, np.nan)])
def test_a_placeholder_is_what_the_user_says(tmp_path, missing, value):
    (tmp_path / "d.csv").write_text("a\n1\n-9999\n2\n")
    source = parse_source({"file": str(tmp_path / "d.csv"), "states": "a", "missing": missing})
    assert source.load(0, "").states[1, 0] == pytest.approx(value, nan_ok=True)


def test_a_classic_netcdf_file_that_was_cut_short_is_refused(tmp_path):
    xr.Dataset({"a": ("time", np.arange(500.0))}).to_netcdf(tmp_path / "d.nc", engine="scipy")
    (tmp_path / "d.nc").write_bytes((tmp_path / "d.nc").read_bytes()[:-16])
    with pytest.raises(InputError, match="Check that it is whole"):
        parse_source({"file": str(tmp_path / "d.nc"), "states": "a"}).load(0, "")


def test_files_are_joined_by_the_names_of_their_signals(tmp_path):
    table = pd.DataFrame({"a": [1.0, 2, 3], "b": [7.0, 8, 9]})
    for name in ("ab", "ba"):
        write_trajectories(from_arrays(table[list(name)]), tmp_path / f"{name}.nc")
    data = parse_source({"file": "*.nc"}).located(tmp_path).load(0, "")
    assert data.states[:, 0].tolist() == [1, 2, 3, 1, 2, 3]


@given(st.lists(st.tuples(st.integers(0, 10**6), st.integers(0, 255)), min_size=1, max_size=4))
@pytest.mark.parametrize("suffix", ["mat", "npz", "nc"])
def test_any_damage_to_a_binary_file_gives_data_or_an_input_error(tmp_path_factory, suffix, edits):
    path, arrays = tmp_path_factory.mktemp("damage") / f"d.{suffix}", {"a": np.arange(9.0)}
    write = {
        "mat": lambda: savemat(path, arrays),
        "npz": lambda: np.savez(path, **arrays),
        "nc": lambda: pd.DataFrame(arrays).to_xarray().to_netcdf(path, engine="scipy"),
    }
    write[suffix]()
    content = bytearray(path.read_bytes())
    for place, value in edits:
        content[place % len(content)] = value
    path.write_bytes(content)
    try:
        assert parse_source({"file": str(path), "states": "a"}).load(0, "").states.size <= 9
    except InputError as error:
        assert str(path) in str(error)
