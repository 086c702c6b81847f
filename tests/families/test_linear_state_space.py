import numpy as np
import pytest
from scipy.linalg import block_diag
from scipy.signal import dimpulse, dlsim, lfilter

import dynsrm
from dynsrm.data.segments import Segments
from dynsrm.dynamics.shaped import InputShapes
from dynsrm.families.linear_state_space.refinement import Fit
from dynsrm.families.linear_state_space.sections import Sections
from tests.examples import derivatives, held_steps, lag

LINEAR, HAMMERSTEIN = {"family": "linear_state_space"}, {"family": "hammerstein"}


def rotation(radius, angle):
    return radius * np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])


def matrices(model):
    states, inputs = (np.zeros((5, len(s))) for s in (model.signals.states, model.signals.inputs))
    return model.state_space(model.initial_state(states, inputs), inputs[0])


def poles(model):
    return np.linalg.eigvals(matrices(model)[0])


def miss(model, clean, inputs, noisy=None):
    start = (clean if noisy is None else noisy)[:50]
    return np.std((model.simulate(start, inputs, len(clean) - 50) - clean)[50:]) / np.std(clean)


@pytest.mark.parametrize("level", [[], [5.0, 0.5, 2.0]])
def test_the_jacobian_of_sections_matches_differences(level):
    rng = np.random.default_rng(0)
    guess = 0.3 * rng.normal(size=(5, 7)), rng.normal(size=(2, 7))
    runs = Segments(*rng.normal(size=(2, 20, 2)), np.array([12, 8]), np.array([0, 12]))
    shapes = InputShapes(rng.normal(size=(2, 3)), np.ones(2), np.ones((2, 1)), np.array(level))
    fit = Fit.started(Sections.of(*guess, 1.0, True), runs)
    fit = fit.behind(shapes, 0.3 * rng.normal(size=(2, shapes.each)))
    theta = fit.sections.theta + 0.05 * rng.normal(size=len(fit.sections.theta))

    def residuals(point, *jacobian):
        sections = fit.sections.with_theta(point[:-6])
        return sections.run(runs, fit.features, fit.starts + point[-6:], *jacobian)[0].ravel()

    point = np.append(theta, np.zeros(6))
    residuals(point, jacobian := np.empty((40, len(point))), np.ones(len(point)))
    assert jacobian == pytest.approx(derivatives(residuals, point), rel=1e-6, abs=1e-6)


@pytest.mark.parametrize("order", [4, 40])
def test_it_finds_the_order_and_the_impulse_response(order):
    rng = np.random.default_rng(0)
    a = block_diag(*(rotation(0.95, angle) for angle in np.linspace(0.2, 2.9, order // 2)))
    system = (a, rng.normal(size=(order, 2)), rng.normal(size=(2, order)), np.zeros((2, 2)), 1)
    inputs = rng.normal(size=(3000, 2))
    clean = dlsim(system, inputs)[1]
    states = clean + 0.03 * clean.std() * rng.normal(size=clean.shape)
    model = dynsrm.identify(states, inputs, classes=LINEAR).model
    found, true = (np.array(dimpulse(s, n=60)[1]) for s in ((*matrices(model), 1), system))
    assert order <= len(poles(model)) <= 1.1 * order
    assert np.linalg.norm(found - true) < 0.02 * np.linalg.norm(true)


def test_undamped_modes_stay_undamped_without_inputs():
    rng, angles = np.random.default_rng(0), np.array([0.07, 0.19])
    clean = np.cos(np.outer(np.arange(1500), angles) + np.array([1, 2])) @ [[1], [0.7]]
    states = clean + 0.05 * rng.normal(size=clean.shape)
    model = dynsrm.identify(states[:600], classes=LINEAR).model
    assert np.sort(np.angle(poles(model)))[2:] == pytest.approx(angles, abs=1e-4)
    assert 1 - 1e-4 < np.abs(poles(model)).min() <= np.abs(poles(model)).max() <= 1 + 1e-12
    assert miss(model, clean[600:], None, states[600:]) < 0.05


def test_an_unstable_plant_in_a_closed_loop_stays_unstable():
    rng, (states, inputs), x = np.random.default_rng(0), np.zeros((2, 1000)), 0.0
    for t, dither in enumerate(held_steps(rng, 1000, 7)):
        states[t] = x + 0.01 * rng.normal()
        inputs[t] = dither - 0.8 * states[t]
        x = 1.1 * x + 0.5 * inputs[t]
    model = dynsrm.identify(states, inputs, classes=LINEAR, horizon=10).model
    assert np.abs(poles(model)).max() == pytest.approx(1.1, abs=0.005)


def test_a_drift_does_not_make_a_stable_plant_unstable():
    rng = np.random.default_rng(0)
    inputs = held_steps(rng, 800, 10)
    states = lag(inputs, 5) + np.arange(800) / 1000 + 0.01 * rng.normal(size=800).cumsum()
    assert np.abs(poles(dynsrm.identify(states, inputs, classes=LINEAR).model)).max() <= 1 + 1e-12


def backlash(inputs):
    positions = inputs.copy()
    for t in range(1, len(inputs)):
        positions[t] = np.clip(positions[t - 1], inputs[t] - 0.25, inputs[t] + 0.25)
    return positions


@pytest.mark.parametrize("bend", [lambda u: np.tanh(2 * u), backlash], ids=["curve", "backlash"])
def test_hammerstein_finds_what_happens_to_an_input(bend):
    rng = np.random.default_rng(0)
    inputs = lag(rng.normal(size=2400), 4)
    inputs /= inputs.std()
    clean = lag(lag(bend(inputs), 3), 1)
    states = clean + 0.002 * rng.normal(size=2400)
    linear, shaped = (
        dynsrm.identify(states[:1500], inputs[:1500], classes=c).model
        for c in (LINEAR, HAMMERSTEIN)
    )
    assert miss(shaped, clean[1500:], inputs[1500:]) < miss(linear, clean[1500:], inputs[1500:]) / 5


@pytest.mark.filterwarnings("ignore::dynsrm.errors.ExtrapolationWarning")
def test_hammerstein_follows_a_resonance_that_moves_with_the_level(tmp_path):
    rng = np.random.default_rng(0)

    def run(size):
        inputs, angle = size * rng.normal(size=1200), 1 - 0.03 * size
        return lfilter([0, 1], [1, -1.9 * np.cos(angle), 0.9025], inputs), inputs

    train = [list(part) for part in zip(*map(run, [1, 2, 3] * 2), strict=True)]
    linear, shaped = (dynsrm.identify(*train, classes=c).model for c in (LINEAR, HAMMERSTEIN))
    clean, inputs = run(1)
    assert miss(shaped, clean, inputs) < miss(linear, clean, inputs) / 4
    assert np.abs(shaped.simulate(clean[:50], 100 * inputs)).max() < 200 * np.abs(clean).max()

    shaped.save(tmp_path / "model.nc")
    loaded, past = dynsrm.load(tmp_path / "model.nc"), (clean[: shaped.warmup], inputs)
    expected = shaped.predict(clean, inputs)[shaped.warmup]
    assert loaded.output(loaded.initial_state(*past), 0.0) == pytest.approx([expected])
    by_rows = loaded.linearize(past[0][:, None], inputs[: shaped.warmup, None])[0]
    nudged = loaded.simulate(past[0] + 1, inputs, steps=1)[-1]
    assert by_rows.sum() == pytest.approx(nudged - expected)
