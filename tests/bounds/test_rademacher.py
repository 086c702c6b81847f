from itertools import product

import numpy as np
import pytest

from dynsrm.bounds.rademacher import (
    CONTRACTION,
    Design,
    NetworkBall,
    kernel_complexity,
    on_grid,
    sampling_error,
)
from dynsrm.bounds.uniform import class_term, classification_epsilon, oracle_term, selected_term
from dynsrm.families.kernels.kernels import GaussianKernel, PolynomialKernel

ALL_SIGNS = np.array(list(product([-1.0, 1.0], repeat=2))).T


def close(value):
    return pytest.approx(value, abs=1e-6)


def gaussian_ball(*norms):
    return GaussianKernel(gamma=1).ball({"norms": np.array(norms, dtype=float)})


@pytest.fixture
def design(dataset_a):
    return Design(dataset_a[:, :-1].reshape(4, 2), np.array([0, 0, 1, 1]))


def test_theorem_1():
    assert classification_epsilon(0.1, 140, 0.05) == close(0.475301)


def test_theorem_3(design):
    assert gaussian_ball(1, 0.5).paper_penalty(design) == close(4.0)
    large = Design(np.zeros((700, 4)), np.repeat(np.arange(140), 5))
    assert gaussian_ball(3, 1, 1, 1).paper_penalty(large) == close(2.868549)
    assert gaussian_ball(3, 4, 0, 0).tight_penalty(large) == close(2.390457)


def test_theorem_4_as_printed_corrected_and_tightened(design):
    ball = NetworkBall(np.array([1.5, 1.0]), outputs=2)
    assert ball.paper_penalty(design) == close(31.023680)
    assert ball.corrected_penalty(design) == close(37.285823)
    assert ball.tight_penalty(design) == close(13.990355)


def test_only_the_corrected_network_penalty_covers_an_output_bias():
    at_zero, ball = Design(np.zeros((2, 1)), np.arange(2)), NetworkBall(np.array([0.1, 0.1]), 1)
    bias_alone = 0.1 * np.abs(ALL_SIGNS.mean(axis=0)).mean()
    assert ball.paper_penalty(at_zero) / CONTRACTION == close(0.018845)
    assert ball.paper_penalty(at_zero) < CONTRACTION * bias_alone <= ball.tight_penalty(at_zero)


def test_confidence_terms():
    assert class_term(4.4, 140, 0.05) == close(1.651324)
    assert class_term(4.4, 140, 0.05, grid=2000) == close(2.730715)
    assert selected_term(4.4, 140, 0.05, 8 * 2000) == close(2.884350)
    assert oracle_term(4.4, 140, 0.05, classes=8, grid=2000) == close(2.897028)
    assert selected_term(4.4, 140, 0.05, 8 * 2000, random_penalty=False) == close(0.936194)


def test_all_sign_vectors_give_the_exact_complexity(design):
    complexity = kernel_complexity(GaussianKernel(gamma=1).kernel, design, ALL_SIGNS)
    assert complexity == close((0.705479 + 0.699657) / 2)
    assert CONTRACTION * 2 * complexity == close(3.974323)
    assert sampling_error(140, 1000, 0.01) == close(0.008111)


def test_the_monte_carlo_penalty_rarely_falls_below_the_exact_one():
    rng = np.random.default_rng(0)
    ragged = Design(rng.normal(size=(12, 2)), np.array([0, 0, 0, 1, 2, 2, 3, 4, 4, 4, 5, 5]))
    ball = PolynomialKernel().ball({"norms": np.ones(1)})
    every = np.array(list(product([-1.0, 1.0], repeat=6))).T
    exact = CONTRACTION * kernel_complexity(ball.kernel, ragged, every)
    draws = [
        ball.monte_carlo_penalty(ragged, rng.choice([-1.0, 1.0], (6, 20)), 0.1) for _ in range(100)
    ]
    assert np.mean(np.less(draws, exact)) <= 0.1
    assert exact <= ball.paper_penalty(ragged)


def test_ragged_lengths_weigh_each_step_by_its_trajectory():
    ragged = Design(np.zeros((3, 1)), np.array([0, 0, 1]))
    assert ragged.size(np.ones(3)) == close((np.sqrt(1 / 4 + 1) + np.sqrt(1 / 4)) / 2)


def test_norms_round_up_to_the_grid():
    assert [on_grid(norm) for norm in (0, 0.07, 0.0701, 20 + 1e-14)] == close(
        [0.01, 0.07, 0.08, 20]
    )
