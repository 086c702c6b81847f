from functools import cache

import numpy as np
import pytest

import dynsrm
from tests.examples import LINEAR


def trials(count, seed, growth=1):
    """The noise grows with the state's size."""
    rng = np.random.default_rng(seed)
    states = [rng.normal(size=(count, 2))]
    for _ in range(4):
        size = (0.1 + (states[-1] ** 2).sum(axis=1, keepdims=True)) ** growth
        states.append(0.9 * states[-1] + 0.01 * size * rng.normal(size=(count, 2)))
    return np.stack(states, axis=1)


@cache
def result(growth=1):
    return dynsrm.identify(trials(300, 0, growth), test_data=trials(400, 1, growth), classes=LINEAR)


def test_easy_runs_get_narrow_tubes_at_the_same_coverage(tmp_path):
    result().model.save(tmp_path / "model.nc")
    model, fresh = dynsrm.load(tmp_path / "model.nc"), trials(20_000, 2)
    errors = np.abs(model.simulate(fresh[:, :1], steps=4) - fresh)[:, 1:]
    scaled = model.tube(fresh[:, :1])
    for tube in (scaled, model.tube()):
        assert 0.95 <= (errors <= tube).all(axis=(1, 2)).mean() < 0.998
    assert scaled.mean() < 0.7 * model.tube().mean()
    assert model.tube([[0.1, 0.1]]).max() < model.tube([[2, 2]]).max() / 5
    assert model.tube(fresh[7, :1]) == pytest.approx(scaled[7])


def test_where_all_runs_are_alike_the_tube_is_the_plain_one():
    model = result(growth=0).model
    assert np.array_equal(model.tube([[2, 2]]), model.tube())


def test_the_chance_for_the_next_trial_is_the_rank_over_one_more_than_the_trials():
    found = dynsrm.identify(trials(60, 0), classes=LINEAR)
    for claim in found.certificates:
        if "coverage" in claim:
            assert (claim["coverage"], claim["next_trial"]) == (0.846, 18 / 19)
            assert "at least 94.7%" in claim["statement"]
    assert {c["next_trial"] for c in result().certificates if "coverage" in c} == {388 / 401}


def test_a_whole_turn_of_an_angle_does_not_change_a_runs_difficulty():
    model = dynsrm.certify(lambda x: 0.9 * x, trials(400, 0) / 2, angles=[0]).model
    starts = np.array([[[0.1, 0.1]], [[1.0, 1.0]]])
    easy, hard = model.tube(starts)
    assert easy.max() < hard.max() / 2
    assert model.tube(starts + np.array([2 * np.pi, 0])) == pytest.approx(model.tube(starts))
