import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.linalg import expm

from dynsrm.compute.integrators import Integrator
from dynsrm.compute.programs import Program


def van_der_pol(x, mu):
    return np.stack([x[:, 1], mu[:, 0] * (1 - x[:, 0] ** 2) * x[:, 1] - x[:, 0]], axis=1)


@pytest.mark.parametrize(("mu", "stiff"), [(2, False), (2, True), (1e5, True)])
def test_an_oscillator_agrees_with_scipy_traced_or_not(mu, stiff):
    integrate = Integrator(van_der_pol, stiff, 1e-8, np.full(2, 0.01), 400)
    expected = solve_ivp(
        lambda _, x: van_der_pol(x[None], np.array([[mu]]))[0],
        (0, 3),
        [2, 0.5],
        method="LSODA",
        rtol=1e-11,
        atol=1e-13,
    ).y[:, -1]
    point = np.array([2, 0.5, mu, 3])
    traced = Program(integrate, 2, 1, 1).for_one_row()(point.copy())
    assert traced == pytest.approx(expected, rel=1e-6)
    assert integrate(*np.split(point[None], [2, 3], axis=1))[0] == pytest.approx(traced, rel=1e-8)


def test_the_derivative_of_a_linear_flow_is_the_matrix_exponential():
    matrix = np.array([[-1.0, 4], [-3, -0.2]])
    integrate = Integrator(lambda x, _: x @ matrix.T, False, 1e-9, np.ones(2), 400)
    jacobian = Program(integrate, 2, 0, 1).jacobian(np.array([[1, -1, 0.7]]), 2)[0]
    assert jacobian == pytest.approx(expm(0.7 * matrix), abs=1e-7)


def test_a_run_that_blows_up_is_nan():
    integrate = Integrator(lambda x, _: x * x, False, 1e-6, np.ones(1), 400)
    run = Program(integrate, 1, 0, 1).for_one_row()
    assert run(np.array([1, 0.5])) == pytest.approx(2, rel=1e-5)
    assert np.isnan(run(np.array([1, 1.5])))
