import numpy as np
import pytest
from scipy.signal import lfilter

import dynsrm
from dynsrm.data.segments import Segments
from dynsrm.families.state_space.members import best_members
from dynsrm.families.state_space.network import Network, Sensors
from dynsrm.families.state_space.styles import Turns
from dynsrm.solvers.solution import Solution
from tests.examples import held_steps, lag


@pytest.mark.parametrize("cubic", [0, 2])
def test_the_sensitivities_match_finite_differences(cubic):
    rng = np.random.default_rng(0)
    shapes = [(3, 6), (3, 4), (4, 6), (2, 6), (3, 2), (2, 3)]
    limits = np.array([[-np.inf, -np.inf], [np.inf, 0.0]])
    matrices = (0.3 * rng.normal(size=shape) for shape in shapes)
    network = Network(*matrices, Sensors(limits, feedthrough=True), cubic)
    measured = np.minimum(rng.normal(size=(20, 2)), limits[1])
    record = Segments(measured, rng.normal(size=(20, 2)), np.array([12, 8]), np.zeros(2))
    theta = network.theta
    jacobian = np.empty((40, len(theta) + 3))
    network.run(record, jacobian)
    for column, nudge in zip(jacobian.T, 1e-6 * np.eye(len(theta) + 3), strict=True):
        ends = [
            network.with_theta(theta + s * nudge[:-3], network.starts + s * nudge[-3:]).run(record)[
                0
            ]
            for s in (1, -1)
        ]
        assert column == pytest.approx((ends[0] - ends[1]) / 2e-6, abs=1e-6)


@pytest.mark.parametrize("ceiling", [np.inf, 0.6])
def test_it_finds_a_nonlinearity_between_two_hidden_filters(ceiling):
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(3, 700, 1))
    clean = lfilter(
        [0, 0.3], [1, -0.7], np.tanh(lfilter([0, 0.8], [1, -0.6], inputs, axis=1)), axis=1
    )
    states = np.minimum(clean + 0.005 * rng.normal(size=clean.shape), ceiling)
    classes = [
        {"family": "linear", "history": 8},
        {"family": "state_space", "order": 2, "iterations": 60},
    ]
    linear, hidden = dynsrm.identify(states, inputs, classes=classes).summary["test_rollout_rmse"]
    assert hidden < 0.008 < linear / 5


def hardening_spring(size, seed):
    inputs, states = size * np.random.default_rng(seed).normal(size=1500), np.zeros(1500)
    for t in range(2, 1500):
        states[t] = (
            1.2 * states[t - 1] - 0.7 * states[t - 2] - 0.05 * states[t - 1] ** 3 + inputs[t - 1]
        )
    return states + 0.002 * np.random.default_rng(seed + 1).normal(size=1500), inputs


def test_cubic_units_extrapolate_a_polynomial_system():
    classes = [{"family": "state_space", "order": 2, "cubic": [0, 2], "iterations": 40}]
    test = dict(zip(("states", "inputs"), hardening_spring(0.6, 2), strict=True))
    result = dynsrm.identify(*hardening_spring(0.25, 0), test_data=test, classes=classes)
    smooth, cubic = result.summary["test_rollout_rmse"]
    assert cubic < smooth / 3


def test_gaps_between_short_pieces_do_no_harm():
    states, inputs = hardening_spring(0.25, 0)
    states[0:1000:100] = states[4:1000:100] = np.nan
    classes = [{"family": "state_space", "order": 2, "restarts": 1, "iterations": 30}]
    assert dynsrm.identify(states, inputs, classes=classes).summary["test_rollout_rmse"][0] < 0.02


def test_an_integrator_runs_the_same_from_any_position():
    inputs = np.random.default_rng(0).uniform(-1.5, 1.5, 100).repeat(8)
    states = np.cumsum(lfilter([0, 0.03], [1, -0.7], np.tanh(inputs)))
    states += 0.005 * np.random.default_rng(1).normal(size=800)
    classes = {"family": "state_space", "order": 2, "integrator": True, "free_run_steps": 100}
    model = dynsrm.identify(states, inputs, classes=classes).model
    far = 5 * np.ptp(states)
    moved = model.simulate(states[:50] + far, inputs) - far
    assert np.abs(moved - states).max() < 0.03 * np.ptp(states)


@pytest.mark.parametrize("decimals", [15, 2])
def test_rest_is_not_a_sensors_limit(decimals):
    inputs = np.random.default_rng(0).uniform(0, 1, (20, 120, 1)) * (np.arange(120) < 60)[:, None]
    states = lfilter([0, 0, 0.1], np.poly([0.8, 0.5]), inputs, axis=1).round(decimals)
    classes = {"family": "state_space", "order": 2, "width": 0, "restarts": 1}
    model = dynsrm.identify(states, inputs, classes=classes).model
    assert model.simulate(states[0, :4] * 0, np.full((80, 1), -0.5))[-1] == pytest.approx(
        -0.5, 0.05
    )


def test_it_stays_near_the_data_with_several_inputs_and_outputs():
    rng = np.random.default_rng(0)
    inputs = np.column_stack([held_steps(rng, 1600, hold) for hold in (5, 7, 9, 11)])
    bent = np.column_stack([np.tanh(3 * inputs[:, 0]), inputs[:, 1:]]) @ rng.normal(size=(4, 3))
    clean = np.column_stack([lag(u, t) for u, t in zip(bent.T, (2, 6, 15), strict=True)])
    clean = clean @ rng.normal(size=(3, 2))
    states = clean + 0.03 * clean.std(axis=0) * rng.normal(size=clean.shape)
    classes = {"family": "state_space", "order": "auto", "width": 4, "iterations": 40}
    model = dynsrm.identify(
        states[:800], inputs[:800], classes=classes | {"varied": True, "restarts": 8}
    ).model
    assert np.std(model.simulate(states[800:850], inputs[800:]) - clean[800:]) < 0.12 * clean.std()


def test_members_that_train_on_part_of_the_data_still_filter_them_all():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(40, 100, 1))
    clean = lfilter([0, 0.3, 0.2], [1, -1.2, 0.5], inputs, axis=1)
    classes = {"family": "state_space", "order": 2, "width": 2, "varied": True}
    noisy = clean + 0.01 * rng.normal(size=clean.shape)
    model = dynsrm.identify(noisy, inputs, classes=[classes | {"restarts": 5}]).model
    run = model.simulate(clean[0, :10], inputs[0])
    assert np.abs(run - clean[0]).max() < 0.02


def test_a_fast_recording_of_a_position_gives_the_speed_from_a_short_warm_up():
    def carriage(force):
        path = np.zeros((len(force), 2))
        for time, push in enumerate(force[:-1]):
            speed = path[time, 1]
            drag = 2 * speed + 0.3 * np.tanh(20 * speed)
            path[time + 1] = path[time] + 0.002 * np.array([speed, push - drag])
        return path[:, :1]

    rng = np.random.default_rng(0)
    seen, other = rng.uniform(-1.5, 1.5, (2, 40)).repeat(300, axis=1)
    classes = {"family": "state_space", "order": 2, "stride": 8, "free_run_steps": 100}
    given = {"classes": [classes | {"iterations": 60}], "warmup": 10, "test_share": 0}
    model, true = dynsrm.identify(carriage(seen), seen, **given).model, carriage(other)
    for first in range(1000, 10_000, 1500):
        stretch = slice(first, first + 1000)
        run = model.simulate(true[first : first + 10], other[stretch, None])
        assert np.abs(run - true[stretch]).max() < 0.02 * true.std()


def test_varied_restarts_beat_one_where_few_readings_drift():
    ratios = []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        inputs = held_steps(rng, 2400, 12)
        clean = lag(np.tanh(2 * lag(inputs, 4)), 8)
        drift = lfilter([0.03], [1, -0.95], rng.normal(size=400))
        errors = []
        for more in ({"restarts": 1}, {"restarts": 15, "varied": True}):
            classes = {"family": "state_space", "order": "auto", "iterations": 50} | more
            model = dynsrm.identify(
                clean[:400] + drift, inputs[:400], classes=classes, test_share=0
            ).model
            errors.append(np.std(model.simulate(clean[400:440], inputs[400:]) - clean[400:]))
        ratios.append(errors[1] / errors[0])
    assert np.exp(np.mean(np.log(ratios))) < 0.85


def test_a_member_is_judged_from_the_start_that_a_warm_up_gives():
    """The second follows the drift by a mode that only a fitted start can set going."""
    rng = np.random.default_rng(0)
    inputs, time = rng.normal(size=(600, 1)), np.arange(600)[:, None]
    states = lfilter([0, 1], [1, -0.5], inputs, axis=0) + 0.3 * 1.02 ** (time - 600)
    states += 0.05 * rng.normal(size=states.shape)
    segments = Segments(states, inputs, np.array([600]), np.array([0]))
    sensors = Sensors(np.array([[-np.inf], [np.inf]]), feedthrough=False)
    trained = []
    for pole, start in ((0.0, 0.0), (1.02, 0.3 * 1.02**-600)):
        m, c = np.array([[0.5, 0, 1, 0], [0, pole, 0, 0]]), np.array([[1.0, 1, 0, 0]])
        network = Network.linear(m, c, np.array([[0, start]]), sensors)
        trained.append(Solution(network, np.mean(network.run(segments)[0] ** 2), "converged", 0))
    assert trained[1].objective < trained[0].objective / 1.5
    assert best_members(trained, segments, warmup=20, most=2) == trained[:1]


def test_a_style_that_is_far_behind_gets_no_more_turns():
    turns, errors, taken = Turns(["good", "poor", "bad"]), {"good": 1, "poor": 10, "bad": 100}, []
    for _ in range(9):
        taken.append(turns.take()[0])
        turns.report(errors[taken[-1]])
    assert [taken.count(style) for style in errors] == [6, 2, 1]


def test_the_default_class_gives_up_on_many_resonances_and_a_listed_one_does_not():
    inputs = np.random.default_rng(0).normal(size=6000)
    modes = ([1, -2 * 0.97 * np.cos(angle), 0.97**2] for angle in np.linspace(0.4, 2.7, 8))
    states = sum(lfilter([0, 1], mode, inputs) for mode in modes)
    summary = dynsrm.identify(states, inputs, effort="quick").summary.set_index("family")
    assert "gave up" in summary.loc["state_space", "status"]
    assert summary.query("selected")["test_rollout_rmse"].item() < 0.02 * states.std()
    listed = {"family": "state_space", "order": "auto", "restarts": 1, "iterations": 2}
    assert dynsrm.identify(states, inputs, classes=listed).model.arrays["members"].any()


def test_few_readings_that_plainly_show_six_states_get_them():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=2000)
    modes = ([1, -1.8 * np.cos(angle), 0.81] for angle in (0.5, 1.4, 2.3))
    hidden = sum(lfilter([0, 0.3], mode, inputs) for mode in modes)
    states = hidden + 0.1 * hidden**2 + 0.01 * rng.normal(size=2000)
    winner = dynsrm.identify(states, inputs, effort="quick").summary.query("selected")
    assert winner["test_rollout_rmse"].item() < np.std(0.1 * hidden**2) / 3
