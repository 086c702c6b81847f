import math
from xml.etree import ElementTree

import pandas as pd
import pytest

import dynsrm
from dynsrm.families.symbolic.expressions import evaluate
from dynsrm.families.symbolic.formulas import Formula
from dynsrm.report.mathml import Typesetter
from tests.pages import text_of
from tests.recordings import plant

LAYOUTS = {"mfrac": "({})/({})", "msup": "{}**({})", "msqrt": "sqrt({})"}


def as_python(element):
    """As a reader takes it: only fractions, exponents, roots and visible brackets group."""
    parts = [as_python(child) for child in element]
    if element.tag in LAYOUTS:
        text = LAYOUTS[element.tag].format(*parts)
        return f"({text})" if element.tag == "mfrac" else text
    if parts and parts[0] == "|":
        return f"abs({parts[1]})"
    return "".join(parts) or (element.text or "").translate(str.maketrans("−·", "-*"))


@pytest.mark.parametrize(
    "right",
    [
        (
            "+",
            ("*", -2.0, ("+", "a", "b")),
            ("neg", ("+", "a", -3.0)),
            ("*", -1.5e-7, ("neg", "b")),
        ),
        ("neg", ("+", ("neg", "a"), "b")),
        ("/", ("*", -2.0, "a"), ("+", 0.5, ("^", ("neg", "a"), 2.0))),
        ("+", ("^", ("*", "a", "b"), -1.5), ("^", ("^", "a", 2.0), 3.0), ("^", 2e9, "b")),
        ("*", ("sqrt", ("abs", ("+", "b", ("exact", -1000.00001)))), ("max", "a", ("sin", -1.0))),
    ],
)
def test_a_typeset_formula_reads_as_the_same_function(right):
    markup = str(Typesetter({})(Formula("y", right))).replace("<wbr>", "")
    text = as_python(ElementTree.fromstring(f"<p>{markup}</p>")).removeprefix("y=")
    values = {"a": 1.3, "b": 0.4}
    assert eval(text, vars(math) | values) == pytest.approx(evaluate(right, values), rel=1e-12)


def first_screen_and_rest(folder, classes):
    states, inputs = plant(600, 0)
    states[1:, 1] += inputs[:-1, 0] ** 2
    frame = pd.DataFrame(states, columns=["<i>a [m]", "b"])
    result = dynsrm.identify(frame, inputs, classes=classes)
    result.save(folder)
    return result, *(folder / "report.html").read_text(encoding="utf-8").split("<h2", 1)


def test_the_page_typesets_names_as_text_and_lists_the_intervals(tmp_path):
    result, first, rest = first_screen_and_rest(tmp_path, {"family": "sparse", "degree": 1})
    assert "<mi>&lt;i&gt;a</mi>" in first and "<i>" not in first + rest
    name, row = next(result.model.parameters.iterrows())
    assert f"{name} {row.value:.6g} {row.low:.6g} {row.high:.6g}" in text_of(rest)
    assert "not certificates" in rest


def test_another_classes_equations_are_marked_as_unclaimed(tmp_path):
    classes = [{"family": "linear"}, {"family": "polynomial_kernel"}]
    result, first, _ = first_screen_and_rest(tmp_path, classes)
    assert result.model.model_class.family == "polynomial_kernel"
    rmse = result.summary["test_rollout_rmse"]
    assert f"RMSE is {rmse[0]:.3g}, against {rmse[1]:.3g}. No claim covers it." in text_of(first)
    assert "<math" in first
