import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import lfilter

import dynsrm
from dynsrm.data.anchors import Anchors
from dynsrm.data.dependence import looks_cut
from dynsrm.data.overlaps import find_overlaps, stitch
from dynsrm.data.user_arrays import from_arrays
from dynsrm.sources.systems import SYSTEMS
from tests.examples import LINEAR, recording


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize(
    ("name", "dt", "noise"),
    [
        ("lorenz", 0.01, 0),
        ("damped_pendulum", 0.01, 1e-4),
        ("double_pendulum", 0.05, 0),
        ("van_der_pol", 0.02, 0),
    ],
)
def test_pieces_of_one_recording_are_recognised(name, dt, noise, shuffled):
    pieces = recording(name, 1199, dt=dt, noise=noise).reshape(30, 40, -1)
    assert looks_cut(
        from_arrays(np.random.default_rng(0).permutation(pieces) if shuffled else pieces)
    )


def test_pieces_of_a_noisy_recording_are_recognised_in_order():
    walk = lfilter([1], [1, -0.9], np.random.default_rng(0).normal(size=1200))
    assert looks_cut(from_arrays(walk.reshape(40, 30, 1)))


@pytest.mark.parametrize(
    "name", ["double_pendulum", "van_der_pol", "toggle_switch", "lorenz", "glm"]
)
@pytest.mark.parametrize(("count", "steps"), [(25, 60), (400, 3)])
def test_independent_trajectories_are_left_alone(name, count, steps):
    for seed in range(5):
        data = SYSTEMS[name](trajectories=count, steps=steps).load(seed, "")
        assert not looks_cut(data)
        assert not find_overlaps(Anchors(data))


def test_coarse_strokes_that_start_and_end_at_rest_are_independent():
    rng = np.random.default_rng(0)
    strokes = [
        np.pad(np.round(3 * rng.normal(size=n).cumsum()), 5)[:, None]
        for n in rng.integers(20, 40, 300)
    ]
    assert dynsrm.identify(strokes, classes=LINEAR).test.independent


@pytest.mark.parametrize("stride", [1, 7, 18])
def test_overlapping_windows_become_their_recording(stride):
    states = recording("duffing", 19 + 30 * stride)
    windows = sliding_window_view(states, 20, axis=0)[::stride].mT
    data = from_arrays(np.random.default_rng(0).permutation(windows))
    assert np.array_equal(stitch(data, find_overlaps(Anchors(data))).states, states)
    kinds = [claim["kind"] for claim in dynsrm.identify(windows, classes=LINEAR).certificates]
    assert kinds == ["sequential_risk", "sequential_tube"]
    with pytest.raises(dynsrm.InputError, match="share rows"):
        dynsrm.identify(windows, classes=LINEAR, independent=True)


def test_pieces_that_an_input_drives_are_recognised():
    inputs = np.random.default_rng(0).normal(size=600)
    states = lfilter([0, 0.3], [1, -0.5], inputs)
    assert looks_cut(from_arrays(states.reshape(20, 30, 1), inputs.reshape(20, 30, 1)))


def test_a_wild_reading_does_not_hide_that_pieces_continue_each_other():
    pieces = recording("lorenz", 1199, dt=0.01).reshape(30, 40, 3)
    pieces[4, 17] = 9.9e37
    assert "one recording" in dynsrm.identify(pieces, classes=LINEAR).train.dependence
