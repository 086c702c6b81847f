import numpy as np
import pytest

from dynsrm.bounds.lyapunov import best_diagonal
from dynsrm.errors import InputError
from dynsrm.sources.systems.glm_system import GlmSystem


def test_a_skewed_matrix_has_a_large_norm_and_is_still_stable():
    assert np.linalg.norm(GlmSystem(rho=0.8).matrix(0), 2) ** 2 == pytest.approx(0.8)
    skewed = GlmSystem(rho=0.8, skew=30).matrix(0)
    assert np.linalg.norm(skewed, 2) > 1
    assert best_diagonal(skewed).rho <= 0.8


@pytest.mark.parametrize("distribution", ["gaussian", "uniform"])
def test_what_the_equation_leaves_is_the_noise(distribution):
    system = GlmSystem(
        link="leaky_relu", slope=0.2, inputs=2, process_noise=0.5, distribution=distribution
    )
    data = system.load(1, "test")
    drives = np.hstack([data.states, data.inputs])[:-1] @ system.matrix(1).T
    noise = data.states[1:] - np.where(drives > 0, drives, 0.2 * drives)
    assert (noise.mean(), noise.std()) == pytest.approx((0, 0.5), abs=0.01)
    assert (np.abs(noise).max() <= 0.5 * np.sqrt(3)) == (distribution == "uniform")


def test_the_papers_matrix_never_decays_under_the_relu():
    settings = {"theta": [[1, 1], [-1, -1]], "start": [1, 0], "process_noise": 0, "steps": 9}
    assert GlmSystem(**settings).load(0, "").states[-1].tolist() == [1, 0]
    assert GlmSystem(link="identity", **settings).load(0, "").states[-1].tolist() == [0, 0]


def test_a_run_that_blows_up_says_so():
    with pytest.raises(InputError, match="blew up"):
        GlmSystem(theta=[[1.5]]).load(0, "")
