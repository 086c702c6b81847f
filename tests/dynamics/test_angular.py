import warnings

import numpy as np
import pandas as pd
import pytest

import dynsrm
from dynsrm.data.angles import undeclared_angles
from dynsrm.data.user_arrays import from_arrays
from dynsrm.errors import InputError
from dynsrm.families import FAMILIES
from dynsrm.model.steady_state import steady_state
from tests.examples import CLASSES

FIELD = {"family": "sparse", "form": "field"}
PERIOD = 0.1


def wrap(angles, turn=2 * np.pi):
    return (angles + turn / 2) % turn - turn / 2


def pendulum(runs=24, rows=40, drive=1.5, seed=0):
    """θ'' = −2 sin θ − 0.3 θ' + u, by RK4 in short steps. θ is not wrapped."""
    rng = np.random.default_rng(seed)
    inputs = drive * rng.normal(size=(runs, -(-rows // 5), 1)).repeat(5, axis=1)[:, :rows]
    states, h = np.empty((runs, rows, 2)), PERIOD / 10
    x = drive * rng.uniform(-2, 2, (runs, 2))
    for row in range(rows):
        states[:, row] = x

        def slope(x, u=inputs[:, row, 0]):
            return np.column_stack([x[:, 1], u - 2 * np.sin(x[:, 0]) - 0.3 * x[:, 1]])

        for _ in range(10):
            b = slope(x + h / 2 * (a := slope(x)))
            c = slope(x + h / 2 * b)
            x = x + h / 6 * (a + 2 * b + 2 * c + slope(x + h * c))
    return states, inputs


TRUTH, INPUTS = pendulum()
STATES = np.dstack([wrap(TRUTH[..., 0]), TRUTH[..., 1]])


def learn(states=STATES, classes=FIELD, **settings):
    return dynsrm.identify(states, INPUTS, dt=PERIOD, classes=classes, **{"angles": 0} | settings)


def test_a_pendulum_that_goes_over_the_top_gives_its_equations_and_a_narrow_tube(tmp_path):
    assert (np.abs(TRUTH[..., 0]) > np.pi).any(axis=1).sum() > 5
    learn(classes=FIELD | {"history": 3}).model.save(tmp_path / "model.nc")
    model = dynsrm.load(tmp_path / "model.nc")
    assert model.equations() == ["dx0/dt = x1", "dx1/dt = -0.3*x1 + u0 - 2*sin(x0)"]
    np.testing.assert_allclose(model.simulate(STATES[:, :4], INPUTS), STATES, atol=1e-5)
    np.testing.assert_allclose(model.predict(STATES, INPUTS)[:, 3:], STATES[:, 3:], atol=1e-5)
    assert model.tube().max() < 1e-4
    np.testing.assert_allclose(model.step([3.1, 2.0], 0), model.step([3.1 - 2 * np.pi, 2.0], 0))
    assert -np.pi < model.step([3.1, 2.0], 0)[0] < -2.9


def test_degrees_wrap_at_360_and_are_reported_in_the_range_of_the_readings():
    degrees = np.dstack([np.degrees(TRUTH[..., 0]) % 360, TRUTH[..., 1]])
    frames = [pd.DataFrame(run, columns=["theta [deg]", "omega"]) for run in degrees]
    model = dynsrm.identify(frames, list(INPUTS), dt=PERIOD, angles=["theta"], classes=FIELD).model
    np.testing.assert_allclose(model.simulate(degrees[:, :1], INPUTS), degrees, atol=1e-3)
    assert "*pi/180)" in model.equations()[1]


@pytest.mark.parametrize("family", sorted(set(FAMILIES) - {"equations"}))
def test_every_family_is_periodic_in_an_angle_and_steps_as_it_simulates(family):
    settings = {"family": family} | CLASSES.get(family, {})
    model = learn(classes=settings, warmup=5).model
    start, inputs = STATES[0, :5], INPUTS[0, :12]
    with warnings.catch_warnings(action="ignore"):
        run, turned = (
            model.simulate(start, inputs),
            model.simulate(start + np.array([2 * np.pi, 0]), inputs),
        )
        expected = model.predict(STATES[0], INPUTS[0])[5]
    np.testing.assert_allclose(turned[5:], run[5:], atol=1e-6)
    z = model.initial_state(start, inputs)
    np.testing.assert_allclose(model.output(z, inputs[5]), expected, atol=1e-6)
    for row in range(5, 12):
        np.testing.assert_allclose(model.output(z, inputs[row]), run[row], atol=1e-6)
        z = model.step(z, inputs[row])


def test_a_map_follows_the_pendulum_over_the_top_and_has_its_jacobian():
    result = learn(classes={"family": "sparse", "degree": 4})
    assert result.summary["test_rollout_rmse"][0] < 1e-3
    for angle in (np.pi - 1e-3, np.pi / 2, 0):
        truth = np.array([[0, 1], [-2 * np.cos(angle), -0.3]]) * PERIOD
        expected = np.eye(2) + truth + truth @ truth / 2
        np.testing.assert_allclose(result.model.state_space([angle, 0], 0)[0], expected, atol=2e-3)


def test_the_region_of_an_angle_is_an_arc_that_may_span_the_wrap():
    small, inputs = pendulum(drive=0.1)
    hanging = np.dstack([wrap(small[..., 0] + np.pi), small[..., 1]])
    model = dynsrm.identify(hanging, inputs, angles=0, classes={"family": "linear"}).model
    assert model.covers([[3.1, 0], [-3.1, 0], [0, 0], [2, 0]]).tolist() == [1, 1, 0, 0]


def test_an_undeclared_wrap_is_named_before_training_and_is_no_glitch():
    states, inputs = pendulum(runs=1, rows=1500, seed=2)
    noisy = states + 0.01 * np.random.default_rng(0).normal(size=states.shape)
    noisy[..., 0] = wrap(noisy[..., 0])
    with pytest.warns(UserWarning, match='"x0" jumps by 2π'):
        result = dynsrm.identify(noisy, inputs, classes={"family": "linear"})
    assert result.train.glitches == 0
    assert "jumps by 2π" in result.certified.certificate.warnings[0]
    with pytest.raises(InputError), pytest.warns(UserWarning, match="jumps by 2π"):
        dynsrm.identify(noisy, inputs, classes={"family": "linear", "history": 500}, warmup=5000)


def test_other_large_jumps_are_not_taken_for_wraps():
    rng, time = np.random.default_rng(0), np.arange(2000)
    chaos = np.empty(2000)
    chaos[0] = 0.3
    for row in range(1999):
        chaos[row + 1] = 4 * chaos[row] * (1 - chaos[row])
    square = 3 * np.sign(np.sin(time / 20 + 0.1)) + 0.01 * rng.normal(size=2000)
    spiked = np.sin(time / 30) + 1 + 4 * (time == 700)
    signals = [square, spiked, 6.28 * chaos, rng.uniform(-3.1, 3.1, 2000), time * 7.0 % 360]
    assert undeclared_angles(from_arrays(np.column_stack(signals))) == {"x4": 360}
    assert not undeclared_angles(from_arrays(np.r_[0, 6 * 0.9 ** np.arange(30)]))


def test_the_upright_pendulum_is_a_steady_state_and_a_wrap_raises_no_alarm():
    model = learn(warmup=1).model
    upright = steady_state(model, np.zeros(1), near=np.array([3.1, 0.0]))
    np.testing.assert_allclose(np.abs(upright), [np.pi, 0], atol=1e-5)
    assert model.check(TRUTH, INPUTS).holds
    live = model.live()
    for row, inputs in zip(TRUTH[-1], INPUTS[-1], strict=True):
        live.update(row, inputs)
    assert np.abs(TRUTH[-1, :, 0]).max() > np.pi and live.alarm is None


def test_a_function_is_given_angles_in_their_range():
    model, seen = learn().model, []

    def function(x, u):
        seen.append(np.abs(x[:, 0]).max())
        return model.step(x, u)

    claims = dynsrm.certify(function, STATES, INPUTS, angles=0, independent=True).certificates
    assert max(seen) <= np.pi and max(claim["value"] for claim in claims) < 1e-4


def test_an_angle_must_be_a_state():
    with pytest.raises(InputError, match="`angles` has 'u0'"):
        learn(angles=["u0"])
