import pickle

import numpy as np
import pytest

import dynsrm


def wrapped(angles):
    return np.angle(np.exp(1j * angles))


def fit(states, inputs, lines, parameters):
    classes = {"family": "equations", "equations": lines, "parameters": parameters}
    return dynsrm.identify(states, inputs, dt=0.2, angles=[0], classes=classes, test_share=0).model


@pytest.fixture(scope="module")
def rotor():
    """A torque takes it over the top, and only its angle is read."""
    rng, angle, speed, angles = np.random.default_rng(0), 0.5, 0.0, []
    torque = rng.uniform(-1.5, 2, 10).repeat(20)
    for u in torque.repeat(200):
        angles.append(angle)
        speed += 0.001 * (u - np.sin(angle) - 0.3 * speed)
        angle += 0.001 * speed
    assert np.ptp(angles) > 20
    return wrapped(angles[::200] + 0.01 * rng.normal(size=200))[:, None], torque[:, None]


def test_a_users_equations_follow_an_angle_through_its_turns(rotor):
    model = fit(*rotor, ["dx0/dt = w", "dw/dt = u0 - g*sin(x0) - c*w"], ["g", "c"])
    assert model.parameters.value.tolist() == pytest.approx([1, 0.3], rel=0.01)
    run = pickle.loads(pickle.dumps(model)).simulate(rotor[0][100:130], rotor[1][100:])
    assert np.abs(run).max() <= np.pi
    assert np.abs(wrapped(run - rotor[0][100:])).max() < 0.1


def test_equations_that_are_not_periodic_in_an_angle_that_wraps_are_refused(rotor):
    with pytest.raises(dynsrm.InputError, match='"x0" wraps, and the equations change'):
        fit(*rotor, ["dx0/dt = w", "dw/dt = u0 - g*x0 - c*w"], ["g", "c"])


def test_a_map_that_reaches_back_takes_the_earlier_angle_across_the_wrap():
    inputs, angles = np.random.default_rng(0).uniform(0, 0.1, (100, 1)), np.zeros((100, 1))
    for t in range(2, 100):
        angles[t] = angles[t - 1] + 0.9 * (angles[t - 1] - angles[t - 2]) + inputs[t - 1]
    line = "x0[t] = x0[t-1] + a*(x0[t-1] - x0[t-2]) + u0[t-1]"
    run = fit(wrapped(angles), inputs, [line], ["a"]).simulate(angles[:2], inputs)
    assert np.abs(wrapped(run - angles)).max() < 1e-3
