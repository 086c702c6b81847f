from typing import Literal

import numpy as np

import dynsrm
from dynsrm.families.base import ModelClass
from dynsrm.solvers.solution import Solution


class Forced(ModelClass):
    """dx/dt = cos t, solved exactly."""

    family: Literal["forced"] = "forced"
    scale: bool = False

    @property
    def continuous(self):
        return True

    @property
    def map_history(self):
        return 1

    def reads_time(self, parameters):
        return True

    def fit(self, problem):
        return Solution(
            {"period": np.array([problem.samples.data.signals.period])}, 0, "optimal", 0
        )

    def predictor(self, parameters):
        def predict(features):
            length, time = (features[:, at, None] * parameters["period"] for at in (-2, -1))
            return features[:, :1] + np.sin(time + length) - np.sin(time)

        return predict


def test_a_model_that_reads_the_time_gets_it_in_held_out_rows_steps_and_live_use():
    time = np.arange(200) / 2
    result = dynsrm.identify(np.sin(time), dt=0.5, classes=[Forced(history=3)])
    scores = result.summary.iloc[0][["validation_error", "test_risk", "test_rollout_rmse"]]
    assert scores.max() < 1e-12
    model, live = result.model, result.model.live()
    z = model.step(model.initial_state(np.sin(time[:7])), dt=1.3)
    np.testing.assert_allclose(model.output(z), np.sin(time[7] + 1.3))
    for value in np.sin(time[:30]):
        live.update(value)
    np.testing.assert_allclose(live.forecast(steps=5)[0][:, 0], np.sin(time[30:35]))


def test_the_time_of_uneven_rows_counts_from_each_first_row():
    time = np.cumsum(np.random.default_rng(0).exponential(0.5, 200))
    result = dynsrm.identify(np.sin(time - time[0]), time=time, classes=[Forced()])
    assert result.summary["test_rollout_rmse"][0] < 1e-12
