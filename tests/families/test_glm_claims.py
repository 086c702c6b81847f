import numpy as np
import pytest
from scipy.signal import lfilter

import dynsrm
from dynsrm.api import identify_source
from dynsrm.bounds.lyapunov import best_diagonal
from dynsrm.sources.systems.glm_system import GlmSystem

LINEAR = [{"family": "glm", "link": "identity"}]


def claims(result):
    return {claim["kind"]: claim for claim in result.certificates}


def run(system, classes=None, seed=0, **settings):
    classes = classes or [{"family": "glm", "link": system.link}]
    return identify_source(system, classes=classes, seed=seed, test_share=0, **settings)


def recording(theta, sensor_noise=0.0, steps=5000):
    rng = np.random.default_rng(0)
    return lfilter([1], [1, -theta], rng.normal(size=steps)) + sensor_noise * rng.normal(size=steps)


@pytest.mark.parametrize(
    "settings",
    [
        {"link": "relu", "theta": [[0.6, -0.4], [0.4, 0.6]]},
        {"link": "leaky_relu", "dimension": 3, "inputs": 1, "skew": 3},
        {"link": "identity", "dimension": 2, "distribution": "uniform", "process_noise": 1e-3},
    ],
)
def test_the_claims_cover_the_true_system_within_a_small_factor(settings):
    system, ratios = GlmSystem(steps=6000, **settings), []
    for seed in range(12):
        result, truth = run(system, seed=seed), system.matrix(seed)
        ratios.append(
            claims(result)["parameter_error"]["value"] / np.linalg.norm(result.model.theta - truth)
        )
        assert claims(result)["stability"]["value"] >= best_diagonal(truth[:, : len(truth)]).rho
    assert min(ratios) > 1
    assert np.median(ratios) < 7


@pytest.mark.parametrize("link", ["relu", "leaky_relu"])
def test_the_squared_error_falls_as_one_over_n(link):
    errors = [
        np.mean(
            [
                run(GlmSystem(link=link, dimension=8, rho=0.9, steps=n), seed=s).glm[
                    "squared_parameter_error"
                ]
                for s in range(3)
            ]
        )
        for n in (2000, 32_000)
    ]
    assert np.log(errors[1] / errors[0]) / np.log(16) == pytest.approx(-1, abs=0.15)


@pytest.mark.parametrize(
    ("model_class", "largest"),
    [
        ({"link": "identity"}, 9),
        ({"method": "glmtron", "iterations": 2}, 9),
        ({"norm": 0.3}, 9),
        ({"scale": True}, 0.2),
    ],
)
def test_a_poor_or_rescaled_estimate_gets_a_bound_that_still_holds(model_class, largest):
    system = GlmSystem(link="leaky_relu", dimension=2, rho=0.8, skew=4)
    result = run(system, [{"family": "glm", "link": "leaky_relu"} | model_class])
    error = np.linalg.norm(result.model.theta - system.matrix(0))
    assert error < claims(result)["parameter_error"]["value"]
    assert error < largest


def test_validation_finds_the_true_link():
    links = [{"family": "glm", "link": ["identity", "relu", "leaky_relu"]}]
    for link in links[0]["link"]:
        assert (
            run(GlmSystem(link=link, rho=0.8), links).summary.query("selected")["link"].item()
            == link
        )


def test_option_2_returns_a_random_iterate():
    classes = [{"family": "glm", "method": "glmtron", "option": 2, "iterations": 4}]
    fits = [run(GlmSystem(steps=50), classes, seed).model.arrays for seed in range(20)]
    assert {fit["numbers"][-1] for fit in fits} == {1, 2, 3, 4}


def test_too_few_data_are_not_identified_and_a_marginal_system_is_not_certified():
    assert "not identified" in run(GlmSystem(steps=100)).withheld["parameter_error"]
    stability = claims(run(GlmSystem(theta=[[1.0]], link="identity")))["stability"]
    assert not stability["certified"]
    assert "not certified" in stability["statement"]


def test_users_data_need_assume_glm():
    assert "assume_glm" in dynsrm.identify(recording(0.9), classes=LINEAR).withheld["stability"]
    result = dynsrm.identify(recording(0.9), classes=LINEAR, assume_glm=True)
    assert 0.81 < claims(result)["stability"]["value"] < 1


@pytest.mark.parametrize("theta", [0.9, 1.0])
def test_sensor_noise_refutes_the_model(theta):
    result = dynsrm.identify(recording(theta, 0.7), classes=LINEAR, assume_glm=True)
    assert "autocorrelated" in result.withheld["parameter_error"]
    assert "stability" not in claims(result)


def test_heavy_tails_and_a_wrong_link_refute_the_model():
    heavy = lfilter([1], [1, -0.5], np.random.default_rng(0).standard_t(3, 3000))
    assert (
        "Gaussian" in dynsrm.identify(heavy, classes=LINEAR, assume_glm=True).withheld["stability"]
    )
    rectified = GlmSystem(theta=[[0.4]]).load(0, "").states
    assert (
        "refute"
        in dynsrm.identify(rectified, classes=LINEAR, assume_glm=True).withheld["stability"]
    )


def test_simulated_sensor_noise_withholds_the_claims():
    assert "measurement noise" in run(GlmSystem(noise=0.01), assume_glm=True).withheld["stability"]


def test_the_isometry_band_holds_for_a_stable_system():
    analysis = run(GlmSystem(rho=0.5)).glm
    assert analysis["isometric"]
    assert analysis["isometry_smallest"] == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize(("shape", "noise"), [((1, 400), 10), ((3000, 3), 0.7), ((3000, 2), 0.7)])
def test_a_noisy_random_walk_is_not_certified_stable(shape, noise):
    rng = np.random.default_rng(0)
    walks = rng.normal(size=(10, *shape, 1)).cumsum(axis=2) + noise * rng.normal(
        size=(10, *shape, 1)
    )
    found = [claims(dynsrm.identify(walk, classes=LINEAR, assume_glm=True)) for walk in walks]
    assert sum(claim.get("stability", {}).get("certified", False) for claim in found) <= 1
