import numpy as np
import pytest
from scipy.signal import lfilter

from dynsrm.solvers.uncertainty import uncertainty


@pytest.mark.parametrize("correlation", [0, 0.7])
def test_intervals_cover_the_truth_when_residuals_are_correlated(correlation):
    rng, times = np.random.default_rng(0), np.linspace(0, 1, 400)
    columns, covered = np.column_stack([np.sin(20 * times), np.ones(400)]), []
    for _ in range(300):
        readings = lfilter([1], [1, -correlation], rng.normal(size=400))
        estimate = np.linalg.lstsq(columns, readings)[0]
        residuals = (readings - columns @ estimate)[:, None]
        found = uncertainty(columns[:, None], residuals, np.array([0, 400]), shared=1)
        covered.append(abs(estimate[0]) < 1.96 * found.errors[0])
    assert 0.91 < np.mean(covered) < 0.98


def test_a_run_that_overflowed_leaves_the_intervals_open():
    found = uncertainty(np.ones((50, 1, 1)), np.full((50, 1), 1e200), np.array([0, 50]), shared=1)
    assert np.isinf(found.errors).all()
