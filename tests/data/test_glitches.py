import numpy as np
import pytest
from scipy.signal import lfilter

import dynsrm
from dynsrm.api import identify_source
from dynsrm.data.glitches import without_glitches
from dynsrm.data.user_arrays import from_arrays
from dynsrm.sources.files.file_source import FileSource
from tests.examples import LINEAR, TANK, tank

QUADRATIC = [{"family": "linear"}, {"family": "polynomial_kernel", "degree": 2, "scale": True}]


def error(result, levels, pump):
    runs = result.model.simulate(levels[:, :1], pump, steps=24)
    return np.sqrt(np.mean((runs - levels) ** 2))


@pytest.mark.parametrize("row", [0, 12, 24])
def test_one_glitch_costs_no_accuracy_and_is_named(row):
    levels, pump = tank()
    test = {"states": levels[20:], "inputs": pump[20:]}
    clean = dynsrm.identify(levels[:20], pump[:20], test_data=test, classes=QUADRATIC)
    levels[7, row] = -127
    result = dynsrm.identify(levels[:20], pump[:20], test_data=test, classes=QUADRATIC)
    assert error(result, levels[20:], pump[20:]) < 1.3 * error(clean, levels[20:], pump[20:])
    assert result.train.glitches == 1
    assert f"a glitch (trajectory 7, row {row})" in result.train.remarks[0]
    assert levels[7, row] == -127


def test_glitches_are_named_by_line_and_stay_in_the_test_data(tmp_path):
    lines = TANK.read_text().splitlines()
    wrong = range(64, 1500, 125)
    for line in wrong:
        lines[line - 1] = lines[line - 1].rpartition(",")[0] + ",-127"
    (path := tmp_path / "log.csv").write_text("\n".join(lines))
    source = FileSource(file=str(path), states=["level"], inputs=["pump"], trajectory="run")
    result = identify_source(source, classes=LINEAR)
    remarks = " ".join(result.train.remarks + result.test.remarks)
    assert all(f"log.csv, line {line}" in remarks for line in wrong)
    assert np.nanmin(result.train.states) > 0
    assert 0 < (result.test.states == -127).sum() == len(wrong) - result.train.glitches


def test_the_test_data_do_not_decide_what_is_taken_out():
    levels, pump = tank()
    levels[3, 5] = -127
    wild = np.random.default_rng(0).standard_cauchy((20, 25, 1)) * 1e3
    test = {"states": wild, "inputs": pump[40:]}
    result = dynsrm.identify(levels[:40], pump[:40], test_data=test, classes=LINEAR)
    assert result.train.glitches == 1
    assert np.array_equal(result.test.states.ravel(), wild.ravel())


def test_many_glitches_leave_a_recording_whole_and_near_the_truth():
    rng = np.random.default_rng(0)
    inputs = rng.uniform(-1, 1, 50).repeat(20)
    truth = lfilter([0, 0.1], [1, -0.9], inputs)
    states = truth + 0.02 * rng.normal(size=1000)
    states[50::100] += 5
    mended = without_glitches(from_arrays(states, inputs))
    assert (mended.glitches, mended.cuts) == (10, 0)
    assert np.abs(mended.states[50::100, 0] - truth[50::100]).max() < 0.06


def test_claims_that_rest_on_the_training_data_are_withheld_unless_glitches_are_kept():
    states = lfilter([1], [1, -0.5], np.random.default_rng(0).normal(size=(20, 15, 1)), axis=1)
    states[5, 9] = 90

    def reasons(**settings):
        result = dynsrm.identify(states, test_share=0, **settings)
        return {item.kind: item.reason for item in result.certified.certificate.withheld}

    bounded = {"classes": [{"family": "gaussian_kernel", "gamma": 0.1}], "state_bound": 100}
    assert "glitch" in reasons(**bounded)["uniform"]
    assert "uniform" not in reasons(**bounded, glitches="keep")
    glm = reasons(classes=[{"family": "glm"}], assume_glm=True)
    assert "glitch" in glm["parameter_error"] and "glitch" in glm["stability"]
