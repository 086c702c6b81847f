import json
from dataclasses import replace

import numpy as np
import pytest

import dynsrm
from dynsrm.data.user_arrays import from_arrays
from dynsrm.report.comparison import Comparison, fit_text
from dynsrm.report.rendering import Image
from dynsrm.report.zoom import MOST_BYTES, Thinning, chart
from tests.examples import LINEAR
from tests.pages import lines_of
from tests.plants import GAIN, trials
from tests.recordings import plant, recorded


def test_the_fit_is_that_of_a_users_own_free_run():
    model, test = recorded().model, recorded().test
    errors = (model.simulate(test.states[: model.warmup], test.inputs) - test.states)[
        model.warmup :
    ]
    readings = test.states[model.warmup :]
    ratios = np.linalg.norm(errors, axis=0) / np.linalg.norm(readings - readings.mean(0), axis=0)
    assert Comparison(model, test).fits == pytest.approx(100 * (1 - ratios))
    fits = (99.99, 100, -3.21, np.nan, -np.inf)
    assert [*map(fit_text, fits)] == ["99.9%", "100.0%", "−3.3%", "none", "diverged"]


def test_on_a_recording_the_band_restarts_with_each_certified_window():
    model, test = recorded().model, recorded().test
    comparison, tube = Comparison(model, test), model.tube()
    band, claim = comparison.band, comparison.tube
    firsts = model.warmup + len(tube) * np.arange(claim.windows)
    assert band.firsts.tolist() == firsts.tolist()
    for first in firsts[[0, 7, -1]]:
        start, window = first - model.warmup, slice(first, first + len(tube))
        run = model.simulate(test.states[start:first], test.inputs[start : window.stop])
        assert band.low[window] == pytest.approx(run[model.warmup :] - tube)
        assert band.high[window] == pytest.approx(run[model.warmup :] + tube)
    assert np.isnan(band.low[: model.warmup]).all() and np.isnan(band.low[window.stop :]).all()
    assert np.logical_or.reduceat(band.outside.any(axis=1), firsts).sum() == claim.exits


def test_on_trials_the_band_ends_at_the_horizon_and_needs_a_claim():
    result = dynsrm.identify(
        *trials(np.random.default_rng(0), np.full(60, GAIN)), classes=LINEAR, horizon=3
    )
    model, test = result.model, result.test
    drawn = chart(Comparison(model, test), [])
    lines, lead = lines_of(drawn["panels"][0]), test.time - model.warmup
    assert lead.max() > 3
    assert (~np.isnan(lines["low"]) == ((lead >= 0) & (lead < 3))).all()
    assert (~np.isnan(lines["simulated"]) == (lead >= 0)).all()
    assert lines["measured"] == pytest.approx(test.states[:, 0], abs=1e-5)
    assert (np.diff(lines_of(drawn["time"])["time"]) == 1).all()
    assert Comparison(replace(model, claims=()), test).band is None


def test_a_band_too_thin_to_see_is_drawn_again_about_the_errors():
    rng = np.random.default_rng(0)
    inputs, states = rng.normal(size=(2, 60, 8, 1))
    for t in range(7):
        states[:, t + 1] = 0.8 * states[:, t] + inputs[:, t] + 1e-3 * rng.normal(size=(60, 1))
    result = dynsrm.identify(states, inputs, classes=LINEAR)
    model, test = result.model, result.test
    errors = lines_of(chart(Comparison(model, test), [])["panels"][1])
    run = model.simulate(test.states[: model.warmup], test.inputs[:8])
    free = slice(model.warmup, 8)
    assert errors["measured"][free] == pytest.approx((test.states[:8] - run)[free, 0], abs=1e-8)
    assert errors["high"][free] == pytest.approx(model.tube()[:, 0], abs=1e-8)

    wide = replace(model, half_widths=100 * model.tube())
    assert len(chart(Comparison(wide, test), [])["panels"]) == 2


def test_of_many_signals_the_worst_fitted_are_drawn():
    states, inputs = plant(1000, 0)
    noise = np.random.default_rng(1).normal(size=(1000, 6)) * [1, 0.01, 0.5, 0.02, 2, 0.3]
    result = dynsrm.identify(np.tile(states, 3) + noise, inputs, classes=LINEAR)
    assert Comparison(result.model, result.test).states == [0, 2, 4, 5]


def test_a_long_record_fits_its_page_and_keeps_every_peak_and_its_first_view():
    model, (states, inputs) = recorded().model, plant(400_000, 1)
    states[234_567, 1] = 99
    comparison = Comparison(model, from_arrays(states, inputs))
    drawn = chart(comparison, [Image("x" * 1_000_000, 1)])
    assert len(json.dumps(drawn)) < 1.01 * (MOST_BYTES - 1_000_000)
    lines, times = lines_of(drawn["panels"][1]), lines_of(drawn["time"])["time"]
    peak = np.nanargmax(lines["measured"])
    assert lines["measured"][peak] == pytest.approx(99) == np.nanmax(lines["outside"])
    assert abs(times[peak] - 234_567) < drawn["bucket"]
    first, last = drawn["view"]
    assert lines["measured"][first : last + 1] == pytest.approx(
        states[comparison.view, 1], abs=1e-5
    )


def test_a_thinned_band_never_reaches_a_row_that_has_none():
    values = np.where(np.arange(1000) % 100 < 60, 1.0, np.nan)
    thinning = Thinning(1000, slice(0, 10), 150)
    rows = thinning.ends(np.arange(1000))[~np.isnan(thinning.extremes(values, whole=True))]
    assert thinning.size > 10 and len(rows) > 50
    assert (rows % 100 < 60).all()
