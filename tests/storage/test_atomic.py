import errno

import pytest

from dynsrm.storage.atomic import atomic


def test_a_refused_write_names_the_users_file_and_leaves_nothing(tmp_path):
    with (
        pytest.raises(OSError, match=r"Read-only.*/out\.csv"),
        atomic(tmp_path / "out.csv") as path,
    ):
        path.touch()
        raise OSError(errno.EROFS, "Read-only file system", str(path))
    assert not list(tmp_path.iterdir())
