from dataclasses import replace

import numpy as np
import pytest

import dynsrm
from dynsrm.assessment.certificate import calibration_of
from dynsrm.certification.conditions import ClaimSettings
from dynsrm.certification.sequential_tube import sequential_tube
from dynsrm.data.user_arrays import from_arrays
from tests.examples import LINEAR
from tests.recordings import plant, recorded


def tube_of(result):
    return next(claim for claim in result.certificates if claim["kind"] == "sequential_tube")


def window_errors(model, states, inputs, steps):
    known = model.warmup
    rows = np.arange(0, len(states) - known - steps + 1, steps)[:, None] + np.arange(known + steps)
    return np.abs(model.simulate(states[rows[:, :known]], inputs[rows]) - states[rows])[:, known:]


def test_twenty_thousand_rows_give_a_tight_tube_that_is_seldom_left():
    result = dynsrm.identify(*plant(20_000, 1), classes=LINEAR)
    claim, tube = tube_of(result), result.model.tube()
    assert (claim["horizon"], claim["value"]) == (len(tube), tube.max())
    exits = (
        window_errors(result.model, result.test.states, result.test.inputs, len(tube)) > tube
    ).any(axis=(1, 2))
    assert (claim["windows"], claim["exits"]) == (len(exits), exits.sum())
    fresh = window_errors(result.model, *plant(200_000, 2), len(tube))
    assert (fresh > tube).any(axis=(1, 2)).mean() <= claim["exit_rate"] <= 0.05
    shape = np.sqrt(np.mean(fresh**2, axis=0))
    assert tube.mean() < 1.5 * np.quantile((fresh / shape).max(axis=(1, 2)), 0.95) * shape.mean()


@pytest.mark.parametrize(
    ("rows", "given", "horizon"), [(1100, None, 4), (1100, 40, 40), (150, None, 1)]
)
def test_the_horizon_is_the_users_or_leaves_sixty_windows(rows, given, horizon):
    assert (
        tube_of(dynsrm.identify(*plant(rows, 0), classes=LINEAR, horizon=given))["horizon"]
        == horizon
    )


def test_the_test_data_do_not_move_the_tube():
    tubes = [
        dynsrm.identify(
            *plant(2000, 0), classes=LINEAR, test_data={"states": x, "inputs": u}
        ).model.tube()
        for x, u in (plant(900, 1), plant(900, 2, gain=3))
    ]
    assert np.array_equal(*tubes)


def test_the_exit_rate_covers_a_switch_of_regime_as_often_as_it_says():
    result, rng, steps = recorded(), np.random.default_rng(0), 5
    model, sizes = replace(result.model, warmup=1), np.repeat([1, 2.2], [301, 100])[:, None]
    calibration = calibration_of(result.learned, result.train)
    settings = ClaimSettings(confidence=0.7, loss="l1", horizon=steps, seed=0, why_unbounded="No.")
    draws = [plant(401, seed, noise=sizes * rng.normal(size=(401, 2))) for seed in range(200)]
    found = [sequential_tube(model, calibration, from_arrays(*draw), settings) for draw in draws]
    # The model is nearly exact, so a window's chance of an exit hardly depends on its past.
    tube = found[0][1].tube()
    truth = np.mean([(window_errors(model, *d, steps) > tube).any(axis=(1, 2)) for d in draws])
    misses = sum(claim.exit_rate < truth for claim, _ in found)
    assert truth > 0.1
    assert misses <= 0.3 * 200


def test_the_report_draws_it_and_its_heading_has_its_terms(tmp_path):
    recorded().save(tmp_path)
    assert (tmp_path / "figures" / "free_runs.png").exists()
    assert "held-out windows only" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_windows_without_a_reading_do_not_lower_the_exit_rate():
    states, inputs = plant(2000, 0)
    states[np.arange(2000) % 10 > 0] = np.nan
    result = dynsrm.certify(lambda x, u: x * [0.8, 0.5] + u, states, inputs, horizon=2)
    claim = next(c for c in result.certificates if c["kind"] == "sequential_tube")
    assert claim["windows"] == result.test.scored[result.model.warmup :].sum()


def test_the_rows_of_a_fit_shape_the_tube_only_if_it_does_not_flatter_them():
    def share_of_rows(classes):
        result = dynsrm.identify(*plant(200, 0), classes=classes)
        calibration = calibration_of(result.learned, result.train)
        return len(calibration.runs(1).errors) / len(result.train.states)

    assert share_of_rows({"family": "gaussian_kernel", "gamma": 10}) == pytest.approx(
        0.25, abs=0.02
    )
    assert share_of_rows(LINEAR) > 0.85
