import json

import numpy as np
import pandas as pd
import pytest

from tests.project import Project

GLM = {
    "data": {"system": "glm", "link": "leaky_relu", "dimension": 8, "steps": 1000},
    "test_share": 0,
    "classes": [{"family": "glm", "link": "leaky_relu"}],
}


def test_a_sweep_fits_its_slope_and_leaves_nothing_behind(tmp_path):
    project = Project(tmp_path).run(GLM | {"sweep": {"steps": [1000, 30_000], "seed": [0, 1]}})
    table = pd.read_csv(project.results / "sweep.csv")
    assert table[["steps", "seed"]].to_numpy().tolist() == [
        [1000, 0],
        [1000, 1],
        [30000, 0],
        [30000, 1],
    ]
    slope = json.loads((project.results / "slopes.json").read_text())["squared_parameter_error"]
    assert slope == pytest.approx(
        np.polyfit(*np.log(table[["steps", "squared_parameter_error"]]).T.values, 1)[0]
    )
    assert slope == pytest.approx(-1, abs=0.15)

    (project.results / "figures" / "mine.png").touch()
    assert project.run(GLM).trained == []
    assert not (project.results / "figures" / "sweep.png").exists()
    assert (project.results / "figures" / "mine.png").exists()

    project.run(None, "--report", "snakemake.html")
    assert (tmp_path / "snakemake.html").stat().st_size > 100_000
