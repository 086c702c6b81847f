import math
import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

import dynsrm
from tests.model.test_stepping import every_model, stored
from tests.recordings import plant, recorded


def follow(live, states, inputs, steps=None):
    """Feed the rows. With `steps`, return whether each forecast of that length missed."""
    misses = []
    for t in range(len(states)):
        live.update(states[t], inputs[t])
        if steps and t + steps < len(states):
            path, widths = live.forecast(inputs[t + 1 : t + 1 + steps])
            misses.append((np.abs(path - states[t + 1 : t + 1 + steps]) > widths).any())
    return np.array(misses)


@every_model
def test_a_forecast_is_the_free_run_from_the_latest_rows(path):
    model, start, inputs = stored(path)
    states, live = model.simulate(start, inputs)[:12] + 0.01, model.live()
    follow(live, states[:8], inputs)
    used = slice(0 if math.isinf(model.dynamics.memory) else 8 - min(model.warmup, 8), None)
    expected = model.simulate(states[:8][used], inputs[used], steps=3)[-3:]
    path, widths = live.forecast(inputs[8:11]) if inputs.size else live.forecast(steps=3)
    assert path == pytest.approx(expected, abs=1e-9)
    assert live.state == pytest.approx(
        model.initial_state(states[:8][used], inputs[used]), abs=1e-9
    )
    assert widths.shape == path.shape and (widths > 0).all() and live.alarm is None


@pytest.mark.parametrize("settings", [{}, {"test_share": 0}])
@pytest.mark.parametrize("steps", [1, 10])
def test_the_band_covers_its_share_and_recovers_from_a_doubled_gain(steps, settings):
    gain = np.repeat([1, 2], [1500, 700])
    misses = follow(recorded(**settings).model.live(), *plant(2200, 5, gain), steps)
    assert misses[:1490].mean() == pytest.approx(0.05, abs=0.012)
    assert misses[1700:].mean() < 0.1


@given(
    st.lists(st.floats(-6, 3), min_size=5, max_size=12),
    st.sampled_from([1, 4]),
    st.sampled_from([0.5, 0.95]),
)
def test_on_any_data_misses_pass_their_share_only_as_far_as_the_band_has_grown(
    sizes, steps, coverage
):
    live, rng = recorded().model.live(coverage=coverage), np.random.default_rng(0)
    states = np.repeat(10 ** np.array(sizes), 12)[:, None] * rng.normal(size=(12 * len(sizes), 2))
    inputs = np.zeros((len(states), 1))
    first = recorded().model.band.factors[steps - 1] * recorded().model.band.shape[0, 0]
    misses = follow(live, states, inputs, steps)
    growth = np.log(live.forecast(inputs[:steps])[1][0, 0] / first)
    assert misses.sum() <= (1 - coverage) * len(misses) + growth / (0.3 / steps**0.7) + 1e-6


def test_lost_readings_are_bridged_by_the_model_and_lost_inputs_held():
    model, (states, inputs) = recorded().model, plant(40, 6)
    live = model.live()
    with pytest.raises(dynsrm.InputError, match="Call `update` first"):
        live.forecast(inputs)
    live.update([np.nan, 1], 0)
    assert live.state is None
    gappy = states.copy()
    gappy[30:39], gappy[39, 0], inputs[39] = np.nan, np.nan, inputs[38]
    follow(live, gappy, np.vstack([inputs[:39], [np.nan]]))
    last = [model.simulate(states[29:30], inputs[29:])[-1, 0], states[39, 1]]
    assert live.state == pytest.approx(model.step(np.array(last), inputs[39]))


def test_the_alarm_is_silent_in_health_and_names_the_stretch_and_the_signal():
    live = recorded().model.live()
    states, inputs = plant(8100, 7, np.repeat([1, 1.5], [8000, 100]))
    states[::50] = np.nan
    follow(live, states[:8000], inputs)
    assert live.alarm is None
    follow(live, states[8000:], inputs[8000:])
    assert 7990 <= live.alarm.since <= 8010 < live.alarm.until < 8100
    assert live.alarm.signals == ("x1",)
    assert "refuted from row" in str(live.alarm)


def test_lost_inputs_raise_no_alarm_and_hide_no_fault():
    live = recorded().model.live()
    states, inputs = plant(1300, 7, np.repeat([1, 1.5], [1000, 300]))
    inputs[::20] = np.nan
    follow(live, states, inputs)
    assert 990 <= live.alarm.since <= 1020


def test_a_filter_with_a_short_warm_up_raises_no_alarm_in_health():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=2000)
    states = lfilter([0, 0.1], [1, -1.8, 0.95], inputs) + 0.01 * rng.normal(size=2000)
    hidden = {"family": "linear_state_space"}
    live = dynsrm.identify(states[:1500], inputs[:1500], classes=hidden, warmup=1).model.live()
    follow(live, states[1500:], inputs[1500:])
    assert live.alarm is None


def test_a_restored_monitor_goes_on_exactly_as_the_first_does(tmp_path):
    model, (states, inputs) = recorded().model, plant(900, 8, np.repeat([1, 1.5], [390, 510]))
    live = model.live(coverage=0.9)
    follow(live, states[:397], inputs)
    live.save(tmp_path / "live.nc")
    model.save(tmp_path / "model.nc")
    copies = (
        dynsrm.load(tmp_path / "model.nc").live(saved=tmp_path / "live.nc"),
        pickle.loads(pickle.dumps(live)),
    )
    unasked = model.live(coverage=0.9)
    follow(unasked, states, inputs)
    for other in (live, *copies):
        follow(other, states[397:], inputs[397:])
        assert other.alarm == unasked.alarm is not None
        assert np.array_equal(other.forecast(inputs[:9]), unasked.forecast(inputs[:9]))
    with pytest.raises(dynsrm.InputError, match="another model"):
        recorded(test_share=0).model.live(saved=tmp_path / "live.nc")


def test_its_memory_does_not_grow_and_nothing_is_promised_past_its_horizon():
    live, (states, inputs) = recorded().model.live(horizon=30), plant(3000, 9)
    follow(live, states[:300], inputs)
    tracemalloc.start()
    follow(live, states[300:], inputs[300:])
    grown = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert grown < 20_000
    assert np.isfinite(live.forecast(inputs[:32])[1][:, 0]).tolist() == [True] * 30 + [False] * 2
