import sys
from functools import cache

import numpy as np
import pandas as pd
import pytest

import dynsrm
from dynsrm import cli
from tests.examples import LINEAR
from tests.project import ROOT
from tests.recordings import plant, recorded


def swings(count, seed, damping=0.3, rows=30):
    rng = np.random.default_rng(seed)
    states, matrix = [rng.normal(size=(count, 2))], np.array([[1, 0.1], [-0.2, 1 - 0.1 * damping]])
    for _ in range(rows - 1):
        states.append(states[-1] @ matrix.T + 0.003 * rng.normal(size=(count, 2)))
    return np.stack(states, axis=1)


@cache
def of_trials():
    return dynsrm.identify(swings(200, 0), classes=LINEAR).model


def test_healthy_data_hold_and_their_errors_are_the_models():
    model, (states, inputs) = recorded().model, plant(20_000, 1)
    verdict = model.check(states, inputs)
    errors = (model.predict(states, inputs) - states)[1:]
    assert verdict.holds and "proves nothing" in str(verdict)
    assert verdict.one_step_rmse == pytest.approx(np.sqrt(np.mean(errors**2, axis=0)))
    assert all(of_trials().check(swings(100, seed)).holds for seed in range(1, 11))


def test_a_passing_fault_is_found_with_its_stretch_and_its_signal():
    verdict = recorded().model.check(*plant(3000, 1, np.repeat([1, 1.5, 1], [1000, 400, 1600])))
    assert not verdict.holds
    for alarm in verdict.alarms:
        assert (alarm.since, alarm.until) == pytest.approx((1000, 1400), abs=30)
        assert alarm.signals == ("x1",)
    assert len(verdict.alarms) == 2


@pytest.mark.parametrize("seed", range(1, 6))
def test_tripled_damping_is_found_in_trials_and_live(seed):
    damped, live = swings(20, seed, damping=0.9), of_trials().live()
    verdict = of_trials().check(damped)
    assert "rollout_tube" in [alarm.kind for alarm in verdict.alarms]
    for row in damped[np.linalg.norm(damped[:, 0], axis=1).argmax()]:
        live.update(row)
    assert live.alarm.signals == ("x1",)


def test_a_long_recording_is_cut_to_the_length_of_the_trials():
    verdict = of_trials().check(swings(1, 1, damping=0.2, rows=300))
    assert "cut into stretches" in str(verdict) and "of 10 runs left" in str(verdict)


@pytest.mark.parametrize("settings", [{}, {"warmup": 1}])
def test_inputs_from_before_a_log_began_refute_no_model_with_a_dead_time(settings):
    def delayed(rows, seed, gain=1.0):
        states, inputs = plant(rows + 12, seed, gain)
        return states[:-12], inputs[12:]

    late = {"family": "linear", "dead_time": True}
    model = dynsrm.identify(*delayed(3000, 0), classes=late, **settings).model
    assert model.delays == (12,)
    assert model.check(*delayed(500, 1)).holds and not model.check(*delayed(500, 1, 1.5)).holds
    live = model.live()
    for row in zip(*delayed(100, 1), strict=True):
        live.update(*row)
    assert live.alarm is None


def test_data_too_few_to_refute_anything_get_no_verdict():
    assert "no verdict" in str(recorded().model.check(*plant(4, 1, gain=100)))
    assert "no verdict" in str(of_trials().check(swings(1, 1, damping=9)))
    assert "refute the claims: the" in str(of_trials().check(swings(5, 1, damping=9)))


def test_a_model_of_the_time_says_that_each_log_begins_at_zero():
    time = 0.1 * np.arange(600)
    states = (np.sin(time) - np.cos(time)) / 2 + 0.01 * np.random.default_rng(0).normal(size=600)
    forced = {"family": "equations", "equations": "dx0/dt = sin(t) - a*x0", "parameters": ["a"]}
    model = dynsrm.identify(states[:400], time=time[:400], classes=forced | {"attempts": 1}).model
    assert model.check(states, time=time).holds
    assert "began at t = 0" in str(model.check(states[400:], time=time[400:]))


def test_a_model_of_format_1_gets_its_errors_and_a_message():
    rng = np.random.default_rng(0)
    verdict = dynsrm.load(ROOT / "tests" / "stored" / "linear.nc").check(
        rng.normal(size=50), rng.normal(size=(50, 2))
    )
    assert verdict.holds and "no claims" in str(verdict) and "RMSE one step ahead" in str(verdict)


def test_the_command_names_lines_writes_a_page_and_exits_with_3(tmp_path, monkeypatch, capsys):
    recorded().model.save(tmp_path / "model.nc")
    monkeypatch.chdir(tmp_path)

    def run(gain, *options):
        states, inputs = plant(900, 2, np.repeat([1, gain], [600, 300]))
        pd.DataFrame({"u0": inputs[:, 0], "x1": states[:, 1], "x0": states[:, 0]}).to_csv(
            "<b>.csv", index=False
        )
        monkeypatch.setattr(sys, "argv", ["dynsrm", "check", "model.nc", "<b>.csv", *options])
        with pytest.raises(SystemExit) as ended:
            cli.main()
        return ended.value.code, capsys.readouterr().out

    assert run(1)[0] == 0
    code, printed = run(2, "-o", "check.html")
    assert code == 3
    assert "refuted from <b>.csv, line 60" in printed and "certified:" in printed
    page = (tmp_path / "check.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;.csv" in page and "<b>" not in page and "data:image/png" in page
    assert "End its name in .html" in run(1, "-o", "<b>.csv")[0]


def test_bursts_like_those_of_the_known_data_raise_no_alarm_but_a_lasting_one_does():
    def bursts(seed, length):
        sizes = np.where(np.arange(6000) % 1500 < length, 8, 1)[:, None]
        return plant(
            6000, seed, noise=sizes * np.random.default_rng(-seed % 99).normal(size=(6000, 2))
        )

    model, usual = (
        dynsrm.identify(*bursts(1, 40), classes=LINEAR, glitches="keep").model,
        bursts(2, 40),
    )
    assert model.check(*usual).holds and "in bursts" in str(model.check(*usual))
    assert not model.check(*bursts(2, 200)).holds
    live = model.live()
    for row in zip(*(signal[:2000] for signal in usual), strict=True):
        live.update(*row)
    assert live.alarm is None
