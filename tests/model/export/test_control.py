import control
import numpy as np
import pandas as pd
import pytest

import dynsrm
from tests.model.export.cases import case, renamed


@pytest.mark.parametrize(
    "name", ["stored state_space-cubic", "stored sparse-no-inputs", "dead time"]
)
def test_the_nonlinear_system_responds_as_simulate(name):
    model, start, inputs, expected = case(name)
    system, planned = model.control_system(), inputs[len(start) :][:50].T
    times, state = np.arange(50) * system.dt, model.initial_state(start, inputs)
    response = control.input_output_response(
        system, times, planned if planned.size else 0, state, squeeze=False
    )
    assert pytest.approx(expected[:50], abs=1e-12) == response.outputs.T


def test_the_linear_system_has_the_names_the_period_and_the_steady_states_gain():
    model, inputs = renamed(case("gaussian_kernel")[0]), np.array([0.3, -0.1])
    system = model.control_linearized(model.steady_state(inputs), inputs)
    moved = [
        model.steady_state(inputs + h) - model.steady_state(inputs - h) for h in 1e-4 * np.eye(2)
    ]
    assert isinstance(system, control.StateSpace)
    assert system.dcgain().ravel() == pytest.approx(np.ravel(moved) / 2e-4, rel=1e-5)
    assert (system.dt, system.output_labels) == (100, list(model.signals.states))
    assert system.input_labels == [name.replace(".", "_") for name in model.signals.inputs]


def test_one_signal_without_inputs_has_a_linear_system_that_can_be_connected():
    states = pd.DataFrame({"-x": 0.9 ** np.arange(50)})
    model = dynsrm.identify(states, classes={"family": "linear"}, test_share=0).model
    system = model.control_linearized([0.5])
    joined = control.interconnect(
        [system], inplist=system.input_labels, outlist=system.output_labels
    )
    assert joined.A.item() == pytest.approx(0.9) and joined.C.item() == 1
