import numpy as np
import pytest
from scipy.signal import dimpulse, dlsim

from dynsrm.families.state_space.subspace import solve_subspace


@pytest.mark.parametrize("feedthrough", [False, True])
def test_it_recovers_the_poles_and_the_impulse_response_of_a_hidden_system(feedthrough):
    rng = np.random.default_rng(0)
    a = np.array([[0.7, 0.5, 0], [-0.5, 0.7, 0], [0.2, 0, -0.4]])
    system = (a, rng.normal(size=(3, 2)), rng.normal(size=(1, 3)), feedthrough * np.ones((1, 2)), 1)
    inputs = rng.normal(size=(2000, 2))
    measured = dlsim(system, inputs)[1] + 3 + 1e-3 * rng.normal(size=(2000, 1))
    m, c, _ = solve_subspace(measured, inputs, np.arange(2000), 3, 8, feedthrough)
    poles = (np.sort_complex(np.linalg.eigvals(matrix)) for matrix in (m[:, :3], a))
    assert next(poles) == pytest.approx(next(poles), abs=2e-3)
    found = dimpulse((m[:, :3], m[:, 3:5], c[:, :3], c[:, 3:5], 1), n=30)[1]
    assert np.array(found) == pytest.approx(np.array(dimpulse(system, n=30)[1]), abs=2e-3)
    rest = np.linalg.solve(np.eye(3) - m[:, :3], m[:, -1])
    assert c[:, :3] @ rest + c[:, -1] == pytest.approx(3, abs=1e-2)
