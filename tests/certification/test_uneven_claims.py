import warnings

import numpy as np
import pytest

import dynsrm

FIELD = {"family": "sparse", "form": "field", "degree": 1}


def trials(count, rng, rows=20):
    """A decaying rotation at random times, with noise, and with 30% of the readings missing."""
    time = np.cumsum(rng.exponential(0.2, (count, rows)), axis=1)
    point = (rng.normal(size=(count, 2)) @ [1, 1j])[:, None] * np.exp((1j - 0.1) * time)
    states = np.dstack([point.real, point.imag]) + 0.02 * rng.normal(size=(count, rows, 2))
    states[:, 1:-1][rng.random((count, rows - 2, 2)) < 0.3] = np.nan
    return states, time


def shares_that_hold(seed):
    """For each claim, the share of new trials that it promises, and the share that obey it."""
    rng = np.random.default_rng(seed)
    states, time = trials(200, rng)
    result = dynsrm.identify(states, time=time, classes=FIELD, independent=True, seed=seed)
    model, claims = result.model, {claim["kind"]: claim for claim in result.certificates}
    states, time = trials(3000, rng)
    with warnings.catch_warnings(action="ignore"):
        runs = model.simulate(states[:, : model.warmup], time=time)
        errors = (model.predict(states, time=time) - states)[:, 1:]
    tube = model.tube()
    outside = np.abs(runs - states)[:, model.warmup :][:, : len(tube)] > tube
    read = ~np.isnan(states[:, 1:]).all(axis=2)
    losses = np.sqrt(np.nansum(errors**2, axis=2)).sum(axis=1) / read.sum(axis=1)
    obeying = {
        "rollout_tube": 1 - outside.any(axis=(1, 2)).mean(),
        "trajectory_error": np.mean(losses <= claims["trajectory_error"]["value"]),
    }
    return {kind: (claims[kind], share) for kind, share in obeying.items()}


def test_claims_hold_for_new_trials_at_such_times_and_say_what_they_count():
    for claim, share in shares_that_hold(0).values():
        assert 0.85 < claim["coverage"] <= share < 1
        assert "Steps count rows" in claim["statement"]
        assert "Only readings that exist count" in claim["statement"]


def test_claims_at_one_period_are_not_passed_off_for_another():
    rng, time = np.random.default_rng(0), 0.1 * np.arange(20)

    def decays(time):
        noise = 0.003 * rng.normal(size=(40, 20, 1))
        return rng.normal(size=(40, 1, 1)) * np.exp(-time)[:, None] + noise

    model = dynsrm.identify(decays(time), time=time, classes=FIELD).model
    start, slower = decays(time)[0, : model.warmup], decays(3 * time)
    assert model.tube(start, time=time) == pytest.approx(model.tube(start))
    with pytest.raises(dynsrm.InputError, match="one sampling period"):
        model.tube(start, time=3 * time)
    assert "other steps" in str(model.check(slower, time=3 * time))

    afresh = dynsrm.certify(model, slower, time=3 * time)
    assert afresh.model.tube(start, time=3 * time).shape == afresh.model.tube().shape
    assert all("own sampling period" in claim["statement"] for claim in afresh.certificates)
