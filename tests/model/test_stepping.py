import numpy as np
import pytest

from dynsrm.data.user_arrays import from_arrays
from dynsrm.model.stepping import step_runs

# Each gives the next state from the last two and the input.
SYSTEMS = {
    "forgetful": lambda a, b, u: 0.7 * np.tanh(a) - 0.2 * b + u,
    "slow": lambda a, b, u: 0.93 * a + u,
    "integrator": lambda a, b, u: a + u,
    "chaotic": lambda a, b, u: 1 - 1.4 * a * a + 0.3 * b,
    "reset now and then": lambda a, b, u: np.where(u > 2.9, 0, a + u),
    "two wells": lambda a, b, u: a + 0.2 * (a - a * a * a) + 0.12 * u,
    "dies out and returns": lambda a, b, u: a * np.where(u > 2.9, 1e9, 0.9) / (1 + np.abs(a)),
    "alternating": lambda a, b, u: np.where(u > 2.9, 0, b + u),
}


@pytest.mark.parametrize("name", SYSTEMS)
def test_long_runs_equal_a_plain_loop(name):
    rng, system, calls = np.random.default_rng(0), SYSTEMS[name], []
    inputs = [rng.normal(size=rows) for rows in (5003, 3, 10, 3000)]
    runs = from_arrays([np.full(len(u), 0.1) for u in inputs], inputs)

    def step(states, rows):
        calls.append(len(rows))
        return system(states[rows - 1], states[rows - 2], runs.inputs[rows - 1])

    found, expected = step_runs(step, runs, 3, 2), runs.states.copy()
    assert len(calls) < 300 or name != "forgetful"
    for row in np.flatnonzero(runs.time >= 3):
        expected[row] = step(expected, np.array([row]))
    assert found == pytest.approx(expected, abs=1e-9)
