import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.optimize import curve_fit

import dynsrm
from tests.examples import derivatives

TANKS = ["dupper/dt = k1*u0 - k2*sqrt(upper)", "dx0/dt = k2*sqrt(upper) - k3*sqrt(x0)"]


def fit(states, inputs=None, *, lines, parameters, more=None, **settings):
    classes = {"family": "equations", "equations": lines, "parameters": parameters} | (more or {})
    return dynsrm.identify(states, inputs, classes=classes, **{"test_share": 0} | settings)


def solve(field, start, times):
    settings = {"t_eval": times, "method": "LSODA", "rtol": 1e-10, "atol": 1e-13}
    return solve_ivp(field, (times[0], times[-1]), start, **settings).y.T


@pytest.fixture(scope="module")
def tanks():
    rng = np.random.default_rng(0)
    pump, levels = rng.uniform(1, 5, 20).repeat(15), [np.array([3.0, 4.0])]
    flows = np.array([[-0.07, 0], [0.07, -0.05]])
    for u in pump[:-1]:
        step = solve(lambda _, x, u=u: flows @ np.sqrt(x) + [0.04 * u, 0], levels[-1], [0, 4])
        levels.append(step[-1])
    clean = np.array(levels)[:, 1:]
    return clean + 0.01 * rng.normal(size=clean.shape), pump[:, None], clean


@pytest.fixture(scope="module")
def tank_model(tanks, tmp_path_factory):
    guesses = {
        "k1": {"start": 0.4, "min": 0},
        "k2": 0.007,
        "k3": {"start": 0.5, "min": 0, "max": 9},
    }
    path = tmp_path_factory.mktemp("tanks") / "model.nc"
    fit(*tanks[:2], lines=TANKS, parameters=guesses, dt=4).model.save(path)
    return dynsrm.load(path)


def test_constants_are_found_from_guesses_ten_times_off(tank_model):
    table = tank_model.parameters
    assert table.value.to_dict() == pytest.approx({"k1": 0.04, "k2": 0.07, "k3": 0.05}, rel=0.01)
    assert ((table.high - table.low) < 0.03 * table.value).all()


def test_a_hidden_state_is_inferred_from_the_warm_up(tanks, tank_model):
    measured, pump, clean = (part[100:] for part in tanks)
    assert tank_model.simulate(measured[:30], pump)[30:] == pytest.approx(clean[30:], abs=0.03)


def test_stepping_and_its_jacobians_agree_with_the_free_run(tanks, tank_model):
    measured, pump, _ = tanks
    z, run = tank_model.initial_state(measured[:30], pump), tank_model.simulate(measured[:30], pump)
    a, b, *_ = tank_model.state_space(z, pump[30])
    assert a == pytest.approx(derivatives(lambda z: tank_model.step(z, pump[30]), z), abs=1e-6)
    assert b == pytest.approx(derivatives(lambda u: tank_model.step(z, u), pump[30]), abs=1e-6)
    for row in range(30, 40):
        assert tank_model.output(z, pump[row]) == pytest.approx(run[row], rel=1e-9)
        z = tank_model.step(z, pump[row])
    assert tank_model.predict(measured, pump)[30] == pytest.approx(run[30], rel=1e-9)


def test_parameters_that_the_data_cannot_tell_apart_are_named(tanks):
    lines = [TANKS[0], "dx0/dt = k4*sqrt(upper) - k3*sqrt(x0)"]
    guesses = dict.fromkeys(["k1", "k2", "k3", "k4"], 0.05)
    result = fit(*tanks[:2], lines=lines, parameters=guesses, dt=4)
    assert np.isinf(result.model.parameters.high).tolist() == [True, True, False, True]
    assert "cannot tell `k1`, `k2` and `k4` apart" in " ".join(str(result).split())


def test_the_estimate_and_its_interval_are_those_of_a_curve_fit():
    rng = np.random.default_rng(0)
    times = np.append(0, np.sort(rng.uniform(0, 5, 99)))
    states = 2 * np.exp(-0.7 * times) + 0.02 * rng.normal(size=100)
    model = fit(states[:, None], lines=["dx0/dt = -k*x0"], parameters=["k"], time=times).model
    (_, k), covariance = curve_fit(lambda t, a, k: a * np.exp(-k * t), times, states)
    value, low, high = model.parameters.loc["k"]
    assert value == pytest.approx(k, rel=1e-4)
    assert (high - low) / 2 == pytest.approx(1.984 * covariance[1, 1] ** 0.5, rel=0.1)


def test_a_bound_holds_where_the_best_fit_lies_past_it():
    states = np.exp(-0.1 * np.arange(40.0))[:, None]
    model = fit(states, lines=["dx0/dt = -k*x0"], parameters={"k": {"min": 0.12}}).model
    assert model.parameters.value["k"] == pytest.approx(0.12, rel=1e-3)
    assert model.parameters.low["k"] >= 0.12


def test_a_stiff_reaction_is_fitted_at_times_that_span_decades():
    def robertson(_, x):
        made, back, lost = 0.04 * x[0], 1e4 * x[1] * x[2], 3e7 * x[1] ** 2
        return [back - made, made - back - lost, lost]

    times = np.append(0, np.geomspace(1e-3, 100, 40))
    lines = ["dx0/dt = b*x1*x2 - a*x0", "dx1/dt = a*x0 - b*x1*x2 - c*x1^2", "dx2/dt = c*x1^2"]
    guesses = {name: {"start": v, "min": 0} for name, v in {"a": 0.1, "b": 3e3, "c": 1e8}.items()}
    states = solve(robertson, [1, 0, 0], times)
    model = fit(states, lines=lines, parameters=guesses, time=times).model
    assert model.parameters.value.tolist() == pytest.approx([0.04, 1e4, 3e7], rel=1e-3)
    assert model.simulate(states[:1], steps=40, time=times) == pytest.approx(states, rel=1e-3)


def test_a_long_chaotic_record_is_fitted():
    def lorenz(_, x):
        return [10 * (x[1] - x[0]), x[0] * (28 - x[2]) - x[1], x[0] * x[1] - 8 / 3 * x[2]]

    states = solve(lorenz, [1, 5, 20], 0.05 * np.arange(500))
    states += 0.2 * np.random.default_rng(0).normal(size=states.shape)
    lines = ["dx0/dt = s*(x1 - x0)", "dx1/dt = x0*(r - x2) - x1", "dx2/dt = x0*x1 - b*x2"]
    model = fit(states, lines=lines, parameters=["s", "r", "b"], dt=0.05).model
    assert model.parameters.value.tolist() == pytest.approx([10, 28, 8 / 3], rel=0.01)


def test_the_time_an_output_and_a_known_start_may_be_used():
    times = np.linspace(0, 8, 60)
    path = solve(lambda t, x: np.sin(2 * t) - 0.5 * x, [1.0], times)
    lines = ["dh/dt = sin(w*t) - k*h", "shifted = h + 2", "x0 = shifted^2"]
    settings = {"parameters": {"w": 1.8, "k": 1}, "more": {"initial": {"h": 1}}, "time": times}
    model = fit((path + 2) ** 2, lines=lines, **settings).model
    assert model.equations() == ["dh/dt = sin(2*t) - 0.5*h", "shifted = h + 2", "x0 = shifted^2"]
    assert model.simulate([[9.0]], steps=59, time=times) == pytest.approx((path + 2) ** 2, rel=1e-5)


@pytest.mark.parametrize("lag", [0, 1])
def test_a_map_may_reach_back_and_use_its_own_rows_input(lag):
    inputs, states = np.random.default_rng(0).normal(size=(80, 1)), np.zeros((80, 1))
    for t in range(2, 80):
        states[t] = 0.5 * states[t - 1] - 0.3 * np.tanh(states[t - 2]) + inputs[t - lag]
    lines = [f"x0[t] = a*x0[t-1] - b*tanh(x0[t-2]) + u0[{'t-1' if lag else 't'}]"]
    model = fit(states, inputs, lines=lines, parameters=["a", "b"], feedthrough=not lag).model
    assert model.history == 2
    assert model.parameters.value.tolist() == pytest.approx([0.5, 0.3], rel=1e-5)
    assert model.simulate(states[9:11], inputs[9:]) == pytest.approx(states[9:], abs=1e-3)


def test_a_trajectorys_own_constant_is_inferred_and_the_model_is_certified():
    rng, times = np.random.default_rng(0), 0.1 * np.arange(40)
    rates = rng.uniform(0.5, 1.5, (60, 1))
    states = 0.3 / rates + (rng.uniform(2, 3, (60, 1)) - 0.3 / rates) * np.exp(-rates * times)
    noisy = (states + 0.003 * rng.normal(size=states.shape))[..., None]
    parameters, own = {"k": {"min": 0}, "c": 1}, {"per_trajectory": ["k"]}
    settings = {"dt": 0.1, "warmup": 10, "independent": True, "test_share": 0.5}
    result = fit(noisy, lines=["dx0/dt = c - k*x0"], parameters=parameters, more=own, **settings)
    assert result.model.parameters.value["c"] == pytest.approx(0.3, rel=0.01)
    assert result.model.initial_state(noisy[:, :10])[:, 1] == pytest.approx(rates[:, 0], rel=0.02)
    assert result.model.tube().max() < 0.05


def test_an_inputs_dead_time_shows_in_the_equations():
    inputs = np.random.default_rng(0).normal(size=(400, 1))
    states = np.convolve(inputs[:, 0], np.append(np.zeros(5), 0.7 ** np.arange(80)))[:400, None]
    lines, more = ["x0[t] = a*x0[t-1] + u0[t-1]"], {"dead_time": True}
    model = fit(states, inputs, lines=lines, parameters={"a": 0.5}, more=more).model
    assert model.equations() == ["x0[t] = 0.7*x0[t-1] + u0[t-5]"]
