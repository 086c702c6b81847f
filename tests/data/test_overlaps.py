import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import lfilter

import dynsrm
from dynsrm.data.anchors import Anchors, resolution
from dynsrm.data.origin import Origin, Preparation
from dynsrm.data.preparation import prepare_data
from dynsrm.data.user_arrays import from_arrays
from tests.examples import LINEAR, tank


def judged(states, inputs=None, declared="auto"):
    whole = Preparation(seed=0, test_share=0, state_bound=None)
    return prepare_data(from_arrays(states, inputs), whole, Origin(declared=declared))[0]


def coarse_trials(rng, unit, trials=100, rows=30):
    inputs = rng.normal(size=(trials, rows, 1))
    drive = 0.3 * np.roll(inputs, 1, axis=1) + 0.02 * rng.normal(size=inputs.shape)
    return np.round(lfilter([1], [1, -0.8], drive, axis=1) / unit), inputs


def shuffled_windows(signals, stride):
    windows = [sliding_window_view(values[0], 30, axis=0)[::stride].mT for values in signals]
    order = np.random.default_rng(0).permutation(len(windows[0]))
    return [values[order] for values in windows]


@pytest.mark.parametrize("unit", [1, 10])
@pytest.mark.parametrize("part", [slice(None), slice(None, None, -2)])
def test_a_copy_of_coarse_readings_is_no_test_data(unit, part):
    levels, pump = tank()
    levels = np.round(levels / unit)
    assert judged(levels, pump).independent
    with pytest.raises(dynsrm.InputError, match="share rows"):
        test = {"states": levels[part], "inputs": pump[part]}
        dynsrm.identify(levels, pump, test_data=test, classes=LINEAR)


@pytest.mark.parametrize("unit", [1, 10])
def test_a_copy_is_refused_without_inputs_too(unit):
    levels = np.round(tank()[0] / unit)
    with pytest.raises(dynsrm.InputError, match="share rows"):
        dynsrm.identify(levels, test_data=levels, classes=LINEAR)


@pytest.mark.parametrize(("unit", "signals"), [(0.1, 1), (0.1, 2), (0.5, 2)])
@pytest.mark.parametrize("stride", [3, 15])
def test_shuffled_windows_of_coarse_readings_become_their_recording(unit, signals, stride):
    recording = coarse_trials(np.random.default_rng(0), unit, 1, 30 + 40 * stride)[:signals]
    data = judged(*shuffled_windows(recording, stride))
    assert not data.independent
    assert np.array_equal(data.states, recording[0][0])


def test_windows_too_coarse_to_check_are_not_independent_unless_declared():
    states = coarse_trials(np.random.default_rng(0), 1, 1, 1530)[:1]
    (windows,) = shuffled_windows(states, 15)
    data = judged(windows)
    assert not data.independent
    assert "too coarse" in data.dependence and "`independent: true`" in data.dependence
    assert judged(windows, declared=True).independent


@pytest.mark.parametrize(("unit", "signals"), [(0.01, 1), (0.2, 1), (0.1, 2), (1, 2)])
def test_honest_coarse_trials_stay_independent(unit, signals):
    for seed in range(25):
        assert judged(*coarse_trials(np.random.default_rng(seed), unit)[:signals]).independent


def test_trials_that_all_cool_to_rest_by_one_path_are_never_joined():
    rng = np.random.default_rng(0)
    paths = rng.uniform(20, 60, (50, 1, 1)) * 0.9 ** np.arange(80)[:, None]
    assert len(judged(np.round(paths + 0.1 * rng.normal(size=paths.shape)))) == 50


def test_runs_have_one_hash_exactly_if_they_are_equal():
    states = np.random.default_rng(0).integers(3, size=2000).astype(float)
    anchors = Anchors(from_arrays(states))
    rows, keys = anchors.runs(3)
    runs = [tuple(states[a - 1 : b + 1]) for a, b in zip(rows, anchors.changes[2:], strict=True)]
    assert len(set(runs)) == len(set(keys)) == len(set(zip(runs, keys, strict=True)))


def test_a_few_mended_values_do_not_make_readings_finer():
    levels = np.round(tank()[0]).reshape(-1, 1)
    levels[::100] += 1e-5
    levels[::100] *= np.linspace(1, 1.001, 15)[:, None]
    assert resolution(levels) == [1]
