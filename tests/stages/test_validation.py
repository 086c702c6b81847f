from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import lfilter

from dynsrm.data.arrays import from_arrays
from dynsrm.families.linear import Linear
from dynsrm.stages.training import Task, train_class
from dynsrm.stages.validation import validate, validation_rows
from dynsrm.training import Training


def recording(rows):
    inputs = np.random.default_rng(0).normal(size=rows)
    return lfilter([0, 1], [1, -0.9], inputs), inputs


@pytest.mark.parametrize(
    ("rows", "horizon", "starts"),
    [
        (1000, None, [750]),
        (12_000, None, [2250, 5250, 8250, 11_250]),
        (12_000, 1500, [4500, 10_500]),
    ],
)
def test_a_long_driven_recording_is_validated_in_several_places(rows, horizon, starts):
    held = validation_rows(from_arrays(*recording(rows)), Training(horizon=horizon))
    assert held.mean() == 0.25
    assert (np.flatnonzero(np.diff(held.astype(int)) == 1) + 1).tolist() == starts


def test_the_validation_rows_reach_the_score_and_not_the_fit():
    states, inputs = recording(12_000)
    shifted = states + validation_rows(from_arrays(states, inputs), Training())
    task = Task(model_class=Linear(), training=Training(), validated=True)
    plain, other = (train_class(task, from_arrays(x, inputs)) for x in (states, shifted))
    assert np.array_equal(*(fit.model.dynamics.parameters["matrix"] for fit in (plain, other)))
    assert plain.outcome.validation.error < 1e-6 < 0.9 < other.outcome.validation.error
    assert len(other.outcome.validation.errors) == 750


def test_a_model_that_diverges_only_after_its_stretch_is_caught():
    train, training = from_arrays(*recording(12_000)), Training()
    task = Task(model_class=Linear(scale=False), training=training, validated=True)
    model, held = train_class(task, train).model, validation_rows(train, training)
    unstable = {"matrix": np.array([[1.004, 1e-3]]), "intercept": np.zeros(1)}
    model = replace(model, dynamics=replace(model.dynamics, parameters=unstable))
    assert validate(model, train, held, training.loss, 2000).diverged
