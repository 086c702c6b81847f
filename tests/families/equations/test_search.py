import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.signal import lfilter

import dynsrm
from dynsrm.config.study import Study
from dynsrm.data.user_arrays import from_arrays
from dynsrm.families.equations.equations import Equations
from dynsrm.learn.learning import first_task
from dynsrm.learn.training import train_class

SEARCH = {"classes": {"family": "equations"}, "test_share": 0}


def observed(field, start, end, noise, rows=120):
    rng = np.random.default_rng(0)
    times = np.append(0, np.cumsum(rng.uniform(0.5, 1.5, rows - 1))) * end / rows
    path = solve_ivp(lambda _, x: field(*x), (0, times[-1]), start, t_eval=times, rtol=1e-10).y.T
    return path * (1 + noise * rng.normal(size=path.shape)), times


def test_saturating_kinetics_are_found_with_their_inner_constant():
    states, times = observed(lambda s: [-1.2 * s / (0.7 + s)], [6], 8, 0.01)
    table = dynsrm.identify(states, time=times, **SEARCH).model.parameters
    expected = {"dx0/dt: x0/(K + x0)": -1.2, "dx0/dt: K in x0/(K + x0)": 0.7}
    assert table.value.to_dict() == pytest.approx(expected, rel=0.02)


def test_an_inner_constant_near_1_is_fitted_and_not_made_up_for():
    def kinetics(s, p):
        return [-1.5 * s / (0.8 + s), 1.5 * s / (0.8 + s) - 0.2 * p]

    clean, times = observed(kinetics, [8, 0.5], 10, 0, rows=300)
    for seed in range(2):
        noise = 0.01 * clean.std(axis=0) * np.random.default_rng(seed).normal(size=clean.shape)
        values = dynsrm.identify(clean + noise, time=times, **SEARCH).model.parameters.value
        assert len(values) == 5
        assert values["dx0/dt: K in x0/(K + x0)"] == pytest.approx(0.8, rel=0.05)


def test_dots_find_what_the_physics_leaves_out():
    states, times = observed(
        lambda a, w: [w, -4 * np.sin(a) - 0.2 * w * abs(w)], [2.5, 0], 12, 0.01
    )
    lines = ["dx0/dt = x1", "dx1/dt = -g*sin(x0) + ..."]
    classes = {"family": "equations", "equations": lines, "parameters": ["g"]}
    model = dynsrm.identify(states, time=times, classes=classes, test_share=0).model
    expected = {"g": 4, "dx1/dt: x1*abs(x1)": -0.2}
    assert model.parameters.value.to_dict() == pytest.approx(expected, rel=0.02)


def test_dots_allow_for_a_constant_that_differs_between_trajectories():
    rng, times = np.random.default_rng(0), 0.15 * np.arange(30)
    rates, starts = rng.uniform(0.5, 1.5, (8, 1)), rng.uniform(0.2, 1, (8, 1))
    states = rates / (0.3 + (rates / starts - 0.3) * np.exp(-rates * times))
    states += 0.01 * rng.normal(size=states.shape)
    own = {"equations": ["dx0/dt = k*x0 + …"], "parameters": ["k"], "per_trajectory": ["k"]}
    classes = {"family": "equations"} | own
    model = dynsrm.identify(states[..., None], dt=0.15, classes=classes, test_share=0).model
    expected = {"k": rates.mean(), "dx0/dt: x0^2": -0.3}
    assert model.parameters.value.to_dict() == pytest.approx(expected, rel=0.02)


def test_dots_complete_a_chaotic_map():
    states = [0.3]
    for _ in range(80):
        states.append(3.8 * states[-1] * (1 - states[-1]))
    classes = {"family": "equations", "equations": ["x0[t] = ..."]}
    model = dynsrm.identify(np.array(states)[:, None], classes=classes).model
    assert model.equations() == ["x0[t] = 3.8*x0[t-1] - 3.8*x0[t-1]^2"]


def test_the_drift_of_a_diffusion_is_found():
    rng, states = np.random.default_rng(0), np.ones(20_000)
    for t in range(len(states) - 1):
        states[t + 1] = states[t] + 0.01 * (states[t] - states[t] ** 3) + 0.07 * rng.normal()
    table = dynsrm.identify(states[::20, None], dt=0.2, **SEARCH).model.parameters
    assert table.value.to_dict() == pytest.approx({"dx0/dt: x0": 1, "dx0/dt: x0^3": -1}, rel=0.3)


def test_a_short_record_gets_equations_and_their_rivals_by_default():
    states, times = observed(lambda x: [0.8 * x * (1 - x / 5)], [1], 8, 0.05, rows=30)
    result = dynsrm.identify(states, time=times, test_share=0)
    assert list(result.model.parameters.index) == ["dx0/dt: x0", "dx0/dt: x0^2"]
    assert result.model.rivals()
    assert result.model.equations() not in result.model.rivals()


def test_seeing_all_rows_does_not_let_poor_equations_win():
    rng, times = np.random.default_rng(0), 0.3 * np.arange(150)
    states = np.sin(times) + 0.01 * rng.normal(size=150)
    result = dynsrm.identify(states[:, None], dt=0.3)
    assert "equations" in " ".join(result.summary.iloc[:, 0])
    assert result.model.model_class.family != "equations"


def test_a_transient_that_is_too_fast_for_the_rows_does_not_hide_the_terms():
    times = np.linspace(0, 10, 150)
    settings = {"t_eval": times, "method": "LSODA", "rtol": 1e-11, "atol": 1e-13}
    path = solve_ivp(lambda t, x: [-0.3 * x[0], x[0] - 12 * x[1] ** 2], (0, 10), [1, 6], **settings)
    model = dynsrm.identify(path.y.T, time=times, **SEARCH).model
    assert model.equations() == ["dx0/dt = -0.3*x0", "dx1/dt = x0 - 12*x1^2"]


def test_a_sensors_small_faults_add_no_terms():
    times = 0.04 * np.arange(300)

    def swing(_, x):
        return [x[1], -9 * np.sin(x[0]) - 0.2 * x[1]]

    path = solve_ivp(swing, (0, 12), [2.5, 0], dense_output=True, rtol=1e-10).sol
    angle, late_rate = path(times)[0], path(times - 0.001)[1]
    states = np.column_stack([angle + 0.004 * np.sin(23 * times), late_rate])
    states += 0.001 * np.random.default_rng(0).normal(size=states.shape)
    table = dynsrm.identify(states, dt=0.04, **SEARCH).model.parameters
    expected = {"dx0/dt: x1": 1, "dx1/dt: x1": -0.2, "dx1/dt: sin(x0)": -9}
    assert table.value.to_dict() == pytest.approx(expected, rel=0.05)


@pytest.mark.parametrize(("lags", "gives_up"), [(1, False), (3, True)])
def test_a_default_search_gives_up_on_driven_data_with_hidden_states(lags, gives_up):
    rng = np.random.default_rng(0)
    states = inputs = rng.normal(size=(40, 1)).repeat(5, axis=0)
    for _ in range(lags):
        states = lfilter([0, 0.3], [1, -0.7], states, axis=0)
    data = from_arrays(states + 0.003 * rng.normal(size=states.shape), inputs)
    outcome = train_class(first_task(Equations(), Study()), data).outcome
    assert ("gave up" in outcome.status) == gives_up


def awkward_records():
    rng = np.random.default_rng(0)
    decay = np.exp(-0.1 * np.arange(30))[:, None] + 0.01 * rng.normal(size=(30, 1))
    gaps = np.hstack([decay, decay**2])
    gaps[::2, 0] = gaps[1::2, 1] = np.nan
    return {
        "constant state": (np.hstack([decay, 0 * decay - 2]), None),
        "offset, idle input": (1e9 + 1e3 * decay, np.hstack([0 * decay + 7, decay[::-1]])),
        "pairs of rows": (rng.normal(size=(20, 1, 1)) * np.array([[1], [0.5]]), None),
        "white noise": (rng.normal(size=(40, 1)), None),
        "never read together": (gaps, None),
        "five rows": (decay[:6], None),
        "zeros and ones": (1.0 * (decay > 0.5), None),
    }


@pytest.mark.parametrize("name", awkward_records())
def test_an_awkward_record_gets_equations_that_run(name):
    states, inputs = awkward_records()[name]
    classes = {"family": "equations", "search_fits": 10}
    model = dynsrm.identify(states, inputs, classes=classes, test_share=0).model
    assert len(model.equations()) == states.shape[-1]
    assert np.isfinite(model.predict(states, inputs)[..., -1, :]).all()
