from dataclasses import replace

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.signal import lfilter

import dynsrm
from dynsrm.config.study import Study
from dynsrm.data.user_arrays import from_arrays
from dynsrm.families.linear import Linear
from dynsrm.learn.finals import Entrant, run_finals
from dynsrm.learn.holdout import Holdout
from dynsrm.learn.learning import first_task
from dynsrm.learn.training import train_class


def test_a_model_that_diverges_ranks_below_a_stable_one_with_a_larger_error():
    rng = np.random.default_rng(0)
    # Feedback holds an unstable plant. The true model wins on single steps, and cannot be replayed.
    states, inputs = np.zeros(1600), np.zeros(1600)
    for time in range(1599):
        inputs[time] = -0.9 * states[time] + rng.normal()
        states[time + 1] = 1.3 * states[time] + inputs[time] + 0.01 * rng.normal()
    classes = [{"family": "linear"}, {"family": "gaussian_kernel", "gamma": 0.5, "centres": 8}]
    summary = dynsrm.identify(states, inputs, classes=classes, test_share=0, horizon=300).summary
    assert summary["train_error"][0] < summary["train_error"][1]
    assert summary["status"].str.contains("diverged").tolist() == [True, False]
    assert summary["selected"].tolist() == [False, True]


@pytest.mark.parametrize("seed", range(3))
def test_a_long_history_gains_nothing_by_skipping_the_hard_first_rows(seed):
    rng = np.random.default_rng(seed)
    factors = 0.7 * (1 + 0.2 * rng.normal(size=(200, 40, 1)))
    states = rng.normal(size=(200, 1, 1)) * factors.cumprod(axis=1)
    result = dynsrm.identify(states, classes={"family": "linear", "history": [1, 6]})
    for column in ("validation_error", "test_risk", "test_rollout_rmse"):
        short, long = result.summary[column]
        assert short < 1.1 * long

    test = result.test.states.reshape(-1, 40, 1)
    for model, row in zip(result.learned.models, result.summary.itertuples(), strict=True):
        assert row.test_risk == pytest.approx(np.abs(model.predict(test) - test)[:, 6:].mean())
        errors = (model.simulate(test[:, :6], steps=34) - test)[:, 6:]
        assert row.test_rollout_rmse == pytest.approx(np.sqrt(np.mean(errors**2)))


def test_a_class_that_blows_up_on_larger_inputs_loses_to_a_safe_one_that_validates_worse():
    rng = np.random.default_rng(0)
    # Beyond x = 1 the true cubic spring lets go, and inputs half as large again would get there.
    states, inputs = np.zeros(1200), rng.uniform(-0.3, 0.3, 40).repeat(30)
    for time in range(1199):
        states[time + 1] = states[time] + 0.3 * (inputs[time] - states[time] + states[time] ** 3)
    classes = [{"family": "sparse", "degree": 3}, {"family": "linear"}]
    noisy = states + 0.005 * rng.normal(size=1200)
    summary = dynsrm.identify(noisy, inputs, classes=classes, test_share=0).summary
    assert summary["validation_error"][0] < summary["validation_error"][1]
    assert "blew up" in summary["status"][0]
    assert summary["selected"].tolist() == [False, True]

    exact = dynsrm.identify(states, inputs, classes=classes, test_share=0)
    assert exact.summary["selected"].tolist() == [True, False]
    assert "Caution: The model blew up" in repr(exact)


def test_of_classes_that_validation_cannot_tell_apart_the_smaller_wins():
    luckier = 0
    for seed in range(6):
        rng = np.random.default_rng(seed)
        inputs = rng.normal(size=800)
        states = lfilter([0, 1], [1, -0.5], inputs + 0.3 * rng.normal(size=800))
        classes = {"family": "linear", "history": [1, 4, 8]}
        summary = dynsrm.identify(states, inputs, classes=classes, test_share=0).summary
        assert summary["selected"][0]
        luckier += summary["validation_error"].idxmin() > 0
    assert luckier


def test_an_outbreak_that_ends_at_rest_gives_its_equations():
    def field(_, x):
        return [-0.9 * x[0] * x[1], 0.9 * x[0] * x[1] - 0.25 * x[1]]

    def outbreak(start):
        return solve_ivp(field, (0, 100), start, t_eval=np.arange(500) / 5, rtol=1e-9).y.T

    seen, other = outbreak([0.995, 0.005]), outbreak([0.8, 0.01])
    noisy = seen + 0.01 * seen.std(axis=0) * np.random.default_rng(0).normal(size=seen.shape)
    model = dynsrm.identify(noisy, effort="quick", test_share=0, warmup=8).model
    assert np.abs(model.simulate(other[:8], steps=492) - other).max() < 0.01


def test_with_few_rows_a_few_products_compete_with_the_linear_model():
    def field(_, x):
        return [x[0] * (1 - x[1]), x[1] * (x[0] - 1)]

    states = solve_ivp(field, (0, 20), [1.6, 1], t_eval=np.arange(36) / 2, rtol=1e-9).y.T
    summary = dynsrm.identify(states).summary.set_index("family")
    assert not summary.loc["linear", "selected"].any()
    assert summary.loc["sparse", "test_rollout_rmse"] < 0.01
    assert summary.query("selected")["test_rollout_rmse"].item() < 0.01


def test_a_hopeless_class_with_a_long_history_does_not_hide_the_transients():
    rng = np.random.default_rng(0)
    # Only the first rows show the square. Later the state is all but at rest.
    states = np.zeros((40, 60, 1))
    states[:, 0] = rng.uniform(0.2, 1, (40, 1))
    for time in range(59):
        states[:, time + 1] = 0.5 * states[:, time] + 0.3 * states[:, time] ** 2 + 0.1
    states += 1e-3 * rng.normal(size=states.shape)
    hopeless = {"family": "gaussian_kernel", "history": 40, "norm": 1e-3, "centres": 2}
    classes = [{"family": "linear"}, {"family": "sparse", "degree": 2}, hopeless]
    assert dynsrm.identify(states, classes=classes, warmup=1).model.model_class.family == "sparse"


def on_one_wave(shares, intercepts):
    # One fast wave leaves the gain at other frequencies open.
    inputs = np.sin(np.arange(800) * np.pi / 3)
    states = lfilter([0, 0.1], [1, -0.9], inputs) + 0.01 * np.random.default_rng(0).normal(size=800)
    train = from_arrays(states, inputs)
    holdout, study = Holdout(train, 0), Study()
    fit = train_class(first_task(Linear(history=4, scale=False), study), holdout).model
    true = np.array([[0.9, 0, 0, 0, 0.1, 0, 0, 0]])
    # u[t−1] − u[t−2] + u[t−3] is zero on that wave, and u itself on a slow one.
    hidden = np.array([[0, 0, 0, 0, 1, -1, 1, 0]])
    return {
        index: Entrant(
            replace(
                fit, arrays={"matrix": true + share * hidden, "intercept": np.array([intercept])}
            ),
            holdout,
            study,
            fit.warmup,
        )
        for index, (share, intercept) in enumerate(zip(shares, intercepts, strict=True))
    }


def test_a_far_better_class_pays_once_for_blowing_up_and_straying():
    entrants = on_one_wave([3, 0], [0, 0.006])
    vars(entrants[0])["fragile"] = True
    errors = {index: entrant.error for index, entrant in entrants.items()}
    assert 6.5 < errors[1] / errors[0] < 9
    assert run_finals(entrants, errors)[0] == 0


def test_of_equal_classes_the_one_that_strays_on_slower_inputs_loses():
    entrants = on_one_wave([0.3, 0.001, -0.001, 0.002], [0] * 4)
    winner, reasons = run_finals(entrants, {i: 0.008 + 1e-6 * i for i in entrants})
    assert winner != 0
    assert "strays" in reasons[0]
