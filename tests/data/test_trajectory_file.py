import numpy as np
import pytest
import xarray as xr

import dynsrm
from dynsrm.data.trajectory_file import read_trajectories, write_trajectories
from dynsrm.data.user_arrays import from_arrays
from dynsrm.storage import archive


def runs(*lengths):
    rng = np.random.default_rng(0)
    return [rng.normal(size=(length, 1)) for length in lengths]


@pytest.mark.parametrize("padded", [True, False])
def test_ragged_trajectories_come_back_as_they_were(tmp_path, padded):
    data = from_arrays(runs(5, 300, 2), runs(5, 300, 2))
    data.states[7] = np.nan
    for part in (data, data.keep(np.zeros(307, bool))):
        write_trajectories(part, tmp_path / "data.nc", padded)
        back = read_trajectories(tmp_path / "data.nc")
        for name in ("states", "inputs", "lengths"):
            assert np.array_equal(getattr(back, name), getattr(part, name), equal_nan=True)


def test_the_published_layout_pads_with_nan(tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "WRITTEN_AT_ONCE", 20)
    given = runs(3, 9, 2, 4, 7)
    write_trajectories(from_arrays(given), tmp_path / "data.nc")
    expected = [np.pad(run, [(0, 9 - len(run)), (0, 0)], constant_values=np.nan) for run in given]
    state = xr.load_dataset(tmp_path / "data.nc")["state"]
    assert state.dims == ("trajectory", "time", "component")
    assert np.array_equal(state, expected, equal_nan=True)


def test_a_stored_file_has_the_size_of_its_rows(tmp_path):
    write_trajectories(from_arrays(runs(10_000, *[3] * 100)), tmp_path / "data.nc", padded=False)
    assert (tmp_path / "data.nc").stat().st_size < 1.1 * 8 * 10_300


def test_data_past_the_padding_limit_are_refused_before_they_are_split():
    with pytest.raises(dynsrm.InputError, match=r"300,000 rows.*2,001 trajectories.*limit"):
        dynsrm.identify(runs(300_000, *[3] * 2000), classes={"family": "linear"})
