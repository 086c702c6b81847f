import numpy as np
from scipy.signal import lfilter

import dynsrm
from dynsrm.report.cautions import cautions


def plant(inputs, poles=(1, -0.8), seed=0):
    noise = 0.01 * np.random.default_rng(seed).normal(size=len(inputs))
    return lfilter([0, 1], poles, inputs) + noise, inputs


INPUTS = np.random.default_rng(1).normal(size=600)
LAGS = {"family": "linear", "history": [1, 2]}


def said(*data, **settings):
    return " ".join(cautions(dynsrm.identify(*data, **settings)))


def test_a_good_model_gets_no_caution_and_a_gap_is_only_a_note():
    states, inputs = plant(INPUTS)
    inputs = np.where(np.arange(600) == 200, np.nan, inputs)
    result = dynsrm.identify(states, inputs, classes=LAGS | {"history": [4, 8]})
    assert not list(cautions(result))
    assert "Note: Gaps" in repr(result)


def test_the_edge_is_named_only_while_the_error_still_falls_there():
    resonant = plant(INPUTS, (1, -1.5, 0.7))
    assert "a larger history than 2" in said(*resonant, classes=LAGS)
    assert not said(
        *resonant, classes={"family": "linear", "free_run_steps": [50, 100], "history": 2}
    )


def test_test_data_at_rest_are_said_to_tell_little():
    assert "hardly move" in said(*plant(INPUTS * (np.arange(600) < 380)), classes=LAGS)


def test_a_class_that_does_far_better_on_the_test_data_is_named():
    bent = plant(INPUTS + 0.2 * INPUTS**2, (1, -0.2))[0]
    straight = plant(INPUTS[::-1] + 0.2, (1, -0.2), seed=1)[0]
    classes = [{"family": "linear"}, {"family": "sparse", "degree": 2}]
    test = {"states": straight, "inputs": INPUTS[::-1]}
    assert "On the test data linear runs" in said(bent, INPUTS, classes=classes, test_data=test)
