import html
import re

import numpy as np
import pytest

import dynsrm
from dynsrm.losses import Loss
from tests.examples import LINEAR
from tests.plants import GAIN, trials
from tests.recordings import recorded


def shown(result, folder):
    """For each kind, its heading in the report and its line on the console."""
    result.save(folder)
    page = html.unescape((folder / "report.html").read_text(encoding="utf-8"))
    headings = re.findall(r'<strong>(.*?)</strong>\s*<span class="quiet">(\w+)', page)
    lines = {line.split()[0]: line for line in repr(result).splitlines()}
    return {kind: (heading, lines[kind]) for heading, kind in headings}


def claims(result):
    return {claim["kind"]: claim for claim in result.certificates}


def test_few_test_trials_show_their_coverage_and_every_claim_its_scope(tmp_path):
    data = trials(np.random.default_rng(0), np.full(7, GAIN))
    result = dynsrm.identify(*data, classes=LINEAR, independent=True, state_bound=20)
    texts = shown(result, tmp_path)
    assert set(texts) == set(claims(result))
    for kind, pair in texts.items():
        for text in pair:
            assert "confidence 95%" in text
            assert "new trajectories like the 2 tested" in text
            assert ("for 22.3% of" in text) == (kind in ("trajectory_error", "rollout_tube"))
            assert ("cap of" in text) == (kind == "capped_risk")
    assert "most trajectories" not in str(texts)


def test_a_capped_bound_below_the_measured_mean_says_why(tmp_path):
    rng = np.random.default_rng(0)
    states = rng.normal(size=2000)
    states[1700:] *= 100
    result = dynsrm.identify(states, classes=LINEAR)
    claim = claims(result)["sequential_risk"]
    losses = np.abs(result.model.predict(states) - states)[1401:]
    assert claim["value"] < losses.mean() / 5
    assert claim["passed"] == np.mean(losses > claim["cap"])
    for text in shown(result, tmp_path)["sequential_risk"]:
        share = re.search(rf"cap of {claim['cap']:g}, which ([\d.]+)% of the steps passed", text)
        assert float(share[1]) == pytest.approx(100 * claim["passed"], abs=0.1)
        assert f"{result.summary['test_risk'].item():.3g}, is higher" in text
        assert "599 held-out steps only" in text


def test_quantile_bounds_below_the_measured_figures_say_why(tmp_path):
    rng = np.random.default_rng(0)
    train, test = trials(rng, np.full(60, GAIN)), trials(rng, np.full(200, GAIN))
    test[0][77, 5:] += 500
    result = dynsrm.identify(
        *train, test_data={"states": test[0], "inputs": test[1]}, classes=LINEAR
    )
    texts = shown(result, tmp_path)
    for kind in ("trajectory_error", "rollout_tube"):
        assert all("is higher" in text and "worst 5%" in text for text in texts[kind])
    assert all("0.5% of the test trajectories passed" in text for text in texts["capped_risk"])
    assert "is higher" not in repr(dynsrm.identify(*train, classes=LINEAR))


def test_a_bound_wider_than_the_range_is_vacuous():
    rng = np.random.default_rng(0)
    shares = [rng.uniform(size=(100, 1))]
    for _ in range(20):
        shares.append(4 * shares[-1] * (1 - shares[-1]))
    shares = np.stack(shares, axis=1)
    test = np.concatenate([shares[60:], rng.uniform(-3, 3, (1, 21, 1))])
    result = dynsrm.identify(shares[:60], test_data=test, classes=LINEAR)
    for kind in ("rollout_tube", "trajectory_error"):
        claim = claims(result)[kind]
        assert claim["value"] > 1
        assert claim["vacuous"]
        assert "vacuous" in claim["statement"]
    assert repr(result).count("(vacuous)") >= 2
    good = dynsrm.identify(*trials(rng, np.full(100, GAIN)), classes=LINEAR)
    assert not any(claim["vacuous"] for claim in good.certificates)


def test_the_file_keeps_the_loss_and_the_wording_of_each_claim(swings, tmp_path):
    result = dynsrm.identify(swings, classes=LINEAR, loss={"name": "huber", "threshold": 0.3})
    result.model.save(tmp_path / "model.nc")
    stored = dynsrm.load(tmp_path / "model.nc").claims
    assert [claim.line for claim in stored] == [claim.line for claim in result.model.claims]
    assert isinstance(stored[0].loss, Loss)
    assert stored[0].loss == result.study.loss


def test_the_comparison_is_with_the_best_linear_class(tmp_path):
    rng = np.random.default_rng(0)
    inputs, states = rng.normal(size=1500), np.zeros(1500)
    for time in range(3, 1500):
        latest = inputs[time - 1]
        states[time] = 0.5 * states[time - 1] + 0.5 * latest**2 + 0.4 * inputs[time - 3]
    states += 0.01 * rng.normal(size=1500)
    classes = [{"family": "linear", "history": [1, 4]}, {"family": "polynomial_kernel"}]
    result = dynsrm.identify(states, inputs, classes=classes)
    result.save(tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    errors = result.summary.set_index("family")["test_rollout_rmse"]
    assert not result.model.model_class.is_linear
    best = errors["linear"].min()
    assert (
        f"{best / errors['polynomial_kernel']:.1f} times lower than the best linear model" in page
    )
    assert f"linear history=4 ({best:.3g})" in page


def test_the_console_says_why_several_trials_get_no_claims_about_new_ones():
    data = trials(np.random.default_rng(0), np.full(10, GAIN))
    assert "fewer than 20" in repr(dynsrm.identify(*data, classes=LINEAR))
    assert "not claimed" not in repr(dynsrm.identify(*data, classes=LINEAR, independent=False))


def test_a_diverged_run_is_named_and_not_given_as_a_number():
    for claim in recorded().model.claims:
        reason = claim.why_below(np.inf, np.inf)
        assert ("diverged" in reason or "overflowed" in reason) and "inf" not in reason
