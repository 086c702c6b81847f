import math
from pathlib import Path

import numpy as np
import pytest

import dynsrm
from dynsrm.api import identify_source
from dynsrm.config.experiment import read_config
from dynsrm.sources.systems.pendulums import DoublePendulum

KERNELS = [{"family": "gaussian_kernel", "gamma": [0.1, 1], "norm": 20}]
SRM = {"select": "srm", "state_bound": 2.26, "test_share": 0}


def uniform(result):
    return next(claim for claim in result.certificates if claim["kind"] == "uniform")


@pytest.mark.parametrize(("tolerance", "gamma"), [(None, 1), (0, 5)])
def test_the_papers_choice_of_gamma_depends_on_the_tolerance(tolerance, gamma):
    experiment = read_config([Path(__file__).parents[2] / "config.yaml"])["double_pendulum"]
    states = experiment.data.load(experiment.seed, "training data").states.reshape(140, 6, 4)
    classes = [c.model_copy(update={"tolerance": tolerance}) for c in experiment.classes]
    summary = dynsrm.identify(states, classes=classes, **SRM).summary
    assert summary.loc[summary["selected"], "gamma"].item() == gamma


def test_the_penalty_and_the_claim_follow_their_formulas(swings):
    result = dynsrm.identify(swings, classes=KERNELS, **SRM)
    summary, claim = result.summary, uniform(result)
    rounded = np.ceil(100 * summary["learned_norm"]) / 100
    assert summary["penalty"].tolist() == pytest.approx(list(2 * math.sqrt(2) * 4 * rounded / 10))
    assert summary["srm_error"].idxmin() == summary["selected"].idxmax()

    joint = math.ceil(100 * np.linalg.norm(result.model.arrays["norms"])) / 100
    term = 4.52 * math.sqrt(math.log(2 * 4000 / 0.05) / 200)
    train_error = np.linalg.norm(result.model.predict(swings) - swings, axis=-1)[:, 1:].mean()
    assert claim["value"] == pytest.approx(train_error + 2 * math.sqrt(2) * 2 * joint / 10 + term)
    assert claim["vacuous"] == (claim["value"] >= 4.52)


def test_networks_are_ranked_by_the_papers_gain_and_certified_by_the_corrected_one(swings):
    result = dynsrm.identify(swings, classes=[{"family": "relu_net", "width": 5, "norm": 1}], **SRM)
    size = np.sqrt(((swings[:, :-1] ** 2).sum(axis=-1) + 1).sum(axis=0)).mean() / 100
    depth_factor = math.sqrt(4 * math.log(2)) + 1
    assert result.summary["penalty"][0] == pytest.approx(2 * math.sqrt(2) * depth_factor * 4 * size)
    assert uniform(result)["penalty"] == pytest.approx(2 * math.sqrt(2) * 2 * 2 * size)


def test_the_monte_carlo_penalty_is_below_the_theorems(swings):
    theorem, sampled = (
        dynsrm.identify(swings, classes=KERNELS, penalty=penalty, **SRM).summary["penalty"][0]
        for penalty in ("theorem", "monte_carlo")
    )
    assert 0.6 * theorem < sampled < theorem


def test_with_many_trajectories_the_claim_says_something_and_holds():
    states = DoublePendulum(trajectories=4000, steps=1).load(0, "test").states.reshape(-1, 2, 4)
    classes = [{"family": "polynomial_kernel", "degree": 1, "norm": 2}]
    result = dynsrm.identify(states, classes=classes, select="srm", state_bound=2.26)
    assert not uniform(result)["vacuous"]
    assert result.summary["test_risk"][0] < uniform(result)["value"]


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"state_bound": None}, "state_bound"),
        ({"classes": [{"family": "linear"}]}, "scale"),
        ({"independent": False}, "declared dependent"),
    ],
)
def test_the_claim_is_left_out_where_its_assumptions_fail(swings, changes, reason):
    result = dynsrm.identify(swings, **SRM | {"classes": KERNELS} | changes)
    assert reason in result.withheld["uniform"]


def test_predictions_are_clipped_to_the_state_bound(swings):
    model = dynsrm.identify(swings, classes=[{"family": "linear"}], state_bound=2.26).model
    with pytest.warns(UserWarning, match="outside"):
        assert np.linalg.norm(model.simulate(np.full((1, 4), 50.0), steps=1)[1]) == pytest.approx(
            2.26
        )


def test_states_beyond_the_bound_are_an_error(swings):
    with pytest.raises(dynsrm.InputError, match=r"physical limit.*or remove the key"):
        dynsrm.identify(swings, classes=KERNELS, state_bound=1)


@pytest.mark.parametrize(("share", "claimed"), [(0, True), (0.5, True), (0.04, False)])
def test_a_few_simulated_trajectories_count_only_while_they_are_whole(share, claimed):
    system = DoublePendulum(trajectories=10, steps=10)
    result = identify_source(system, **SRM | {"classes": KERNELS, "test_share": share})
    assert ("uniform" not in result.withheld) == claimed


def test_the_monte_carlo_claim_spends_half_its_failure_on_the_signs(swings):
    result = dynsrm.identify(swings, classes=KERNELS, penalty="monte_carlo", **SRM)
    claim, row = uniform(result), result.summary.query("selected").iloc[0]
    term = 3 * 4.52 * math.sqrt(math.log(2 * 2 * 2000 / 0.025) / 200)
    assert claim["value"] == pytest.approx(row["train_error"] + row["penalty"] + term)


def test_without_a_cap_the_norms_share_of_the_failure_shrinks_with_its_size(swings):
    result = dynsrm.identify(swings, classes=[{"family": "linear", "scale": False}], **SRM)
    parameters = result.model.arrays
    index = math.ceil(
        100 * np.linalg.norm(np.append(parameters["matrix"], parameters["intercept"]))
    )
    term = 3 * 4.52 * math.sqrt(math.log(2 * index * (index + 1) / 0.05) / 200)
    assert uniform(result)["confidence_term"] == pytest.approx(term)
