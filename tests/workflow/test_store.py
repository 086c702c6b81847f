import shutil

import pandas as pd

from tests.project import SMALL, Project


def flip(path):
    damaged = bytearray(path.read_bytes())
    damaged[len(damaged) // 2] ^= 1
    path.write_bytes(damaged)


def test_damaged_and_missing_files_are_rebuilt(tmp_path):
    project = Project(tmp_path).run(SMALL)
    summary, store = project.summary, project.results / "store"

    def harm(pattern, how):
        """The file, and what it held."""
        path = min(project.results.glob(pattern))
        before = path.read_bytes()
        how(path)
        return path, before

    def mended(*harmed):
        project.run()
        return all(path.read_bytes() == before for path, before in harmed)

    def delete(path):
        path.unlink()

    published = [harm("figures/*resid*.png", delete), harm("model.nc", flip)]
    assert mended(*published, harm("store/reports/**/errors.png", flip))
    assert project.trained == []

    assert mended(
        harm("store/classes/*/*0.01*/model.nc", delete), harm("store/scores/*/*.json", flip)
    )
    assert project.trained == ["gaussian_kernel-gamma=0.01-norm=20-tolerance=0.004"]

    shutil.rmtree(store / "refits")
    (store / "published").write_bytes(b"\xff\0")
    assert mended(
        harm("store/data/*/train.nc", flip),
        harm("store/rankings/*/ranking.json", lambda path: path.write_text("")),
    )
    pd.testing.assert_frame_equal(project.summary, summary)
    assert "Nothing to be done" in project.run().output
