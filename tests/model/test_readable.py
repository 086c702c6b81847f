import numpy as np
import pandas as pd
import pytest
import sympy

import dynsrm
from dynsrm.families.symbolic.formulas import Formula, as_latex, as_text


@pytest.fixture(scope="module")
def driven():
    rng = np.random.default_rng(0)
    inputs, states = rng.normal(size=(600, 1)), np.zeros((600, 1))
    for t in range(599):
        states[t + 1] = 0.6 * states[t] + 0.3 * inputs[t] + 0.02 * rng.normal()
    return states + 300, inputs


@pytest.mark.parametrize("family", ["linear", "sparse"])
def test_the_sympy_equations_give_the_models_predictions(driven, family):
    states, inputs = driven
    model = dynsrm.identify(states, inputs, classes={"family": family, "history": 2}).model
    [equation] = model.sympy()
    rows = {
        sympy.Symbol(f"{name}[t-{lag}]"): values[9 - lag, 0]
        for name, values in (("x0", states), ("u0", inputs))
        for lag in (1, 2)
    }
    assert equation.lhs == sympy.Symbol("x0[t]")
    assert float(equation.rhs.subs(rows)) == pytest.approx(model.predict(*driven)[9, 0], rel=1e-13)


def test_a_sparse_models_intervals_are_those_of_least_squares(driven, tmp_path):
    settings = {"classes": {"family": "sparse", "degree": 1}, "confidence": 0.9, "test_share": 0}
    dynsrm.identify(*driven, **settings).save(tmp_path)
    for name in ("model.nc", "readable.nc"):
        value, low, high = dynsrm.load(tmp_path / name).parameters.loc["x0[t]: u0[t-1]"]
        assert value == pytest.approx(0.3, abs=0.003)
        assert (high - low) / 2 == pytest.approx(1.645 * 0.02 / np.sqrt(600), rel=0.1)


def test_readable_is_the_best_model_with_equations_and_has_no_claims():
    states = np.random.default_rng(0).uniform(-1, 1, (200, 1, 1)) * np.ones((1, 2, 1))
    states[:, 1] = np.cos(3 * states[:, 0])
    classes = [{"family": "adaptive_kernel"}, {"family": "linear"}, {"family": "sparse"}]
    result = dynsrm.identify(states, classes=classes, independent=True)
    assert result.model.model_class.family == "adaptive_kernel"
    assert (result.model.sympy(), result.model.latex()) == ([], "")
    assert result.readable.model_class.family == "sparse"
    assert result.certificates and not result.readable.certificates
    with pytest.raises(AttributeError, match=r"result\.readable"):
        _ = result.model.parameters


def test_a_signals_name_stays_text_in_latex(driven):
    states = pd.DataFrame(driven[0], columns=[r"\input{a} 5%"])
    latex = dynsrm.identify(states, driven[1], classes={"family": "linear"}).model.latex()
    assert r"\mathrm{\backslash input\{a\}\ 5\%}" in latex
    assert r"\input" not in latex


def test_text_and_latex_keep_signs_and_brackets():
    right = ("+", ("*", -2.0, ("^", ("neg", "a"), 2.0)), ("neg", ("/", "b", ("*", "theta", "a"))))
    assert as_text(right) == "-2*(-a)^2 - b/(theta*a)"
    assert as_text(("neg", ("+", "a", -1.0))) == "-(a - 1)"
    latex = as_latex([Formula("omega", ("*", -9.8123, ("sin", "theta")), "t")])
    assert r"\frac{d{\omega}}{d{t}} &= - 9.812\,\sin{\left(\theta \right)}" in latex
