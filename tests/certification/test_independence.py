from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binom

import dynsrm
from dynsrm.assessment.certificate import certify_learned
from dynsrm.certification.trial_order import QUANTILE, _serial_sum
from dynsrm.claims.population import one_per_unit
from dynsrm.data.origin import Origin
from dynsrm.data.user_arrays import from_arrays
from tests.examples import LINEAR
from tests.plants import GAIN, NOISE, blocks_of_gains, trials

BOUNDED = {"classes": [{"family": "linear", "scale": False}], "state_bound": 20}
NEW_TRIALS = {"uniform", "mean_risk", "capped_risk", "trajectory_error", "rollout_tube"}
GAINS = {
    "subjects": lambda rng: blocks_of_gains(rng, 5),
    "days": lambda rng: blocks_of_gains(rng, 10),
    "drift": lambda rng: GAIN * np.linspace(1, 1.2, 200),
}


def claims(result):
    return {claim.kind: claim for claim in result.model.claims}


@pytest.mark.parametrize("name", GAINS)
def test_losses_that_depend_on_the_order_leave_only_the_sequential_claims(name):
    rng = np.random.default_rng(0)
    data = trials(rng, GAINS[name](rng))
    result = dynsrm.identify(*data, **BOUNDED)
    assert set(claims(result)) == {"sequential_risk", "sequential_tube"}
    assert all("recorded after these steps" in c.statement for c in result.model.claims)
    for kind in NEW_TRIALS:
        assert "order of the trials" in result.withheld[kind]
    assert repr(result).count("`group`") == 1
    assert set(claims(dynsrm.identify(*data, independent=True, **BOUNDED))) == NEW_TRIALS


def test_the_same_trials_in_a_random_order_keep_their_claims():
    rng = np.random.default_rng(0)
    data = trials(rng, rng.permutation(GAINS["drift"](rng)))
    assert set(claims(dynsrm.identify(*data, **BOUNDED))) == NEW_TRIALS


def test_test_data_that_are_vouched_for_keep_their_claims_after_a_sweep_in_training():
    rng = np.random.default_rng(0)
    train, test = trials(rng, GAINS["drift"](rng)), trials(rng, np.full(60, GAIN))
    result = dynsrm.identify(*train, test_data={"states": test[0], "inputs": test[1]}, **BOUNDED)
    assert set(claims(result)) == {"sequential_risk", "sequential_tube"}
    origin = Origin().with_test(Origin(declared=True))
    certified = certify_learned(result.learned, result.train, result.test, result.study, origin)
    assert set(claims(certified)) == NEW_TRIALS - {"uniform"}


def test_the_sequential_claim_covers_trials_that_were_set_aside_at_random_in_file_order():
    rng = np.random.default_rng(1)
    gains = GAINS["drift"](rng)
    states, inputs = trials(rng, gains)
    result = dynsrm.identify(states, inputs, classes=LINEAR)
    aside = np.isin(states[:, 0, 0], result.test.states[:, 0])
    assert np.array_equal(result.test.states, states[aside].reshape(-1, 1))
    assert np.array_equal(result.train.states, states[~aside].reshape(-1, 1))

    means = 0.8 * states[:, :-1] + gains[:, None, None] * inputs[:, :-1]
    bias = (result.model.predict(states, inputs)[:, 1:] - means)[aside]
    claim = claims(result)["sequential_risk"]
    truth = np.minimum(np.abs(bias + NOISE * rng.normal(size=(100, *bias.shape))), claim.cap).mean()
    assert truth < claim.value < 1.3 * truth


@pytest.mark.parametrize("count", [6, 18, 60, 500])
@pytest.mark.parametrize("levels", [3, 10**6])
def test_a_random_order_is_seldom_flagged(count, levels):
    draws = np.random.default_rng(0).integers(levels, size=(3000, count))
    excess, variance = np.array([_serial_sum(values) for values in draws]).T
    assert abs(excess.mean()) < 0.1 * np.sqrt(count)
    assert np.mean(excess > QUANTILE * np.sqrt(variance)) < 0.004


def test_each_group_counts_once_in_every_claim():
    rng = np.random.default_rng(0)
    data = trials(rng, blocks_of_gains(rng, 10))
    result = dynsrm.identify(*data, groups=np.arange(200) // 20, **BOUNDED)
    found = claims(result)
    assert set(found) == NEW_TRIALS
    for kind, claim in found.items():
        assert claim.units == (7 if kind == "uniform" else 3)
        assert "from new groups" in claim.heading
        assert "Each group counts once" in claim.statement
    assert found["rollout_tube"].coverage == pytest.approx(0.05 ** (1 / 3), abs=1e-3)
    assert "56 more test groups" in found["trajectory_error"].statement
    single = dynsrm.identify(data[0][:7], data[1][:7], independent=True, test_share=0, **BOUNDED)
    assert found["uniform"].confidence_term == pytest.approx(
        claims(single)["uniform"].confidence_term, rel=0.1
    )


def test_a_claim_by_groups_holds_for_new_groups():
    rng, misses, draws = np.random.default_rng(0), 0, 30
    fresh = trials(rng, blocks_of_gains(rng, 2000, 2000), rows=10)
    for seed in range(draws):
        data = trials(rng, blocks_of_gains(rng, 10, 100), rows=10)
        result = dynsrm.identify(*data, groups=np.arange(100) // 10, classes=LINEAR, seed=seed)
        claim = claims(result)["trajectory_error"]
        losses = np.abs(result.model.predict(*fresh) - fresh[0])[:, 1:].mean(axis=(1, 2))
        misses += np.mean(losses <= claim.value) < claim.coverage
    assert misses <= binom.ppf(0.999, draws, 0.05)


def test_a_group_is_represented_by_any_of_its_trials_wherever_it_is_large_or_small():
    data = replace(from_arrays(np.zeros((10, 3, 1))), groups=np.array([0] * 9 + [1]))
    picks = np.array([one_per_unit(data, np.arange(10), seed) for seed in range(900)])
    assert (picks.max(axis=1) == 9).all()
    assert np.bincount(picks.min(axis=1)) == pytest.approx([100] * 9, abs=35)
    assert np.mean(picks[:, 0] == 9) == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize(("phases", "noise"), [(1, 0), (3, 0.02), (200, 0)])
def test_claims_say_when_the_trials_share_a_few_inputs(phases, noise):
    rng = np.random.default_rng(0)
    shifts = rng.choice(np.linspace(0, 2 * np.pi, phases, endpoint=False), (200, 1, 1))
    inputs = np.sin(0.5 * np.arange(30)[:, None] + shifts) + noise * rng.normal(size=(200, 30, 1))
    found = claims(dynsrm.identify(*trials(rng, np.full(200, GAIN), inputs), **BOUNDED))
    assert set(found) == NEW_TRIALS
    for claim in found.values():
        assert claim.waveforms == (phases if phases < 200 else None)
        for text in (claim.heading, claim.line, claim.statement):
            assert ("input waveform" in text) == (phases < 200)
