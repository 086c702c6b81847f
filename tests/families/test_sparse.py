import numpy as np
import pytest

import dynsrm
from dynsrm.api import identify_source
from dynsrm.solvers.forward_selection import select_columns
from dynsrm.sources.systems import SYSTEMS

FIELD = {"family": "sparse", "form": "field"}


@pytest.mark.parametrize(
    ("name", "dt", "equations"),
    [
        (
            "lorenz",
            0.15,
            ["dx/dt = -10*x + 10*y", "dy/dt = 28*x - y - x*z", "dz/dt = -2.66667*z + x*y"],
        ),
        ("van_der_pol", 0.2, ["dx/dt = v", "dv/dt = -x + 2*v - 2*x^2*v"]),
        ("damped_pendulum", 0.1, ["dtheta/dt = omega", "domega/dt = -0.3*omega - 9.81*sin(theta)"]),
    ],
)
def test_a_field_is_recovered_exactly_from_coarse_samples(name, dt, equations):
    result = identify_source(SYSTEMS[name](dt=dt), classes=[FIELD | {"trigonometric": True}])
    assert result.model.equations() == equations


@pytest.mark.parametrize("criterion", ["aic", "bic", "validation"])
def test_a_map_is_recovered_with_its_lags_and_inputs(criterion):
    inputs, states = np.random.default_rng(0).uniform(-1, 1, 300), np.zeros(300)
    for t in range(2, 300):
        states[t] = 0.5 * states[t - 1] - 0.2 * states[t - 2] ** 2 + 30 * inputs[t - 1] / 100
    classes = [{"family": "sparse", "history": 2, "criterion": criterion}]
    equations = dynsrm.identify(states, inputs, classes=classes).model.equations()
    assert equations == ["x0[t] = 0.5*x0[t-1] + 0.3*u0[t-1] - 0.2*x0[t-2]^2"]


@pytest.mark.parametrize("family", ["linear", "sparse"])
def test_training_on_free_runs_removes_the_bias_of_sensor_noise(family):
    rng = np.random.default_rng(0)
    inputs, states = rng.normal(size=6000), np.zeros(6000)
    for t in range(1, 6000):
        states[t] = 0.9 * states[t - 1] + inputs[t - 1]
    noisy = states + rng.normal(size=6000)

    def gain(steps):
        classes = [{"family": family, "free_run_steps": steps}]
        return dynsrm.identify(noisy, inputs, classes=classes).model.linearize([0], [0])[0].item()

    assert gain(None) < 0.8
    assert gain(50) == pytest.approx(0.9, abs=0.01)


def test_a_field_with_history_averages_the_noise_of_its_start():
    system = SYSTEMS["van_der_pol"](trajectories=30, steps=100, noise=0.02)
    risks = identify_source(
        system, classes=[FIELD | {"free_run_steps": 30, "history": [1, 8]}]
    ).summary["test_risk"]
    floor = 0.02 * np.sqrt(np.pi / 2)
    assert risks[1] < 1.15 * floor < 1.3 * floor < risks[0]


def test_an_exact_field_predicts_to_rounding_error():
    result = identify_source(SYSTEMS["duffing"](dt=0.02), classes=[FIELD], horizon=1)
    assert result.summary["test_risk"][0] < 1e-13


def test_single_precision_adds_no_terms():
    states = np.zeros((140, 6, 2))
    states[:, 0] = np.random.default_rng(0).uniform(-0.3, 0.3, (140, 2))
    for t in range(5):
        x, y = states[:, t].T
        states[:, t + 1] = np.column_stack([1 - 1.4 * x**2 + y, 0.3 * x])
    model = dynsrm.identify(
        states.astype(np.float32), classes={"family": "sparse", "degree": 7}
    ).model
    assert model.equations() == ["x0[t] = 1 + x1[t-1] - 1.4*x0[t-1]^2", "x1[t] = 0.3*x0[t-1]"]


def test_an_angle_that_turns_many_times_keeps_its_sine():
    states = np.zeros(2000)
    for t in range(1999):
        states[t + 1] = states[t] + 0.1 + 0.05 * np.sin(states[t])
    model = dynsrm.identify(states, classes={"family": "sparse", "trigonometric": True}).model
    assert model.equations() == ["x0[t] = 0.1 + x0[t-1] + 0.05*sin(x0[t-1])"]


@pytest.mark.parametrize("sensor", [0, 0.02])
@pytest.mark.parametrize("settings", [{}, {"free_run_steps": 40, "history": 8}])
def test_process_noise_does_not_cancel_or_weaken_a_fields_drift(settings, sensor):
    rng, states, dt = np.random.default_rng(0), np.ones(10_000), 0.02
    for t in range(9999):
        states[t + 1] = states[t] + (states[t] - states[t] ** 3) * dt + 0.5 * dt**0.5 * rng.normal()
    powers, points = np.array([1, 3]), np.linspace(-1.3, 1.3, 9)[:, None]
    expected = points**powers @ np.linalg.lstsq(states[:-1, None] ** powers, np.diff(states))[0]
    states += sensor * rng.normal(size=10_000)
    model = dynsrm.identify(states, classes=FIELD | settings, test_share=0).model
    assert (model.step(points) - points)[:, 0] / dt == pytest.approx(expected / dt, abs=0.12)


def test_a_cap_on_the_terms_keeps_the_answer_that_meets_it():
    """The third column is the best first pick, and no part of the answer."""
    rng = np.random.default_rng(0)
    columns = rng.normal(size=(100, 3))
    target = columns[:, 0] + columns[:, 1] + 0.01 * rng.normal(size=100)
    columns[:, 2] = columns[:, 0] + columns[:, 1] + 0.3 * columns[:, 2]
    assert select_columns(columns, target, 100, "bic", most=2, exact=1e-7) == [0, 1]
