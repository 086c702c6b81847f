import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from dynsrm.compute.ball import onto_ball
from dynsrm.losses import Euclidean, Huber, Lp, Squared
from tests.convex import LOSSES, minimum


@pytest.mark.parametrize(
    ("loss", "error"),
    [
        (Euclidean(), 0.890488),
        (Lp(p=1), 1.103553),
        (Huber(threshold=0.8), 0.393968),
        (Squared(), 0.823223),
    ],
)
def test_the_clipped_doubling_map_has_the_known_training_error(dataset_a, loss, error):
    residuals = onto_ball(2 * dataset_a[:, :-1], 1.0, axis=-1) - dataset_a[:, 1:]
    assert loss(residuals).mean() == pytest.approx(error, abs=1e-6)


def test_lipschitz_constants_match_the_table():
    huber = [Huber(threshold=0.8), Huber(threshold=0.8, per_coordinate=True)]
    constants = [loss.lipschitz(4, 2.2) for loss in [Euclidean(), Lp(p=1), *huber, Squared()]]
    assert constants == pytest.approx([1, 2, 0.8, 1.6, 8.8])


@pytest.mark.parametrize("name", LOSSES)
@given(arrays(float, (2, 3), elements=st.floats(-3, 3)))
def test_no_residual_beats_the_range_or_the_lipschitz_constant(name, pair):
    loss = LOSSES[name][0]
    first, second = onto_ball(pair, 2.0, axis=-1)
    assert loss(first) <= loss.largest(3, 1.0) + 1e-12
    allowed = loss.lipschitz(3, 1.0) * np.linalg.norm(first - second)
    assert abs(loss(first) - loss(second)) <= allowed + 1e-12


@pytest.mark.parametrize("name", LOSSES)
def test_the_proximal_map_matches_cvxpy(name):
    loss, expression = LOSSES[name]
    points = np.random.default_rng(0).normal(size=(12, 3)) * np.logspace(-2, 1, 12)[:, None]
    points[3, 0] = 0
    variable = cp.Variable(points.shape)
    best = minimum(0.3 * cp.sum(expression(variable)) + cp.sum_squares(variable - points) / 2)
    found = loss.prox(points, 0.3)
    assert 0.3 * loss(found).sum() + ((found - points) ** 2).sum() / 2 == pytest.approx(best, 1e-6)


@pytest.mark.parametrize("name", LOSSES)
def test_reweighting_gives_the_gradient(name):
    loss = LOSSES[name][0]
    residual, steps = np.array([0.3, -0.05, 1.2]), 1e-6 * np.eye(3)
    gradient = (loss(residual + steps) - loss(residual - steps)) / 2e-6
    assert loss.reweighting(residual, 1e-9) * residual == pytest.approx(gradient, abs=1e-7)
