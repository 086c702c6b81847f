import numpy as np
import pytest

import dynsrm
from dynsrm.data.instability import growth_rate
from dynsrm.data.user_arrays import from_arrays


def held_plant(pole, seed, rows=1200):
    rng = np.random.default_rng(seed)
    states, inputs = np.zeros(rows), rng.normal(size=rows // 10).repeat(10)
    for time in range(rows - 1):
        inputs[time] -= (pole - 0.6) * states[time]
        states[time + 1] = pole * states[time] + inputs[time] + 0.02 * rng.normal()
    return states, inputs


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("pole", [0.9, 1.0, 1.1, 1.3])
def test_only_an_unstable_plant_has_a_rate_of_growth_and_it_is_the_true_one(pole, seed):
    rate = growth_rate(from_arrays(*held_plant(pole, seed)))
    assert rate == pytest.approx(np.log(max(pole, 1)), rel=0.05)


def test_an_unstable_plant_in_closed_loop_stays_unstable_in_the_selected_model():
    classes = [{"family": "linear"}, {"family": "gaussian_kernel", "gamma": 0.5, "centres": 8}]
    result = dynsrm.identify(*held_plant(1.1, 0), classes=classes)
    assert result.learned.horizon == pytest.approx(1 / np.log(1.1), abs=1)
    assert result.model.linearize([0.0], [0.0])[0].item() == pytest.approx(1.1, abs=0.005)
    assert "The plant is unstable" in repr(result)


def test_true_growth_does_not_count_as_blowing_up():
    rng = np.random.default_rng(0)
    states = (1.1 + 0.002 * rng.normal(size=(30, 90, 1))).cumprod(axis=1) * rng.random((30, 1, 1))
    assert not dynsrm.identify(states, classes=[{"family": "linear"}]).learned.fragile
