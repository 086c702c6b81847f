import netCDF4
import numpy as np
import pytest
import xarray as xr

import dynsrm
from dynsrm.data.trajectory_file import read_trajectories, write_trajectories
from dynsrm.data.user_arrays import from_arrays
from dynsrm.sources.files.file_source import FileSource
from tests.project import ROOT

RELEASED = ROOT / "tests" / "stored" / "linear.nc"


@pytest.fixture
def model_file(tmp_path):
    dynsrm.load(RELEASED).save(tmp_path / "model.nc")
    return tmp_path / "model.nc"


@pytest.fixture
def trajectory_file(tmp_path, swings):
    write_trajectories(from_arrays(swings[:2]), tmp_path / "train.nc")
    return tmp_path / "train.nc"


@pytest.mark.parametrize(
    ("file", "read"), [("model_file", dynsrm.load), ("trajectory_file", read_trajectories)]
)
def test_no_flipped_bit_goes_unnoticed(request, file, read):
    path = request.getfixturevalue(file)
    read(path)
    whole = path.read_bytes()
    version = whole.index(b"format_version")
    # Every bit of the version and of the checksum, with their names, and random ones elsewhere.
    bits = [*range(8 * version, 8 * (version + 28)), *range(8 * (len(whole) - 24), 8 * len(whole))]
    for bit in [*bits, *np.random.default_rng(0).integers(8 * len(whole), size=600)]:
        damaged = bytearray(whole)
        damaged[bit // 8] ^= 1 << bit % 8
        path.write_bytes(damaged)
        with pytest.raises(dynsrm.InputError, match="damaged"):
            read(path)


def test_a_new_file_cannot_pass_for_one_without_a_checksum(model_file):
    whole = model_file.read_bytes()
    for cut in (1, 22, 500):
        model_file.write_bytes(whole[:-cut])
        with pytest.raises(dynsrm.InputError, match="cut short"):
            dynsrm.load(model_file)
    model_file.write_bytes(whole)
    with netCDF4.Dataset(model_file, "r+") as file:
        file.format_version = 1
    with pytest.raises(dynsrm.InputError, match="damaged"):
        dynsrm.load(model_file)


def test_a_newer_format_asks_for_an_upgrade(model_file):
    with netCDF4.Dataset(model_file, "r+") as file:
        file.format_version = 99
    with pytest.raises(dynsrm.InputError, match=r"version is 99.*Upgrade"):
        dynsrm.load(model_file)


def test_format_1_opens_without_a_checksum_even_in_hdf5(tmp_path):
    xr.load_dataset(RELEASED).to_netcdf(tmp_path / "model.nc", format="NETCDF4")
    assert dynsrm.load(tmp_path / "model.nc").signals == dynsrm.load(RELEASED).signals


@pytest.mark.parametrize("engine", ["netcdf4", "scipy"])
def test_other_readers_ignore_the_checksum(trajectory_file, swings, engine):
    assert np.array_equal(xr.load_dataset(trajectory_file, engine=engine)["state"], swings[:2])


def test_damage_is_noticed_in_a_trajectory_file_that_serves_as_data(trajectory_file):
    source = FileSource(file=str(trajectory_file))
    assert len(source.load(0, "")) == 2
    damaged = bytearray(trajectory_file.read_bytes())
    damaged[-100] ^= 1
    trajectory_file.write_bytes(damaged)
    with pytest.raises(dynsrm.InputError, match="damaged"):
        source.load(0, "")
