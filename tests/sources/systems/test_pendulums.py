import numpy as np
import pytest

from dynsrm.sources.systems.pendulums import DoublePendulum, TriplePendulum

M, G = 0.5, 9.81


def double_energy(state):
    theta1, theta2, p1, p2 = state
    coupling = np.cos(theta1 - theta2) / 2
    mass = M * np.array([[4 / 3, coupling], [coupling, 1 / 3]])
    kinetic = state[2:] @ np.linalg.solve(mass, [p1, p2]) / 2
    return kinetic - M * G / 2 * (3 * np.cos(theta1) + np.cos(theta2))


def triple_energy(state):
    angles, rates = state[:3], state[3:]
    a = np.array([[7 / 3, 3 / 2, 1 / 2], [3 / 2, 4 / 3, 1 / 2], [1 / 2, 1 / 2, 1 / 3]])
    kinetic = M / 2 * rates @ (a * np.cos(angles[:, None] - angles)) @ rates
    return kinetic - M * G * np.array([5 / 2, 3 / 2, 1 / 2]) @ np.cos(angles)


def test_the_double_pendulum_matches_its_test_vector():
    start = np.array([0.3, -0.2, 0.1, 0.4])
    expected = [0.227804477, 0.019616010, 0.030085337, 0.384587568]
    assert DoublePendulum().step(start[None])[0] == pytest.approx(expected, abs=2e-8)
    assert double_energy(start) == pytest.approx(-8.711744984)


def test_the_triple_pendulum_matches_its_test_vector():
    start = np.array([0.3, -0.2, 0.1, 0.4, -0.1, 0.2])
    expected = [0.307783199, -0.186404550, 0.099434704, -0.091074731, 0.644951849, -0.223449291]
    assert TriplePendulum().step(start[None])[0] == pytest.approx(expected, abs=2e-8)
    assert triple_energy(start) == pytest.approx(-21.277404087)


@pytest.mark.parametrize(
    ("system", "energy"), [(DoublePendulum, double_energy), (TriplePendulum, triple_energy)]
)
def test_energy_is_conserved_for_ten_seconds(system, energy):
    states = system(trajectories=4, steps=200).load(0, "test").states
    energies = np.array([energy(state) for state in states]).reshape(4, 201)
    assert np.ptp(energies, axis=1).max() < 2e-5


def test_the_worst_corner_passes_the_papers_bound_but_not_ours():
    states = [np.array([[0.5, 0.5, -0.5, 0.5]])]
    for _ in range(5):
        states.append(DoublePendulum().step(states[-1]))
    assert np.linalg.norm(states, axis=-1).max() == pytest.approx(2.256957, abs=1e-6)


def test_triple_starts_follow_the_truncated_gaussian():
    from scipy.stats import kstest, truncnorm

    starts = TriplePendulum(trajectories=3000, start_std=0.4).starts(np.random.default_rng(0))
    for column, limit in ((0, np.pi / 4), (5, 0.5)):
        assert (
            kstest(starts[:, column], truncnorm(-limit / 0.4, limit / 0.4, scale=0.4).cdf).pvalue
            > 0.01
        )


def test_training_and_test_streams_share_nothing():
    train, test = (DoublePendulum().load(0, purpose).states for purpose in ("training", "test"))
    assert not np.intersect1d(train, test).size
