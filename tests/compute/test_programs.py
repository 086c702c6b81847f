import os
import subprocess
import sys

import numpy as np
import pytest

from dynsrm.compute import native
from dynsrm.compute.programs import Program, Recursion, prefer_compiled
from dynsrm.compute.symbols import iterate, repeat
from tests.examples import derivatives
from tests.project import ROOT

RNG = np.random.default_rng(0)
WIDE, TALL, SMALL = RNG.normal(size=(3, 40)), RNG.normal(size=(40, 2)), RNG.normal(size=(3, 3))


def overwritten(x):
    y = 2 * x
    y[:, 1] = x[:, 0] ** 3
    return y


FUNCTIONS = {
    "arithmetic": lambda x: (1 - x) * x[:, ::-1] / (2 + x**2) + -abs(x),
    "functions": lambda x: np.hstack([np.sin(x), np.cos(x), np.exp(x), np.sqrt(x * x + 1)]),
    "more functions": lambda x: np.hstack([np.log(x * x), np.tanh(x), np.arctan(x), np.tan(x / 3)]),
    "steps": lambda x: np.sign(x) * x * x + np.floor(3 * x),
    "powers": lambda x: (1 + x * x) ** x + (2 + x * x) ** -1.5 + (4 + x) ** -2 + 2**x,
    "loop on demand": lambda x: repeat(lambda y: (y / 2, y[:, :1] > 0.1), x * x, most=20),
    "matrices": lambda x: np.maximum(x @ WIDE, 0) @ TALL + (x @ SMALL)[:, :2],
    "batched products": lambda x: SMALL @ (x[:, :, None] * x[:, None]).mT @ SMALL[0],
    "sums": lambda x: x / (x * x).sum(axis=-1, keepdims=True) + x.sum(1)[:, None],
    "choices": lambda x: np.where(np.logical_or(x > 0.5, x <= -1), x * x, np.minimum(x, 0.1)),
    "odd median": lambda x: np.median(np.stack([x, x * x, -x, 0 * x + 0.2, x / 3]), axis=0),
    "even median": lambda x: np.median(np.stack([x, x * x, -x, 2 * x]), axis=0),
    "assignment": overwritten,
    "counted loop": lambda x: iterate(lambda y, x: np.sin(y[:, ::-1]) + x, x, x, most=5),
    "swapping loop": lambda x: iterate(lambda y: y[:, [1, 2, 0]], x, most=2),
    "converging loop": lambda x: iterate(
        lambda y, a: (y + a / y) / 2, x * x + 1, x * x + 1, most=50, tolerance=1e-9
    ),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_traced_function_has_numpys_values_and_exact_derivatives(name):
    function, points = FUNCTIONS[name], np.random.default_rng(1).normal(size=(6, 3))
    program = Program(function, 3)
    for point, values, jacobian in zip(
        points, function(points), program.jacobian(points), strict=True
    ):
        assert program.for_one_row()(point.copy()) == pytest.approx(values, rel=1e-12)
        expected = derivatives(lambda x: function(x[None])[0], point, step=1e-6)
        assert jacobian == pytest.approx(expected, abs=1e-7)


def test_more_directions_than_are_carried_at_once():
    matrix = RNG.normal(size=(70, 5))
    assert Program(lambda x: x @ matrix, 70).jacobian(np.ones((1, 70)))[0] == pytest.approx(
        matrix.T
    )


@pytest.mark.parametrize("squash", [np.sin, np.arcsinh], ids=["traced", "beyond tracing"])
def test_both_loops_equal_a_plain_one_on_ragged_runs(squash):
    lengths, firsts = np.array([3, 0, 7, 1]), RNG.normal(size=(4, 2))
    rows = RNG.normal(size=(11, 1))

    def advance(state, row):
        return squash(state[:, ::-1]) + row, state[:, :1]

    outputs, lasts, feed = [], [], iter(rows)
    for state, length in zip(firsts[:, None], lengths, strict=True):
        for _ in range(length):
            state, output = advance(state, next(feed))
            outputs.append(output[0])
        lasts.append(state[0])
    for run in (Recursion.run, prefer_compiled()(Recursion.run)):
        found = run(Recursion(advance, 2, 1, 1), firsts, rows, lengths)
        assert found[0] == pytest.approx(np.array(lasts))
        assert found[1] == pytest.approx(np.array(outputs))


ARITHMETIC = ("arithmetic", "batched products", "sums", "choices", "odd median", "assignment")


@pytest.mark.parametrize("name", [*ARITHMETIC, "functions", "counted loop"])
def test_machine_code_equals_numpy_on_ragged_runs_with_missing_values(name, monkeypatch):
    def advance(state, row):
        outputs = FUNCTIONS[name](state + row)[:, :3]
        return np.maximum(outputs / np.sqrt(1 + outputs * outputs), row), np.minimum(row, outputs)

    rng, lengths = np.random.default_rng(2), np.array([0, 6, 0, 1, 5, 0])
    given = rng.normal(size=(6, 3)), rng.normal(size=(12, 3)), lengths
    given[1][10, 1] = np.nan
    recursion = Recursion(advance, 3, 3, 3)
    expected = recursion.run(*given)
    monkeypatch.setattr(native, "LEAST_ROWS", 0)
    with prefer_compiled():
        found = recursion.run(*given)
    assert (recursion._translated is not None) == (name in ARITHMETIC)
    for values, truth in zip(found, expected, strict=True):
        assert values == pytest.approx(truth, rel=1e-10, nan_ok=True)


@np.errstate(over="ignore")
def test_the_vector_exponential_is_numpys_over_its_whole_range():
    points = np.r_[np.linspace(-708, 709.7, 5001), np.nan, np.inf, -np.inf, 710, -800, 0][None]
    found = Program(np.exp, points.size).for_rows()(points.copy())
    assert found == pytest.approx(np.exp(points), rel=2e-13, abs=0, nan_ok=True)
    near = np.linspace(-3, 3, 999)[None]
    assert Program(np.exp, 999).for_rows()(near) == pytest.approx(np.exp(near), rel=1e-15, abs=0)


def python(program, **environment):
    command, environment = [sys.executable, "-c", program], os.environ | environment
    return subprocess.check_output(
        command, text=True, cwd=ROOT / "tests" / "stored", env=environment
    )


def test_a_loop_of_small_predictions_never_loads_numba():
    program = """
import sys, dynsrm
for name in ("sparse", "state_space"):
    model = dynsrm.load(f"{name}.nc")
    for _ in range(30):
        model.predict([[0]] * 99, [[0, 0]] * 99)
print("numba" in sys.modules)
"""
    assert python(program) == "False\n"


def test_loops_compile_where_no_cache_can_be_written():
    program = """
import numpy as np
from numba.core import caching
from dynsrm.solvers.sensitivities import carry_along_lags

def refuse(self):
    raise PermissionError

for kind in vars(caching).values():
    if "ensure_cache_path" in getattr(kind, "__dict__", ()):
        kind.ensure_cache_path = refuse
found = np.ones((2, 2))
carry_along_lags(np.full((1, 1, 1), 2.0), np.array([1]), found)
print(found[1], carry_along_lags.compiled.stats.cache_path)
"""
    assert python(program) == "[3. 3.] None\n"
