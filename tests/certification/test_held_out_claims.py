import math
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binom

import dynsrm
from dynsrm.assessment.certificate import calibration_of
from dynsrm.certification.certify import certify
from dynsrm.certification.conditions import ClaimSettings
from dynsrm.data.region import Region
from dynsrm.data.scaling import Scaling
from dynsrm.data.user_arrays import from_arrays
from dynsrm.families.base import ModelClass

CLASSES = [{"family": "linear"}, {"family": "polynomial_kernel", "degree": 3, "scale": True}]


def claims(result):
    return {claim["kind"]: claim for claim in result.certificates}


def noisy_map(rng, count):
    """Heavy-tailed noise, and states within 3."""
    states = [rng.uniform(-1, 1, (count, 1))]
    for _ in range(4):
        states.append(np.clip(np.sin(2 * states[-1]) + 0.05 * rng.standard_t(2, (count, 1)), -3, 3))
    return np.stack(states, axis=1)


def test_the_claims_miss_no_more_often_than_they_say_and_the_order_statistics_no_less():
    rng, draws = np.random.default_rng(0), 1000
    learned = dynsrm.identify(noisy_map(rng, 110), classes=CLASSES, state_bound=3, test_share=0)
    model, fresh = learned.model, noisy_map(rng, 100_000)
    losses = np.abs(model.predict(fresh) - fresh)[:, 1:].mean(axis=(1, 2))
    errors = np.abs(model.simulate(fresh[:, :1], steps=4) - fresh)[:, 1:, 0].T.copy()
    misses, calibration = Counter(), calibration_of(learned.learned, learned.train)
    for seed in range(draws):
        settings = ClaimSettings(
            confidence=0.8, loss="l1", horizon=4, seed=seed, why_unbounded=None
        )
        test = replace(from_arrays(noisy_map(rng, 32)), independent=True)
        certified = certify(model, calibration, test, settings)[0]
        found = {claim.kind: claim for claim in certified.claims}
        capped = found["capped_risk"]
        misses["mean_risk"] += losses.mean() > found["mean_risk"].value
        misses["capped_risk"] += (
            np.minimum(losses, capped.cap).mean() > capped.value
            or np.mean(losses > capped.cap) > capped.exceedance
        )
        misses["trajectory_error"] += np.mean(losses <= found["trajectory_error"].value) < 0.95
        misses["rollout_tube"] += (errors <= certified.tube()).all(axis=0).mean() < 0.95
    # The largest of 32 scores misses with probability 0.95³² = 19.4%: at most 233 of 1,000 times.
    fewest, most = binom.ppf([0.001, 0.999], draws, 0.95**32)
    assert max(misses.values()) <= most, misses
    assert min(misses["trajectory_error"], misses["rollout_tube"]) >= fewest, misses


def test_a_model_that_no_family_learned_is_certified():
    class Simulator(ModelClass):
        family: str = "simulator"

        def fit(self, problem):
            raise AssertionError

        def predictor(self, parameters):
            return np.vectorize(lambda state: math.sin(2 * state))

    test = replace(from_arrays(noisy_map(np.random.default_rng(0), 59)), independent=True)
    given = Simulator(), {}, Scaling.none(test), test.signals, False, None
    settings = ClaimSettings(confidence=0.95, loss="l1", horizon=4, seed=0, why_unbounded="None.")
    model, withheld = certify(dynsrm.Model(*given, Region.of(test), 1), None, test, settings)
    states = test.states.reshape(59, 5)
    worst = np.abs(np.sin(2 * states[:, :-1]) - states[:, 1:]).mean(axis=1).max()
    assert {claim.kind for claim in model.claims} == {"trajectory_error", "rollout_tube"}
    assert model.claims[0].value == pytest.approx(worst)
    assert "capped_risk" in [item.kind for item in withheld]


@pytest.mark.parametrize("select", ["validation", "srm"])
def test_test_data_never_reach_the_model_or_its_cap(swings, select):
    first, second = (
        dynsrm.identify(swings[:60], test_data=test, classes=CLASSES, select=select)
        for test in (swings[60:], 3 * swings[70:, :4])
    )
    for name, values in first.model.arrays.items():
        assert np.array_equal(values, second.model.arrays[name])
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


def test_the_tube_and_the_claims_travel_with_the_model(swings, tmp_path):
    result = dynsrm.identify(swings, classes=CLASSES, horizon=3)
    result.model.save(tmp_path / "model.nc")
    tube = dynsrm.load(tmp_path / "model.nc").tube()
    assert dynsrm.load(tmp_path / "model.nc").certificates == result.certificates != []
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
    assert set(claims(result)) == {"sequential_risk", "sequential_tube"}

    claim = claims(result)["sequential_risk"]
    bias = result.model.predict(states)[1401:] - 0.8 * states[1400:-1]
    futures = bias + deviations[1401:] * rng.normal(size=(500, 599))
    truth = np.minimum(np.abs(futures), claim["cap"]).mean()
    assert truth < claim["value"] < 1.3 * truth


def test_without_test_data_nothing_is_claimed(swings):
    result = dynsrm.identify(swings, classes=CLASSES, test_share=0)
    assert not result.certificates
    with pytest.raises(dynsrm.InputError, match="no tube"):
        result.model.tube()
    assert "test_share" in result.withheld["capped_risk"]
