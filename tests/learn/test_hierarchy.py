import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.spatial.distance import cdist

import dynsrm
from dynsrm.config.study import Study
from dynsrm.data.sizes import Sizes
from dynsrm.learn.hierarchy import hierarchy
from tests.examples import driven


@pytest.mark.parametrize("effort", ["quick", "default", "thorough"])
@pytest.mark.parametrize(("states", "inputs"), [(1, 0), (1, 1), (6, 3), (50, 0)])
@pytest.mark.parametrize(("count", "length"), [(1, 5), (140, 6), (1, 10**6), (10**5, 3)])
def test_there_is_always_a_linear_model_and_no_history_outlasts_the_data(
    effort, states, inputs, count, length
):
    sizes = Sizes(
        trajectories=count,
        transitions=count * (length - 1),
        typical_length=length,
        states=states,
        inputs=inputs,
        memory=50,
    )
    classes = hierarchy(Study(effort=effort), sizes)
    assert classes[0].label == "linear"
    assert len(classes) <= 35
    assert all(c.history < length for c in classes)
    assert all(c.scale for c in classes if c.family != "equations")


def test_units_offsets_and_idle_columns_do_no_harm():
    states, inputs = driven(40, 8)
    plain = dynsrm.identify(states, inputs, effort="quick")
    odd_inputs = np.concatenate([1e-3 * inputs, inputs[..., :1], np.full_like(states, 7)], axis=2)
    odd_states = np.concatenate([1e3 * states + 1e9, np.full_like(states, -2)], axis=2)
    odd = dynsrm.identify(odd_states, odd_inputs, effort="quick")
    risks = [result.summary.query("selected")["test_risk"].item() for result in (plain, odd)]
    assert risks[1] / 1e3 < 1.3 * risks[0] < 0.7 * plain.summary["test_risk"][0]


def test_on_a_long_recording_the_default_comes_close_to_the_true_system():
    """A saturation between two filters, with only the second measured, through noise."""
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(2, 7500))
    truth = lfilter([0, 0.3], [1, -0.7], np.tanh(lfilter([0, 0.8], [1, -0.6], inputs)))
    measured = truth + 0.02 * rng.normal(size=truth.shape)
    model = dynsrm.identify(measured[0], inputs[0], test_share=0).model
    error = (model.simulate(measured[1, :50], inputs[1]) - truth[1])[50:]
    linear = np.column_stack([np.roll(inputs[1], lag) for lag in range(40)])[50:]
    best_linear = np.sqrt(np.linalg.lstsq(linear, truth[1, 50:])[1][0] / len(linear))
    assert np.sqrt(np.mean(error**2)) < 0.01 < best_linear / 5


@pytest.mark.parametrize("select", ["validation", "srm"])
def test_no_default_class_stores_a_training_row(swings, select):
    result = dynsrm.identify(swings[:40], select=select, effort="quick", test_share=0)
    centres = [
        (model, values @ np.linalg.inv(model.arrays.get(f"metric{name[7:]}", np.eye(4))))
        for model in filter(None, result.learned.models)
        for name, values in model.arrays.items()
        if name.startswith("centres") and values.shape[1] == 4
    ]
    assert centres
    for model, points in centres:
        rows = (swings[:40] - model.scaling.centre) / model.scaling.spread
        rows = np.hstack([rows, (rows[:, 1:] + rows[:, :-1]) / 2]).reshape(-1, 4)
        assert cdist(points, rows).min() > 2e-3
    assert "holds training rows" not in repr(result)
