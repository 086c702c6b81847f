import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import dynsrm
from dynsrm.config.experiment import parse_config
from dynsrm.config.study import expand_classes
from dynsrm.errors import InputError
from dynsrm.families.equations.parser import parse_line
from dynsrm.families.symbolic.expressions import evaluate
from tests.project import ROOT


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-a^2 + 2^-1*b", -4 + 1.5),
        ("a - b - (a - b)/a/b", -1 + 1 / 6),
        ("a**b^2", 2.0**9),
        ("1e-1*lambda − µ·.5", 0.5 - 3.5),
        ("max(a, b)*step(a - b) + sqrt(-a) + ln(exp(a)) + sign(-b)", 1),
    ],
)
def test_a_line_means_what_a_mathematician_would_read(text, expected):
    values = {"a": 2.0, "b": 3.0, "lambda": 5.0, "µ": 7.0}
    assert evaluate(parse_line(f"y = {text}", 0).right, values) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("lines", "message", "at"),
    [
        (["dlevel/dt = -k*levl"], "Did you mean `level`", "levl"),
        (["dlevel/dt = k*e^level"], "`exp(x)`", "e^level"),
        (["dlevel/dt = k*level(t)"], "without `(t)`", "level(t)"),
        (["dlevel/dt = v", "dv/dt = k*dlevel/dt"], "only on the left", "dlevel/dt"),
        (["dlevel/dt = -k*(level"], "never closed", "(level"),
        (["dlevel/dt = -k level"], "Write every product", "level"),
        (["dlevel/dt = -k*sqr(level)"], "Did you mean `sqrt`", "sqr(level)"),
        (["dlevel/dt = k*level^2 % 3"], "no meaning", "% 3"),
        (["dlevel/dt = k*level.real"], "expected numbers", "level.real"),
        (["dlevel/dt = k*print('text')"], "no meaning", "'text')"),
        (["dlevel/dt = k*..."], "stands once", "..."),
        (["dlevel/dt = k*level[t-1]"], "not both", "level[t-1]"),
        (["level[t] = k*level[t+1]"], "write a row", "level[t+1]"),
        (["level[t] = k*level"], "defined by itself", "level"),
        (["d2level/dt2 = -k"], "two lines", "d2level/dt2 = -k"),
        (["dlevel/dt = a*k", "a = b", "b = 2*a"], "defined by itself", "a"),
        (["dx/dt = -k*x", "level = x + pump"], "feedthrough: true", "level = x + pump"),
    ],
)
def test_an_error_points_at_its_place(lines, message, at):
    values = np.random.default_rng(0).normal(size=(40, 2))
    frame = pd.DataFrame(values, columns=["level [m]", "pump"])
    classes = {"family": "equations", "equations": lines, "parameters": ["k"]}
    with pytest.raises(InputError, match=re.escape(message)) as error:
        dynsrm.identify(frame[["level [m]"]], frame[["pump"]], classes=classes)
    shown, pointer = str(error.value).splitlines()[-2:]
    assert shown[len(pointer) - 1 :] == at


@pytest.mark.parametrize(
    "lines",
    [
        ["dx0/dt = " + "(" * 1000 + "1" + ")" * 1000],
        ["dx0/dt = " + "-" * 3000 + "1"],
        ["dx0/dt = 1" + "+1" * 5000],
        ["dx0/dt = a60", "a0 = x0", *(f"a{i + 1} = a{i}*a{i}" for i in range(60))],
    ],
)
def test_a_huge_line_is_refused_and_not_expanded(lines):
    with pytest.raises(InputError, match=r"too |over 4,000"):
        dynsrm.identify(
            np.arange(30.0)[:, None], classes={"family": "equations", "equations": lines}
        )


def test_the_lists_of_a_system_make_one_class():
    lines = ["dx/dt = -a*x", "dy/dt = b*x"]
    given = {"equations": lines, "parameters": ["a", "b"], "per_trajectory": ["a", "b"]}
    classes = expand_classes({"family": "equations", "attempts": [1, 2]} | given)
    assert [c.equations for c in classes] == [tuple(lines)] * 2


def test_a_malformed_line_is_refused_with_the_config():
    classes = [{"family": "equations", "equations": ["dlevel/dt = (pump - level"]}]
    experiment = {"data": {"file": "examples/tank.csv"}, "classes": classes}
    with pytest.raises(InputError, match=r"tank.classes\[0\].*equations\[0\], column 13"):
        parse_config({"experiments": {"tank": experiment}}, ROOT)


def test_a_stored_model_runs_without_sympy(tmp_path):
    classes = {"family": "equations", "equations": ["dx0/dt = -k*x0"], "parameters": ["k"]}
    states = np.exp(-0.1 * np.arange(30.0))[:, None]
    dynsrm.identify(states, classes=classes).model.save(tmp_path / "model.nc")
    code = (
        "import dynsrm, sys; model = dynsrm.load(sys.argv[1]); model.simulate([[1.0]], steps=3);"
        "print(model.equations(), 'sympy' in sys.modules)"
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", code, tmp_path / "model.nc"], text=True
    )
    assert printed.strip() == "['dx0/dt = -0.1*x0'] False"
