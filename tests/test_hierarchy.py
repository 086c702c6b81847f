import numpy as np
import pytest

import dynsrm
from dynsrm.data.sizes import Sizes
from dynsrm.families.linear import Linear
from dynsrm.hierarchy import hierarchy
from dynsrm.study import Study
from tests.examples import driven


@pytest.mark.parametrize("effort", ["quick", "default", "thorough"])
@pytest.mark.parametrize(("states", "inputs"), [(1, 0), (1, 1), (6, 3), (50, 0)])
@pytest.mark.parametrize(("count", "length"), [(1, 5), (140, 6), (1, 10**6), (10**5, 3)])
def test_there_is_always_a_linear_model_and_no_history_outlasts_the_data(
    effort, states, inputs, count, length
):
    sizes = Sizes(
        trajectories=count,
        transitions=count * (length - 1),
        typical_length=length,
        states=states,
        inputs=inputs,
        memory=50,
    )
    classes = hierarchy(Study(effort=effort), sizes)
    assert classes[0].label == "linear"
    assert len(classes) <= 30
    assert all(c.scale and c.history < length for c in classes)


def test_units_offsets_and_idle_columns_do_no_harm():
    states, inputs = driven(40, 8)
    plain = dynsrm.identify(states, inputs, effort="quick")
    odd_inputs = np.concatenate([1e-3 * inputs, inputs[..., :1], np.full_like(states, 7)], axis=2)
    odd_states = np.concatenate([1e3 * states + 1e9, np.full_like(states, -2)], axis=2)
    odd = dynsrm.identify(odd_states, odd_inputs, effort="quick")
    risks = [result.summary.query("selected")["test_risk"].item() for result in (plain, odd)]
    assert risks[1] / 1e3 < 1.3 * risks[0] < 0.6 * plain.summary["test_risk"][0]


def test_a_model_that_diverges_never_beats_a_stable_one():
    rng = np.random.default_rng(0)
    # The drift pushes the validation stretch beyond the range where a polynomial can be trusted.
    states, inputs = np.zeros(400), rng.normal(size=400) * np.linspace(0.3, 1, 400) ** 3 * 3
    for time in range(399):
        states[time + 1] = np.tanh(1.5 * states[time]) + inputs[time]
    classes = [{"family": "linear"}, {"family": "polynomial_kernel", "degree": 7, "norm": 1e4}]
    summary = dynsrm.identify(states, inputs, classes=classes, test_share=0).summary
    assert summary["train_error"][1] < summary["train_error"][0]
    assert "diverged" in summary["status"][1]
    assert summary["selected"][0]


def test_a_refit_that_does_much_worse_gives_way_to_the_validated_fit(monkeypatch):
    fit, gains = Linear.fit, iter([1, 0, 1, 1, 1, 1])

    def sometimes_poor(self, problem):
        solution = fit(self, problem)
        return solution.holding(solution.value | {"matrix": next(gains) * solution.value["matrix"]})

    monkeypatch.setattr(Linear, "fit", sometimes_poor)
    poor, sound = (dynsrm.identify(*driven(), classes=[{"family": "linear"}]) for _ in range(2))
    assert poor.model.dynamics is poor.learned.candidates[0].model.dynamics
    assert sound.model.dynamics is sound.learned.refit.model.dynamics
