import gzip

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from dynsrm.errors import InputError
from dynsrm.sources.files import text


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8-sig", "utf-16", "utf-16-be"])
def test_names_and_units_survive_their_encoding(tmp_path, log, load, is_log, encoding):
    named = log.rename(columns={"level": "Höhe [µm]", "pump": "pump [°C]"})
    named.to_csv(tmp_path / "log.csv", sep=";", decimal=",", index=False, encoding=encoding)
    data = load(states="Höhe")
    assert is_log(data)
    assert data.signals.units == {"Höhe": "µm", "pump": "°C"}


@pytest.mark.parametrize("ending", ["gz", "bz2", "xz", "zip"])
def test_compressed_text_is_read(tmp_path, log, load, is_log, ending):
    log.to_csv(tmp_path / f"log.csv.{ending}", index=False)
    assert is_log(load(name=f"log.csv.{ending}"))


def test_the_limit_of_size_holds_for_unpacked_text(tmp_path, log, load, monkeypatch):
    (tmp_path / "log.gz").write_bytes(gzip.compress(log.to_csv().encode()))
    monkeypatch.setattr(text, "MOST_BYTES", 500)
    with pytest.raises(InputError, match="unpacks to over"):
        load(name="log.gz")


def test_parquet_is_read_with_its_index_of_stamps(tmp_path, log, load, is_log):
    stamps = pd.date_range("2024-10-27", periods=60, freq="15min", tz="Europe/Berlin")
    log.assign(time=stamps).set_index("time").to_parquet(tmp_path / "log.parquet")
    assert is_log(load(name="log.parquet"), 900)


def test_hdf5_is_read_by_path_with_its_units(tmp_path, log, load, is_log):
    with h5py.File(tmp_path / "log.h5", "w") as file:
        file["a/records"] = log[["time", "pump"]].to_records(index=False)
        file["a/level"], file["rate"] = log[["level"]], 2
        file["a/level"].attrs["units"] = np.bytes_("cm")
    data = load(name="log.h5", states="a/level", inputs="a/records.pump", time="a/records.time")
    assert is_log(data)
    assert data.signals.units == {"a/level": "cm"}


@pytest.mark.parametrize("ending", ["csv.gz", "parquet", "h5", "bin"])
def test_a_file_of_another_kind_is_an_input_error(tmp_path, load, ending):
    (tmp_path / f"log.{ending}").write_bytes(bytes(range(256)) * 4)
    with pytest.raises(InputError, match="ending"):
        load(name=f"log.{ending}")


def test_simulink_signals_are_columns_and_not_trajectories(tmp_path, log, load, is_log):
    fields = [("values", object), ("dimensions", object), ("label", object)]
    signals = np.array([(log[[name]].to_numpy(), 1, name) for name in ("pump", "level")], fields)
    savemat(tmp_path / "a.mat", {"S": {"time": log["time"].to_numpy(), "signals": signals}})
    keys = {"states": "S.signals.level", "inputs": "S.signals.pump", "time": "S.time"}
    assert is_log(load(name="a.mat", **keys))


def test_a_batch_with_its_signals_in_the_middle_needs_time_axis(tmp_path, load):
    savemat(tmp_path / "a.mat", {"Y": np.random.default_rng(0).normal(size=(20, 2, 30))})
    keys = {"name": "a.mat", "states": [0, 1], "inputs": None, "time": None}
    with pytest.raises(InputError, match="Set `time_axis`"):
        load(**keys)
    assert [len(load(**keys, time_axis=axis)) for axis in (0, 2)] == [30, 20]


PREAMBLES = {
    "scope": (
        "Model,X1\nHorizontal Units,S,\nGating,0% to 9%,0% to 9%\nProbe,10,10\n"
        "Vertical Units,A,V\nVertical Scale,1,2\nLabel,,\nTIME,CH1,CH2\n",
        ("CH2 [V]", "CH1 [A]"),
    ),
    "numbered channels": ("x-axis,1,2\nsecond,Ampere,Volt\n", ("2 [Volt]", "1 [Ampere]")),
    "field logger": (
        '"TOA5","st","CR1","12","Std"\n"TIMESTAMP","flow","turb"\n"TS","m^3/h","NTU"\n"","","Avg"\n',
        ("turb [NTU]", "flow [m^3/h]"),
    ),
    "sections": (
        "Measurement,\nDate,2024/03/01,2024/03/01\nY_Unit_Label,Amps,Volts\n"
        "X_Dimension,Time,Time\nX0,0.0,0.0\n***End_of_Header***,\nX_Value,I,U,Comment\n",
        ("U [Volts]", "I [Amps]"),
    ),
    "few units": ("n,a,b\n,,cm\n", ("b [cm]", "a")),
    "units twice": ("t [s],a [V],b [cm]\ns,V,cm\n", ("b [cm]", "a [V]")),
}


@pytest.mark.parametrize("kind", PREAMBLES)
def test_an_instrument_gives_its_names_and_units(log, load, is_log, kind):
    preamble, labels = PREAMBLES[kind]
    data = load(preamble + log.to_csv(index=False, header=False), states=2, inputs=1, time=0)
    assert is_log(data)
    assert (*data.signals.labels("states"), *data.signals.labels("inputs")) == labels
