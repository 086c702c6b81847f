import warnings

import numpy as np
import pytest

import dynsrm
from tests.examples import LINEAR
from tests.plants import GAIN, trials

KERNEL = [{"family": "gaussian_kernel", "gamma": 0.1, "centres": 60}]


def tube(result):
    return next(claim for claim in result.certificates if claim["kind"] == "rollout_tube")


@pytest.mark.parametrize("constant", [1.0, 0.0])
def test_a_constant_state_is_no_yardstick(swings, constant):
    padded = np.concatenate([swings, np.full((100, 6, 1), constant)], axis=2)
    plain, result = (dynsrm.identify(states, classes=KERNEL) for states in (swings, padded))
    assert "diverged" not in repr(result)
    assert tube(result)["value"] < 3 * tube(plain)["value"]
    assert not tube(result)["vacuous"]
    assert result.model.region.ranges == pytest.approx(np.ptp(result.train.states, axis=0))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        result.model.simulate(result.train.states[:1], steps=5)
    assert not result.model.covers(padded[0] + [0, 0, 0, 0, 0.1]).any()


@pytest.mark.parametrize("constant", [0.0, 1e-9, 0.1, 5e6])
@pytest.mark.parametrize("classes", [LINEAR, [{"family": "sparse", "degree": 2}]])
def test_a_constant_input_leaves_the_jacobian_of_the_states_right(constant, classes):
    states, inputs = trials(np.random.default_rng(0), np.full(40, GAIN))
    inputs = np.concatenate([inputs, np.full_like(inputs, constant)], axis=2)
    result = dynsrm.identify(states, inputs, classes=classes)
    a, b = result.model.linearize([0.2], [0.1, constant])
    assert (a[0, 0], b[0, 0]) == pytest.approx((0.8, GAIN), abs=0.01)
    assert "one value only" in repr(result).splitlines()[0]
