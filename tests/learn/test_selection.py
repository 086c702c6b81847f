import numpy as np
import pytest

import dynsrm


def test_a_model_that_diverges_ranks_below_a_stable_one_with_a_larger_error():
    rng = np.random.default_rng(0)
    # Feedback holds an unstable plant. The true model wins on single steps, and cannot be replayed.
    states, inputs = np.zeros(1600), np.zeros(1600)
    for time in range(1599):
        inputs[time] = -0.9 * states[time] + rng.normal()
        states[time + 1] = 1.3 * states[time] + inputs[time] + 0.01 * rng.normal()
    classes = [{"family": "linear"}, {"family": "gaussian_kernel", "gamma": 0.5, "centres": 8}]
    summary = dynsrm.identify(states, inputs, classes=classes, test_share=0, horizon=2).summary
    assert summary["validation_error"][0] < summary["validation_error"][1]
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
