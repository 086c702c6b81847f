import numpy as np
import pytest

from dynsrm.families.glm.confidence_set import Regressors, noise_bound, rho_bound, row_set
from dynsrm.families.glm.links import link

FEATURES = np.tile([1, 2, -1, 0.1], 25)[:, None]
REGRESSORS = Regressors(FEATURES, np.arange(100), given_ridge=1.0)


def known_set(estimate, slope):
    targets = link(estimate * FEATURES[:, 0], slope)
    return row_set(REGRESSORS, targets, np.array([estimate]), slope, 0.1, 0.05)


@pytest.mark.parametrize(
    ("estimate", "slope", "radius", "rho"),
    [(0.5, 0.5, 0.364339, 0.280503), (0.01, 0.5, 0.565535, 0.003134), (0.5, 0, 0.400700, 0.283643)],
)
def test_known_radii(estimate, slope, radius, rho):
    found = known_set(estimate, slope)
    assert found.radius == pytest.approx(radius, abs=1e-6)
    assert rho_bound(np.array([[estimate]]), [found], np.ones(1)) == pytest.approx(rho, abs=1e-6)


def test_without_margins_the_radius_is_that_of_a_strictly_increasing_link():
    assert REGRESSORS.beta(0.05) == pytest.approx(3.318192, abs=1e-6)
    assert known_set(0.0, 0.5).radius == pytest.approx(0.668055, abs=1e-6)


def test_a_flat_relu_or_a_singular_design_is_not_identified():
    assert known_set(0.01, 0) is None
    twice = Regressors(np.hstack([FEATURES, FEATURES]), np.arange(100))
    assert row_set(twice, FEATURES[:, 0], np.ones(2), 1, 0.1, 0.05) is None


def test_the_noise_bound():
    assert noise_bound(np.array(1.0), 100, 0.025) == pytest.approx(0.116074, abs=1e-6)
