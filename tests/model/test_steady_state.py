import numpy as np
import pytest

import dynsrm
from dynsrm.errors import ExtrapolationWarning, InputError
from tests.model.test_stored_models import FILES


def learned(step, family, low=-1, high=1, **settings):
    """A model of x⁺ = step(x, u), from data without noise."""
    rng = np.random.default_rng(0)
    states, inputs = rng.uniform(low, high, (2, 60, 3, 1))
    for time in (1, 2):
        states[:, time] = step(states[:, time - 1], inputs[:, time - 1])
    return dynsrm.identify(states, inputs, classes={"family": family, **settings}).model


def test_a_slow_linear_plant_rests_at_its_gain_and_warns_outside_the_data():
    model = learned(lambda x, u: 0.9999 * x + 0.0002 * u, "sparse", form="map")
    assert model.steady_state(0.25) == pytest.approx([0.5], rel=1e-4)
    with pytest.warns(ExtrapolationWarning, match="steady state lies outside"):
        assert model.steady_state(1.0) == pytest.approx([2], rel=1e-4)


def test_near_chooses_among_steady_states_stable_or_not():
    model = learned(lambda x, u: x + 0.2 * (x - x**3) + 0.1 * u, "sparse", -1.5, 1.5, form="map")
    found = [model.steady_state(0, near=[guess])[0] for guess in (-1.3, 0.1, 0.8)]
    assert found == pytest.approx([-1, 0, 1], abs=1e-6)


def test_an_integrator_rests_at_one_input_only():
    model = learned(lambda x, u: x + 0.1 * u, "sparse", form="map")
    assert model.steady_state(0, near=[0.3]) == pytest.approx([0.3])
    with pytest.raises(InputError, match=r"No steady state was found for u0 = 0\.5"):
        model.steady_state(0.5)
    for wrong in (np.nan, [[0.0], [1.0]], None):
        with pytest.raises(InputError, match="one row"):
            model.steady_state(wrong)


@pytest.mark.parametrize(
    "path", [path for path in FILES if "integrator" not in path.stem], ids=lambda path: path.stem
)
def test_a_step_leaves_a_stored_models_steady_state_as_it_is(path):
    model = dynsrm.load(path)
    u = (model.region.low + model.region.high)[model.region.axes.shape[1] :] / 2
    z = model.steady_state(u)
    assert model.step(z, u) == pytest.approx(z, abs=1e-9)
