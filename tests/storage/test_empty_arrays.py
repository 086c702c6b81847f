import numpy as np

from dynsrm.storage import archive


def test_empty_arrays_of_any_shape_come_back(tmp_path):
    arrays = {"a": np.empty((3, 0)), "b": np.empty((0, 2)), "c": np.empty(0), "d": np.ones(2)}
    with archive.create(tmp_path / "f.nc", "model", "{}") as file:
        archive.store(file, archive.with_own_axes(arrays))
    read = archive.read(tmp_path / "f.nc", "model")[1]
    assert read.keys() == arrays.keys()
    assert all(np.array_equal(read[name], values) for name, values in arrays.items())
