import numpy as np
import pytest
from scipy.integrate import solve_ivp

import dynsrm
from dynsrm.data.timing import jitter_matters
from dynsrm.data.user_arrays import from_arrays
from dynsrm.errors import InputError
from dynsrm.families import FAMILIES
from tests.examples import CLASSES, driven

FIELD = {"family": "sparse", "form": "field"}


def oscillator(time, start=(2.0, 0.0)):
    def field(_, x):
        return [x[1], -x[0] - 0.2 * x[1] - 0.5 * x[0] ** 3]

    return solve_ivp(field, time[[0, -1]], start, t_eval=time, rtol=1e-11, atol=1e-12).y.T


def times(steps):
    return np.append(0, np.cumsum(steps))


def assert_is_the_oscillator(model):
    assert model.equations()[0] == "dx0/dt = x1" or model.equations()[0] == "dx0/dt = 1*x1"
    time = times(np.random.default_rng(5).uniform(0.01, 1.0, 20))
    run = model.simulate([[1.0, 1.0]], time=time)
    np.testing.assert_allclose(run, oscillator(time, (1.0, 1.0)), atol=1e-4)


@pytest.fixture(scope="module")
def two_rates():
    time = times([0.1] * 100 + [0.14] * 100)
    return dynsrm.identify(oscillator(time), time=time, classes=[FIELD, {"family": "linear"}])


def test_steps_of_two_lengths_give_the_true_field(two_rates):
    assert_is_the_oscillator(two_rates.model)
    assert len(two_rates.train.states) + len(two_rates.test.states) == 201


def test_a_map_stands_aside_on_uneven_times_and_says_why(two_rates):
    assert "times are uneven" in two_rates.learned.candidates[1].outcome.status


def test_stepping_by_dt_follows_the_run_also_after_loading(two_rates, tmp_path):
    two_rates.model.save(tmp_path / "model.nc")
    model, time = dynsrm.load(tmp_path / "model.nc"), np.array([3, 3.05, 3.5, 3.6])
    truth = oscillator(time)
    z = model.initial_state(truth[:1], time=time[:2])
    for row in (1, 2):
        np.testing.assert_allclose(model.output(z), truth[row], atol=1e-5)
        z = model.step(z, dt=time[row + 1] - time[row])
    np.testing.assert_allclose(model.predict(truth, time=time)[1:], truth[1:], atol=1e-5)
    np.testing.assert_allclose(model.step(z), model.step(z, dt=model.signals.period), atol=1e-12)
    nudged = [
        model.step(z + 1e-6 * e, dt=0.3) - model.step(z - 1e-6 * e, dt=0.3) for e in np.eye(2)
    ]
    np.testing.assert_allclose(
        model.state_space(z, dt=0.3)[0], np.array(nudged).T / 2e-6, atol=1e-6
    )


def test_states_that_are_never_read_together_give_the_field():
    time = times([0.05] * 600)
    states = oscillator(time)
    states[::2, 0], states[1::2, 1] = np.nan, np.nan
    result = dynsrm.identify(states, dt=0.05, classes=[FIELD | {"free_run_steps": 40}])
    truth = oscillator(time[:100], (1.0, 1.0))
    np.testing.assert_allclose(result.model.simulate(truth[:1], steps=99), truth, atol=1e-3)


def test_a_map_learns_from_whole_rows_and_runs_across_missing_readings():
    rng, matrix = np.random.default_rng(0), np.array([[0.9, 0.2], [-0.3, 0.8]])
    inputs, truth = rng.normal(size=(300, 1)), np.ones((300, 2))
    for t in range(299):
        truth[t + 1] = matrix @ truth[t] + inputs[t]
    states = np.where(rng.random(truth.shape) < 0.25, np.nan, truth)
    model = dynsrm.identify(states, inputs, classes=[{"family": "linear"}]).model
    np.testing.assert_allclose(model.predict(states, inputs)[20:], truth[20:], atol=1e-6)


def test_jitter_matters_only_where_it_shows_above_the_noise():
    rng = np.random.default_rng(1)
    time = 0.1 * np.arange(400) + rng.uniform(-0.005, 0.005, 400)
    clean = oscillator(time)
    assert jitter_matters(from_arrays(clean, time=time))
    assert not jitter_matters(from_arrays(clean + 0.05 * rng.normal(size=clean.shape), time=time))
    even = np.arange(400) / 30
    assert not jitter_matters(from_arrays(oscillator(even), time=even.round(2)))


def test_a_few_gaps_cut_even_data_and_many_make_them_uneven():
    time, rng = times([0.1] * 300), np.random.default_rng(2)
    few, many = np.delete(time, [50, 51, 200]), time[rng.random(301) < 0.5]
    data = from_arrays(oscillator(few), time=few)
    assert (data.signals.uneven, data.signals.period, data.cuts) == (False, 0.1, 2)
    data = from_arrays(oscillator(many), time=many)
    assert data.signals.uneven and data.transitions == len(many) - 1


def test_maps_still_compete_where_a_steady_clock_skips_a_tenth_of_its_samples():
    time = np.arange(600.0)
    time = time[np.random.default_rng(4).random(600) > 0.1]
    wave = np.sin(0.3 * time) * 0.999**time
    result = dynsrm.identify(wave, time=time, classes=[FIELD, {"family": "linear", "history": 2}])
    assert result.model.model_class.family == "linear"
    assert result.summary["test_rollout_rmse"][1] < 1e-6
    assert result.train.measured.sum() + result.test.measured.sum() == len(time)


@pytest.mark.parametrize("family", sorted(set(FAMILIES) - {"equations"}))
def test_every_family_runs_across_missing_readings(family):
    states, inputs = driven()
    states = np.where(np.random.default_rng(0).random(states.shape) < 0.15, np.nan, states)
    result = dynsrm.identify(states, inputs, classes={"family": family} | CLASSES.get(family, {}))
    assert result.train.signals.bridged
    assert result.summary["test_risk"][0] < 2 * np.nanstd(states)


def test_a_long_pause_cuts_uneven_data():
    steps = np.random.default_rng(3).exponential(0.1, 100)
    steps[40] = 1000
    assert from_arrays(np.arange(101.0), time=times(steps)).cuts == 1


def test_an_input_on_rows_of_its_own_keeps_its_last_value():
    states, inputs = np.arange(60.0), np.arange(60.0)
    states[::3], inputs[1::3], inputs[2::3] = np.nan, np.nan, np.nan
    data = from_arrays(states, inputs)
    np.testing.assert_array_equal(data.inputs[:, 0], np.arange(60) // 3 * 3)
    assert data.transitions == 59


@pytest.mark.parametrize(
    ("time", "message"),
    [
        (np.arange(9), "9 entries for 10 rows"),
        (np.r_[0:5, 4:9], "row 5 it goes from 4 to 4"),
        (np.r_[0:5, np.nan, 6:10], "missing at or before trajectory 0, row 5"),
        (list("abcdefghij"), "must hold finite numbers"),
        (0.1, "0 entries"),
    ],
)
def test_bad_times_are_refused_with_their_place(time, message):
    with pytest.raises(InputError, match=message):
        dynsrm.identify(np.arange(10.0), time=time)


def test_a_map_refuses_steps_of_another_length():
    time = times([0.1] * 100)
    model = dynsrm.identify(oscillator(time), time=time, classes=[{"family": "linear"}]).model
    assert model.simulate([[0.1, 0.1]], time=time[:5]).shape == (5, 2)
    with pytest.raises(InputError, match=r"steps by 0\.1"):
        model.simulate([[0.1, 0.1]], time=2 * time[:5])
