"""Each file in tests/stored was written by a release, beside what that release computed from it."""

import numpy as np
import pytest

import dynsrm
from tests.project import ROOT

FILES = sorted((ROOT / "tests" / "stored").glob("*.nc"))


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_a_model_of_format_1_still_computes_what_it_did(path, tmp_path):
    stored, old = np.load(path.with_suffix(".npz")), dynsrm.load(path)
    old.save(tmp_path / "new.nc")
    assert old.certificates == []
    for model in (old, dynsrm.load(tmp_path / "new.nc")):
        start, inputs, steps = stored["start"], stored.get("inputs"), stored["run"].shape[-2]
        run = model.simulate(start, inputs, steps - start.shape[-2])
        assert run == pytest.approx(stored["run"], abs=1e-6, nan_ok=True)
    if "predicted" in stored:
        predicted = old.predict(stored["states"], stored.get("state_inputs"))
        assert predicted == pytest.approx(stored["predicted"], abs=1e-6, nan_ok=True)
        a, b = old.linearize(stored["states"][0, 3], None if inputs is None else inputs[1, 3])
        assert np.hstack([a, b]) == pytest.approx(np.hstack([stored["a"], stored["b"]]), abs=1e-5)
