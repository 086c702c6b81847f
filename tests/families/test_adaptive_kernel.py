import numpy as np
import pytest

from dynsrm.api import identify_source
from dynsrm.families.adaptive_kernel.marginal_likelihood import solve_covariance
from dynsrm.sources.systems import SYSTEMS


def test_the_metric_finds_the_one_direction_that_matters():
    rng = np.random.default_rng(0)
    points, direction = rng.normal(size=(200, 3)), np.array([2, -1, 2]) / 3
    targets = np.sin(2 * points @ direction) + 0.01 * rng.normal(size=200)
    axes, sizes, _ = np.linalg.svd(solve_covariance(points, targets, 120).value.metric)
    assert abs(axes[:, 0] @ direction) == pytest.approx(1, abs=1e-3)
    assert sizes[1] < 0.05 * sizes[0]


@pytest.mark.parametrize("midpoint", [False, True])
def test_it_is_far_more_accurate_than_a_fixed_kernel(midpoint):
    classes = [
        {"family": "gaussian_kernel", "gamma": 1, "norm": 20},
        {"family": "adaptive_kernel", "midpoint": midpoint, "search_samples": 200},
    ]
    fixed, adaptive = identify_source(SYSTEMS["double_pendulum"](), classes=classes).summary[
        "test_risk"
    ]
    assert adaptive < fixed / 5


def test_training_on_free_runs_comes_close_to_the_sensors_noise():
    system = SYSTEMS["toggle_switch"](trajectories=40, steps=60, noise=0.01)
    refined = {"free_run_steps": 30, "span": 4, "average": True, "history": 6}
    classes = [
        {"family": "adaptive_kernel", "search_samples": 200} | more for more in ({}, refined)
    ]
    plain, trained = identify_source(system, classes=classes).summary["test_rollout_rmse"]
    assert trained < min(0.016, plain / 1.5)
