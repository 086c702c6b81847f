import numpy as np
import pytest
from scipy import signal

import dynsrm
from dynsrm.data.user_arrays import from_arrays
from dynsrm.report.residual_figure import Residuals
from dynsrm.report.response import typical_response
from tests.examples import LINEAR

# A resonance behind two rows of delay.
NUMERATOR, DENOMINATOR = [0, 0, 0.1], [1, -1.6, 0.8]


def test_responses_and_poles_are_those_of_the_true_transfer_function():
    inputs = 3 + np.random.default_rng(0).normal(size=600)
    states = signal.lfilter(NUMERATOR, DENOMINATOR, inputs)
    result = dynsrm.identify(states, inputs, dt=0.5, classes={"family": "linear", "history": 2})
    response = typical_response(result.model, result.train)
    assert not response.why_unsteady and not response.unstable
    assert response.outputs == pytest.approx(0.5 * response.inputs, rel=1e-5)

    times, steps = response.steps()
    truth = signal.lfilter(NUMERATOR, DENOMINATOR, np.ones(len(times)))
    assert times == pytest.approx(0.5 * np.arange(len(times)))
    assert steps.ravel() == pytest.approx(truth, abs=1e-4)
    assert truth[-1] == pytest.approx(0.5, rel=0.01)
    frequencies, gains = response.frequencies()
    assert gains.ravel() == pytest.approx(
        signal.freqz(NUMERATOR, DENOMINATOR, 0.5 * frequencies)[1], rel=1e-4
    )

    (mode,) = response.modes
    assert mode.pole == pytest.approx(0.8 + 0.4j, abs=1e-5)
    assert mode.time_constant == pytest.approx(-1 / np.log(0.8), rel=1e-4)
    assert mode.period == pytest.approx(np.pi / np.arctan(0.5), rel=1e-4)


def test_a_model_that_never_rests_is_linearised_at_a_measured_point():
    inputs = 1 + np.random.default_rng(0).normal(size=400)
    result = dynsrm.identify(signal.lfilter([0, 1], [1, -1], inputs), inputs, classes=LINEAR)
    response = typical_response(result.model, result.train)
    assert "steady state" in response.why_unsteady
    assert np.abs(result.train.states - response.outputs).min() < 1e-3
    times, steps = response.steps()
    assert steps.ravel() == pytest.approx(times, rel=1e-3)


def test_residuals_correlate_with_an_input_at_the_lag_that_the_model_missed():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(3000, 2))
    states = signal.lfilter([0, 1, 0, 0, 0, 0, 0.5], [1], inputs[:, 0]) + 0.5 * rng.normal(
        size=3000
    )
    result = dynsrm.identify(states, inputs, classes=LINEAR)
    residuals, lags = Residuals.of(result.model, result.test), np.arange(1, 26)
    found, _ = residuals.with_input(0, lags)
    assert lags[found.argmax()] == 6
    assert found.max() == pytest.approx(np.sqrt(0.5), abs=0.05)
    assert np.abs(residuals.with_input(1, lags)[0]).max() < 0.12


def test_the_band_of_chance_allows_for_slow_inputs_and_residuals():
    rng, beyond = np.random.default_rng(0), []
    rows = np.arange(30, 2000)
    for _ in range(200):
        errors, inputs = signal.lfilter([1], [1, -0.9], rng.normal(size=(2, 2000, 1)), axis=1)
        data = from_arrays(errors, inputs)
        found, chance = Residuals(data, rows, errors[rows], rows - 30).with_input(0, np.array([3]))
        beyond.append(abs(found.item()) > chance.item())
    assert 0.01 <= np.mean(beyond) <= 0.1
