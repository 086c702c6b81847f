import numpy as np
import pytest

from dynsrm.bounds.change_detection import BETS, log_threshold, log_wealth, strongest_evidence

FRESH = np.full(4, -np.inf)


def test_the_known_figures():
    wealth, restarts = log_wealth(np.array([0, 1, 1, 0, 1, 1.0]), 0.1, FRESH, 0)
    expected = [0.119048, 0.347222, 2.572279, 0.964506, 4.822531, 37.809250]
    assert np.exp(wealth.max(axis=1)) / 4 == pytest.approx(expected, abs=1e-6)
    assert (wealth.max(axis=1) >= log_threshold(0.05)).tolist() == [False] * 5 + [True]
    assert restarts[-1, wealth[-1].argmax()] in (0, 1)


def test_pieces_give_the_plain_recursion():
    values, wealth, expected = np.random.default_rng(0).random(50) ** 3, np.zeros(4), []
    for k, value in enumerate(values, 1):
        wealth = np.maximum(wealth, 1 / (k * (k + 1))) * (1 + BETS * value) / (1 + BETS * 0.25)
        expected.append(wealth)
    first = log_wealth(values[:17], 0.25, FRESH, 0)[0]
    second = log_wealth(values[17:], 0.25, first[-1], 17)[0]
    assert np.exp(np.vstack([first, second])) == pytest.approx(np.array(expected))


def test_at_the_very_level_false_alarms_stay_within_their_chance():
    exits = 1.0 * (np.random.default_rng(0).random((1000, 1500)) < 0.1)
    alarms = sum(log_wealth(run, 0.1, FRESH, 0)[0].max() >= log_threshold(0.2) for run in exits)
    assert 20 < alarms <= 200


def test_the_strongest_evidence_is_that_of_the_best_bet_on_the_worst_stretch():
    values = np.random.default_rng(0).random(30) ** 3
    wins = [
        np.prod((1 + bet * values[first:end]) / (1 + bet * 0.2))
        for bet in BETS
        for end in range(31)
        for first in range(end + 1)
    ]
    assert strongest_evidence(values, 0.2) == pytest.approx(np.log(max(wins)))
    assert strongest_evidence(values[:0], 0.2) == 0
