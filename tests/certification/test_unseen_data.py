import json

import numpy as np
import pytest
import torch

import dynsrm
from tests.examples import LINEAR, driven
from tests.recordings import plant, recorded

STATES, INPUTS = driven(80)


def truth(x, u):
    return 0.7 * np.sin(x) + u @ [[0.4], [-0.2]]


def by_kind(result):
    return {claim["kind"]: claim for claim in result.certificates}


def test_a_function_gets_the_claims_of_its_own_errors(tmp_path):
    result = dynsrm.certify(truth, STATES, INPUTS)
    states, inputs = (v.reshape(60, 12, -1) for v in (result.test.states, result.test.inputs))
    losses = np.abs(truth(states[:, :-1], inputs[:, :-1]) - states[:, 1:]).mean(axis=(1, 2))
    claim = by_kind(result)["trajectory_error"]
    assert (claim["value"], claim["coverage"]) == (pytest.approx(losses.max()), 0.95)
    assert all("never have seen" in claim["statement"] for claim in result.certificates)
    assert "mean_risk" in result.withheld

    fresh, pushes = driven(3000, seed=1)
    errors = np.abs(result.model.simulate(fresh[:, :1], pushes) - fresh)[:, 1:]
    assert (errors <= result.model.tube()).all(axis=(1, 2)).mean() > 0.9
    assert result.model.check(fresh[:100], pushes[:100]).holds

    result.save(tmp_path)
    assert json.loads((tmp_path / "certificates.json").read_text()) == result.certificates
    tube = np.loadtxt(tmp_path / "tube.csv", delimiter=",", skiprows=1)
    assert tube[:, 1:] == pytest.approx(result.model.tube())
    assert "never have seen" in (tmp_path / "report.html").read_text(encoding="utf-8")
    with pytest.raises(dynsrm.InputError, match="never stored"):
        result.model.save(tmp_path / "model.nc")


def test_a_torch_module_on_one_recording_gets_a_sequential_tube_and_runs_live():
    class Plant(torch.nn.Module):
        def forward(self, x, u):
            return x * torch.tensor([0.8, 0.5]) + u

    states, inputs = plant(2000, 3)
    result = dynsrm.certify(Plant(), states, inputs, horizon=5)
    assert by_kind(result)["sequential_tube"]["exit_rate"] < 0.06
    live = result.model.live()
    live.update(states[0], inputs[0])
    assert live.forecast(inputs[1:2])[0][0] == pytest.approx(states[0] * [0.8, 0.5] + inputs[0])


def test_a_dynsrm_model_gets_new_claims_and_keeps_its_predictions(tmp_path):
    old, (states, inputs) = recorded(test_share=0).model, plant(3000, 4)
    dynsrm.certify(old, states, inputs).save(tmp_path)
    new = dynsrm.load(tmp_path / "model.nc")
    assert [claim["kind"] for claim in new.certificates] == ["sequential_risk", "sequential_tube"]
    assert np.array_equal(new.predict(states, inputs)[1:], old.predict(states, inputs)[1:])


def test_pieces_of_one_recording_and_drifting_trials_are_not_taken_as_independent():
    states, inputs = (v.reshape(100, 20, -1) for v in plant(2000, 3))
    assert "pieces" in dynsrm.certify(lambda x, u: x + u, states, inputs).withheld["rollout_tube"]
    drifting = STATES * np.linspace(1, 1.5, 80)[:, None, None]
    assert "order" in dynsrm.certify(truth, drifting, INPUTS).withheld["rollout_tube"]


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        (lambda x: x, {}, r"called as f\(x, u\)"),
        (lambda x, u: u, {}, "returned the shape"),
        (lambda x, u: np.roll(x, -1, axis=0), {}, "other rows of its batch"),
        ("model.nc", {}, "not a str"),
        (truth, {"classes": LINEAR}, "trains nothing"),
        (truth, {"test_share": 0}, "no data to certify"),
    ],
)
def test_misuse_is_explained(model, settings, message):
    with pytest.raises(dynsrm.InputError, match=message):
        dynsrm.certify(model, STATES, INPUTS, **settings)


def test_claims_that_hold_only_for_the_clipped_function_say_so():
    states = np.random.default_rng(0).uniform(-1, 1, size=(100, 10, 1))
    result = dynsrm.certify(lambda x: 100 + x, states, state_bound=1)
    assert by_kind(result)["mean_risk"]["value"] < 2
    assert all("scaled back" in claim["statement"] for claim in result.certificates)
    assert "scaled back" in repr(result)


def test_a_reading_beyond_the_bound_is_refused_though_its_row_lacks_another():
    states = np.random.default_rng(0).uniform(-1, 1, size=(40, 10, 2))
    states[:, 1::2] = np.nan, 500
    with pytest.raises(dynsrm.InputError, match="beyond `state_bound`"):
        dynsrm.certify(lambda x: x, states, state_bound=2)


def test_a_function_that_is_nan_somewhere_gets_no_bound_on_its_mean_loss():
    states = np.random.default_rng(0).uniform(-1, 1, size=(100, 10, 1))
    result = dynsrm.certify(lambda x: np.where(x < 0.99, 0 * x, np.nan), states, state_bound=1)
    assert "NaN" in result.withheld["mean_risk"] and "capped_risk" in by_kind(result)


def test_claims_on_a_recording_with_gaps_say_that_those_do_not_count():
    states, inputs = plant(2000, 3)
    states[np.abs(states).max(axis=1) > 4.5] = np.nan
    result = dynsrm.certify(lambda x, u: x * [0.8, 0.5] + u, states, inputs)
    assert ["interrupts" in claim["statement"] for claim in result.certificates] == [True, True]
