import casadi
import numpy as np
import pytest

from dynsrm.compute.integrators import Integrator
from dynsrm.compute.listing import Listing
from dynsrm.compute.programs import Program
from dynsrm.compute.symbols import OPERATIONS, iterate
from dynsrm.model.export.to_casadi import Translation
from tests.model.export.cases import case, every_case, miss_of_casadi


def translated(function, *widths):
    return Translation(casadi, Listing.of(Program(function, *widths))).function("f", "y")


@every_case
def test_a_free_run_is_simulate_and_the_derivatives_are_state_space(name):
    model, start, inputs, _ = case(name)
    (step, output), state = model.casadi(), model.initial_state(start, inputs)
    assert miss_of_casadi(name) < 1e-9

    z, u = casadi.SX.sym("z", len(state)), casadi.SX.sym("u", inputs.shape[1])
    slopes = [casadi.jacobian(f(z, u), by) for f in (step, output) for by in (z, u)]
    found = casadi.Function("slopes", [z, u], slopes)(state, inputs[0])
    for ours, theirs in zip(model.state_space(state, inputs[0]), found, strict=True):
        assert theirs.full() == pytest.approx(ours, abs=1e-8)


@pytest.mark.parametrize("kind", [casadi.SX, casadi.MX])
@pytest.mark.parametrize("name", ["stored sparse-field", "stored adaptive_kernel-midpoint"])
def test_nlpsol_finds_the_input_that_reached_a_state(name, kind):
    model, start, inputs, _ = case(name)
    state, u = model.initial_state(start, inputs), kind.sym("u", inputs.shape[1])
    miss = model.casadi()[0](state, u) - model.step(state, inputs[5])
    quiet = {"print_time": False, "ipopt": {"print_level": 0, "sb": "yes"}}
    solver = casadi.nlpsol("solver", "ipopt", {"x": u, "f": casadi.sumsqr(miss)}, quiet)
    assert solver(x0=inputs[0])["x"].full().ravel() == pytest.approx(inputs[5], abs=1e-6)


@pytest.mark.parametrize("operation", OPERATIONS, ids=lambda operation: operation.__name__)
def test_each_traced_operation_is_numpys(operation):
    count = getattr(operation, "nin", 3)
    operands = np.array([grid.ravel() for grid in np.meshgrid(*[[-1.5, 0, 0.7]] * count)])
    function = translated(lambda z, _: operation(*z.reshape(count, -1)), operands.size, 0)
    with np.errstate(all="ignore"):
        expected = operation(*operands).astype(float)
    assert function(operands.ravel(), []).full().ravel() == pytest.approx(expected, nan_ok=True)


def test_an_empty_tank_has_finite_derivatives():
    function = translated(
        lambda z, u: u - np.sqrt(np.maximum(z, 0)) - np.maximum(z, 0) ** 1.5, 1, 1
    )
    for level in (0, -1):
        assert np.ravel(function.reverse(1)(level, 0, 0, 1)).tolist() == [0, 1]


@pytest.mark.parametrize("most", [1, 4, 5, 70])
def test_a_loop_stops_after_its_most_passes(most):
    function = translated(lambda z, u: iterate(np.add, z, u, most=most, tolerance=0.5), 1, 1)
    assert (float(function(0, 1)), float(function(0, 0.25))) == (most, 0.25)


@pytest.mark.parametrize("rate", [0.1, 30])
def test_an_adaptive_integrator_has_the_second_derivative_of_the_closed_form(rate):
    """dx/dt = −rate·x² gives x/(1 + rate·x) after unit time."""
    integrator = Integrator(lambda x, u: -u * x * x, None, 1e-9, np.full(1, 1e-3), 10_000)
    function = translated(lambda z, u: integrator(z, u, np.ones_like(u)), 1, 1)
    z = casadi.SX.sym("z")
    value = function(z, rate)
    found = casadi.Function("f", [z], [value, casadi.hessian(value, z)[0]])(1)
    assert np.ravel(found) == pytest.approx([1 / (1 + rate), -2 * rate / (1 + rate) ** 3], rel=1e-5)
