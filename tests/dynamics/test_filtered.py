import numpy as np
import pytest

from dynsrm.compute.programs import prefer_compiled
from dynsrm.dynamics.filtered import Filtered
from dynsrm.families.state_space.network import Network, Sensors
from tests.examples import derivatives

RNG = np.random.default_rng(0)
M, C = 0.4 * RNG.normal(size=(3, 5)), RNG.normal(size=(2, 5))
MEAN, ROOT = RNG.normal(size=3), RNG.normal(size=(3, 3))
PRIOR, NOISE = np.vstack([MEAN, ROOT @ ROOT.T]), np.array([0.1, 0.2, 0.05])
MEASURED, INPUTS = RNG.normal(size=(8, 2)), RNG.normal(size=(8, 1))
UNLIMITED = np.array([[-np.inf] * 2, [np.inf] * 2])


def linear(limits=UNLIMITED):
    return Network.linear(M, C, np.zeros((1, 3)), Sensors(limits, feedthrough=True))


def track(network, measured=MEASURED, inputs=INPUTS):
    return Filtered(network, PRIOR, NOISE).track(measured, inputs, np.array([len(measured)]))


@pytest.mark.parametrize("run", [track, prefer_compiled()(track)], ids=["numpy", "compiled"])
def test_a_linear_models_predictions_are_the_conditional_means_of_one_large_gaussian(run):
    means, maps, state, spread = [], [], MEAN, np.hstack([ROOT, np.zeros((3, 24))])
    for time, row in enumerate(INPUTS):
        means.append(C @ [*state, *row, 1])
        maps.append(C[:, :3] @ spread)
        state, spread = M @ [*state, *row, 1], M[:, :3] @ spread
        spread[:, 3 * time + 3 : 3 * time + 6] = np.sqrt(NOISE[0]) * ROOT
    joint = np.vstack(maps) @ np.vstack(maps).T + np.diag(np.tile(NOISE[1:], 8))
    surprises = (MEASURED - means).ravel()
    expected = [
        means[k // 2] + joint[k : k + 2, :k] @ np.linalg.solve(joint[:k, :k], surprises[:k])
        for k in range(0, 16, 2)
    ]
    assert run(linear()) == pytest.approx(np.array(expected), abs=1e-10)


def test_a_network_is_filtered_as_in_the_textbook():
    v, w = 0.3 * RNG.normal(size=(3, 4)), RNG.normal(size=(4, 5))

    def transition(state, row):
        drives = w @ [*state, *row, 1]
        return M @ [*state, *row, 1] + v @ [drives[0] ** 3 / 30, *(np.hypot(1, drives[1:]) - 1)]

    state, covariance, expected, c = MEAN, PRIOR[1:], [], C[:, :3]
    for measured, row in zip(MEASURED, INPUTS, strict=True):
        expected.append(C @ [*state, *row, 1])
        gain = covariance @ c.T @ np.linalg.inv(c @ covariance @ c.T + np.diag(NOISE[1:]))
        state, covariance = (
            state + gain @ (measured - expected[-1]),
            covariance - gain @ c @ covariance,
        )
        a = derivatives(lambda x, row=row: transition(x, row), state)
        state, covariance = transition(state, row), a @ covariance @ a.T + NOISE[0] * PRIOR[1:]
    network = Network(M, v, w, C, np.zeros((3, 2)), np.zeros((1, 3)), linear().sensors, cubic=1)
    assert track(network) == pytest.approx(np.array(expected), abs=1e-8)


def test_a_reading_at_its_limit_does_not_pull_back_a_state_that_is_beyond_it():
    limits = np.array([[-np.inf, -np.inf], [-50.0, -50.0]])
    model, rows = Filtered(linear(limits), PRIOR, NOISE), np.full((1, 1, 2), -50.0)
    assert model.start(rows, INPUTS[None, :1])[0] == pytest.approx(M @ [*MEAN, *INPUTS[0], 1])
    assert (track(linear(limits)) == -50).all()
