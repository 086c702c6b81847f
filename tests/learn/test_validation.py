import numpy as np
from scipy.signal import lfilter

from dynsrm.config.fit_settings import Training
from dynsrm.data.splits import validation_rows
from dynsrm.data.user_arrays import from_arrays
from dynsrm.families.linear import Linear
from dynsrm.learn.training import Task, train_class


def recording(rows):
    inputs = np.random.default_rng(0).normal(size=rows)
    return lfilter([0, 1], [1, -0.9], inputs), inputs


def test_the_validation_rows_reach_the_score_and_not_the_fit():
    states, inputs = recording(12_000)
    shifted = states + validation_rows(from_arrays(states, inputs), seed=0)
    task = Task(model_class=Linear(), training=Training(), validated=True)
    plain, other = (train_class(task, from_arrays(x, inputs)) for x in (states, shifted))
    assert np.array_equal(*(fit.model.arrays["matrix"] for fit in (plain, other)))
    assert plain.outcome.validation.error < 1e-6 < 0.01 < other.outcome.validation.error
    assert len(other.outcome.validation.errors) == 2000
