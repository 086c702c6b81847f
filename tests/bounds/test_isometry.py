import numpy as np
import pytest

from dynsrm.bounds.isometry import expected_offset_complexity, offset_complexity


def test_the_offset_complexity():
    features, noise = np.array([[1.0], [2.0]]), np.array([[0.5], [-0.1]])
    assert offset_complexity(features.T @ features / 2, noise.T @ features / 2) == pytest.approx(
        0.036
    )
    draws = np.random.default_rng(0).normal(size=(4000, 1, 2))
    mean = np.mean(
        [offset_complexity(features.T @ features / 2, draw @ features / 2) for draw in draws]
    )
    assert mean == pytest.approx(expected_offset_complexity(features, 1), rel=0.06)
