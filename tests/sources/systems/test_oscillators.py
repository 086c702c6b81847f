import numpy as np
import pytest
from scipy.integrate import solve_ivp

from dynsrm.sources.systems import SYSTEMS

FIELDS = {
    "van_der_pol": lambda x, v: [v, 2 * (1 - x**2) * v - x],
    "duffing": lambda x, v: [v, x - x**3 - 0.2 * v],
    "lorenz": lambda x, y, z: [10 * (y - x), 28 * x - y - x * z, x * y - 8 * z / 3],
    "lotka_volterra": lambda x, y: [1.5 * x - x * y, x * y - 3 * y],
    "damped_pendulum": lambda a, w: [w, -9.81 * np.sin(a) - 0.3 * w],
    "toggle_switch": lambda a, b: [4 / (1 + b**2) - a, 4 / (1 + a**2) - b],
}


@pytest.mark.parametrize("name", FIELDS)
def test_a_trajectory_matches_an_adaptive_solver(name):
    states = SYSTEMS[name](trajectories=1, steps=10).load(0, "test").states
    exact = solve_ivp(lambda _, x: FIELDS[name](*x), (0, 0.5), states[0], rtol=1e-11, atol=1e-12)
    assert states[-1] == pytest.approx(exact.y[:, -1], abs=1e-6)


def test_measurement_noise_does_not_enter_the_dynamics():
    clean, noisy = (
        SYSTEMS["lorenz"](steps=20, noise=noise).load(0, "").states for noise in (0, 0.1)
    )
    assert (noisy - clean).std() == pytest.approx(0.1, rel=0.03)
