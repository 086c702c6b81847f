from dataclasses import replace

import numpy as np
import pytest

from dynsrm.families.sparse.expansion import Expansion
from dynsrm.families.sparse.refinement import flow_jacobian
from dynsrm.families.sparse.term_library import candidate_terms
from tests.examples import derivatives


@pytest.mark.parametrize("timed", [False, True])
def test_a_step_of_a_field_has_the_derivatives_that_differences_give(timed):
    rng = np.random.default_rng(0)
    atoms, terms = candidate_terms(2, np.zeros(3), np.ones(3), [0], {})
    coefficients = 0.3 * rng.normal(size=(2, len(terms))) * (rng.random((2, len(terms))) < 0.4)
    field, point = Expansion(3 + timed, atoms, terms, coefficients, 3, timed), rng.random(3 + timed)

    def step(both):
        moved = np.zeros_like(coefficients)
        moved[coefficients != 0] = both[2:]
        return replace(field, coefficients=moved).predict(np.r_[both[:2], point[2:]][None])[0]

    expected = derivatives(step, np.r_[point[:2], coefficients[coefficients != 0]])
    assert np.allclose(flow_jacobian(field, field, point[None])[0], expected, atol=1e-9)
