import subprocess
import sys

import numpy as np
import pytest

from dynsrm.compute.compilation import Loop
from dynsrm.families.sparse.expansion import Expansion
from dynsrm.families.sparse.term_library import candidate_terms
from tests.project import ROOT


@pytest.mark.parametrize("substeps", [0, 3])
def test_python_and_numba_give_the_same_expansion(monkeypatch, substeps):
    rng = np.random.default_rng(0)
    atoms, terms = candidate_terms(2, np.zeros(3), np.ones(3), angles=[0, 1])
    expansion = Expansion(atoms, terms, 0.05 * rng.normal(size=(2, len(terms))), substeps)
    states, inputs, results = rng.normal(size=(20, 2)), rng.normal(size=(20, 1)), []
    for allowance in (np.inf, 0):
        monkeypatch.setattr(Loop, "allowance", allowance)
        run = expansion.run(states, inputs, 1, np.array([1]), np.arange(1, 20))
        results.append(np.hstack([expansion(np.hstack([states, inputs])), run]))
    assert results[0] == pytest.approx(results[1], rel=1e-13)


@pytest.mark.parametrize("family", ["sparse", "state_space"])
def test_a_small_prediction_does_not_load_numba(family):
    path = ROOT / "tests" / "stored" / f"{family}.nc"
    program = (
        f"import sys, dynsrm; dynsrm.load({str(path)!r}).predict([[0]] * 99, [[0, 0]] * 99)\n"
        "print('numba' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"
