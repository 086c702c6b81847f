import numpy as np
import pytest

import dynsrm
from dynsrm.config.study import Study
from dynsrm.data.sizes import Sizes
from dynsrm.learn.hierarchy import hierarchy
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
