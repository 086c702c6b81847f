import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom

from dynsrm.bounds.held_out import (
    fewest_for,
    mean_bound,
    proportion_bound,
    sequential_bound,
    tolerance_rank,
)

Z = np.tile([0.1, 0.2, 0.05, 0.3, 0.15], 4)


def close(value):
    return pytest.approx(value, abs=1e-6)


def test_the_betting_bound():
    assert [mean_bound(Z, 0.05), mean_bound(Z, 0.05 / 8)] == close([0.283302, 0.353882])
    assert mean_bound(np.zeros(100), 0.05) == close(0.030260)
    assert mean_bound(np.ones(100), 0.05) == 1
    with pytest.raises(ValueError, match="must lie in"):
        mean_bound(np.array([0.5, 1.1]), 0.05)


def test_the_capped_mean_and_its_exceedance():
    assert 0.25 * mean_bound(np.minimum(Z / 0.25, 1), 0.025) == close(0.190809)
    assert proportion_bound(4, 20, 0.025) == close(0.436614)
    assert proportion_bound(20, 20, 0.025) == 1


def test_the_sequential_bound():
    assert [sequential_bound(Z, 0.05), sequential_bound(np.zeros(100), 0.05)] == close(
        [0.331684, 0.042868]
    )


def test_wilks_ranks():
    assert [tolerance_rank(m, 0.95, 0.05) for m in (58, 59, 93, 200)] == [None, 59, 92, 196]
    assert [tolerance_rank(m, 0.95, 0.05 / 8) for m in (98, 99, 200)] == [None, 99, 198]
    assert fewest_for(0.95, 0.05) == 59


@given(st.integers(1, 3000), st.floats(0.01, 0.99), st.floats(0.001, 0.5))
def test_a_rank_has_the_confidence_that_it_promises(count, coverage, failure):
    rank = tolerance_rank(count, coverage, failure)
    if rank is None:
        assert coverage**count > failure
    else:
        assert binom.cdf(rank - 1, count, coverage) >= 1 - failure - 1e-9


@given(st.lists(st.floats(0, 1), min_size=1, max_size=50))
def test_no_bound_beats_the_information_floor(values):
    floor = 1 - 0.05 ** (1 / len(values))
    assert (
        min(mean_bound(np.array(values), 0.05), sequential_bound(np.array(values), 0.05)) >= floor
    )


def test_the_mean_bound_covers_rare_large_losses():
    draws = np.random.default_rng(0).random((500, 80)) < 0.06
    assert sum(mean_bound(draw.astype(float), 0.1) < 0.06 for draw in draws) <= binom.ppf(
        0.999, 500, 0.1
    )


def test_the_sequential_bound_covers_a_switch_of_regime():
    means = np.repeat([0.02, 0.7], 100)
    draws = np.random.default_rng(0).random((300, 200)) < means
    assert sum(sequential_bound(draw.astype(float), 0.05) < means.mean() for draw in draws) <= 15
