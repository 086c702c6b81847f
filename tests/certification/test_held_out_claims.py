import numpy as np
import pytest
from scipy.stats import binom

import dynsrm

CLASSES = [{"family": "linear"}, {"family": "polynomial_kernel", "degree": 3, "scale": True}]
INDEPENDENT = {"capped_risk", "trajectory_error", "rollout_tube"}


def claims(result):
    return {claim["kind"]: claim for claim in result.certificates}


def noisy_map(rng, count):
    """Heavy-tailed noise, and states within 3."""
    states = [rng.uniform(-1, 1, (count, 1))]
    for _ in range(4):
        states.append(np.clip(np.sin(2 * states[-1]) + 0.05 * rng.standard_t(2, (count, 1)), -3, 3))
    return np.stack(states, axis=1)


def test_the_claims_hold_as_often_as_they_say():
    rng = np.random.default_rng(0)
    fresh, misses, draws = noisy_map(rng, 5000), dict.fromkeys([*INDEPENDENT, "mean_risk"], 0), 60
    for seed in range(draws):
        result = dynsrm.identify(
            noisy_map(rng, 110), classes=CLASSES, state_bound=3, confidence=0.8, seed=seed
        )
        model, found = result.model, claims(result)
        losses = np.abs(model.predict(fresh) - fresh)[:, 1:].mean(axis=(1, 2))
        inside = np.abs(model.simulate(fresh[:, :1], steps=4) - fresh)[:, 1:] <= model.tube()
        capped = found["capped_risk"]
        misses["mean_risk"] += losses.mean() > found["mean_risk"]["value"]
        misses["capped_risk"] += (
            np.minimum(losses, capped["cap"]).mean() > capped["value"]
            or np.mean(losses > capped["cap"]) > capped["exceedance"]
        )
        misses["trajectory_error"] += np.mean(losses <= found["trajectory_error"]["value"]) < 0.95
        misses["rollout_tube"] += inside.all(axis=(1, 2)).mean() < 0.95
    assert max(misses.values()) <= binom.ppf(0.999, draws, 0.2), misses


@pytest.mark.parametrize("select", ["validation", "srm"])
def test_test_data_never_reach_the_model_or_its_cap(swings, select):
    first, second = (
        dynsrm.identify(swings[:60], test_data=test, classes=CLASSES, select=select)
        for test in (swings[60:], 3 * swings[70:, :4])
    )
    for name, values in first.model.parameters.items():
        assert np.array_equal(values, second.model.parameters[name])
    assert np.array_equal(first.model.scaling.spread, second.model.scaling.spread)
    assert claims(first)["capped_risk"]["cap"] == claims(second)["capped_risk"]["cap"]
    assert np.ptp(first.model.tube()[:3] / second.model.tube()) < 1e-12


def test_the_share_that_is_set_aside_never_reaches_the_model(swings):
    first = dynsrm.identify(swings, classes=CLASSES)
    aside = np.isin(swings[:, 0, 0], first.test.states[:, 0])
    second = dynsrm.identify(np.where(aside[:, None, None], 2 * swings, swings), classes=CLASSES)
    assert aside.sum() == 30
    assert np.array_equal(first.model.predict(swings), second.model.predict(swings), equal_nan=True)


def test_few_test_trajectories_lower_the_coverage(swings):
    claim = claims(dynsrm.identify(swings, classes=CLASSES))["trajectory_error"]
    assert claim["coverage"] == pytest.approx(0.05 ** (1 / 30), abs=1e-3)
    assert claim["coverage"] <= 0.05 ** (1 / 30)
    assert "29 more test trajectories" in claim["statement"]


def test_the_tube_travels_with_the_model(swings, tmp_path):
    result = dynsrm.identify(swings, classes=CLASSES, horizon=3)
    result.model.save(tmp_path / "model.nc")
    tube = dynsrm.load(tmp_path / "model.nc").tube()
    assert tube.shape == (3, 4)
    assert tube.max() == claims(result)["rollout_tube"]["value"]


def test_aborted_runs_count_in_the_tube(swings):
    aborted = swings[99, :2] + [[0], [5]]
    result = dynsrm.identify(swings[:60], test_data=[*swings[60:90], aborted], classes=CLASSES)
    error = np.abs(result.model.simulate(aborted[:1], steps=1) - aborted)[1]
    assert (error <= result.model.tube()[0]).all()


def test_one_recording_gets_the_sequential_claim_and_it_covers_a_regime_switch():
    rng = np.random.default_rng(1)
    deviations = np.repeat([0.1, 0.3], [1700, 300])
    states = np.zeros(2000)
    for time in range(1, 2000):
        states[time] = 0.8 * states[time - 1] + deviations[time] * rng.normal()
    result = dynsrm.identify(states, classes=CLASSES[:1])
    assert set(claims(result)) == {"sequential_risk"}
    with pytest.raises(dynsrm.InputError, match="no tube"):
        result.model.tube()

    claim = claims(result)["sequential_risk"]
    bias = result.model.predict(states)[1401:] - 0.8 * states[1400:-1]
    futures = bias + deviations[1401:] * rng.normal(size=(500, 599))
    truth = np.minimum(np.abs(futures), claim["cap"]).mean()
    assert truth < claim["value"] < 1.3 * truth


def test_without_test_data_nothing_is_claimed(swings):
    result = dynsrm.identify(swings, classes=CLASSES, test_share=0)
    assert not result.certificates
    assert "test_share" in result.withheld["capped_risk"]
