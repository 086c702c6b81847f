import numpy as np
import pytest
from scipy.signal import lfilter

from dynsrm.data.oversampling import oversampling, strided
from dynsrm.data.user_arrays import from_arrays


@pytest.mark.parametrize("noise", [0, 0.002])
@pytest.mark.parametrize(("period", "stride"), [(50, 1), (400, 6), (1100, 16)])
def test_the_stride_leaves_about_sixty_rows_of_a_wave(period, stride, noise):
    wave = np.sin(2 * np.pi * np.arange(50_000) / period)
    wave += noise * np.random.default_rng(0).normal(size=len(wave))
    assert oversampling(from_arrays(wave)) == stride


@pytest.mark.parametrize("echo", [0, -0.5])
def test_a_state_that_jumps_from_row_to_row_gets_no_stride(echo):
    inputs = np.random.default_rng(0).normal(size=12_000)
    assert oversampling(from_arrays(lfilter([0, 1], [1, -echo], inputs), inputs)) == 1


def test_a_wave_gets_no_stride_of_its_own_period():
    assert oversampling(from_arrays(np.sin(2 * np.pi * np.arange(50_000) / 16))) == 1


def test_strided_rows_of_an_integrator_still_sum_their_inputs_and_skip_no_gap():
    inputs = np.random.default_rng(0).normal(size=103)
    states = np.append(0, inputs[:-1].cumsum())
    states[[42, 45]] = np.nan
    coarse, rows = strided(from_arrays(states, inputs), 5, feedthrough=False)
    assert rows.tolist() == [*range(0, 42, 5), *range(46, 103, 5)]
    within = coarse.time[1:] > 0
    assert np.diff(coarse.states[:, 0])[within] == pytest.approx(5 * coarse.inputs[:-1, 0][within])
