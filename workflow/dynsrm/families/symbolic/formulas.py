"""A model's equations as text, as SymPy objects and as LaTeX."""

import operator
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from dynsrm.data.samples import Lags
from dynsrm.data.signals import Signals
from dynsrm.families.symbolic.expressions import Expression, names

# How tightly an expression holds together.
SUM, PRODUCT, POWER, ATOM = range(4)
# In this many digits a number is read back exactly.
ALL_DIGITS = 17
SPECIAL = {"\\": r"\backslash ", "^": r"\wedge ", "~": r"\sim ", " ": r"\ "} | {
    sign: "\\" + sign for sign in "#$%&_{}"
}


@dataclass(frozen=True)
class Formula:
    """`name` = `right`; or, with the name of a `clock`, the derivative of `name` in that."""

    name: str
    right: Expression
    clock: str = ""

    @property
    def left(self) -> str:
        return f"d{self.name}/d{self.clock}" if self.clock else self.name

    def __str__(self) -> str:
        return f"{self.left} = {as_text(self.right)}"


def at_lag(name: str, lag: int) -> str:
    return f"{name}[t-{lag}]" if lag else f"{name}[t]"


def split_lag(name: str) -> tuple[str, int | None]:
    found = re.fullmatch(r"(.*)\[t(?:-(\d+))?\]", name, re.DOTALL)
    return (found[1], int(found[2] or 0)) if found else (name, None)


def feature_names(states: Sequence[str], dead_times: Mapping[str, int], lags: Lags) -> list[str]:
    """`dead_times` has an entry for each input."""
    return [at_lag(name, lag) for lag in lags.of_states for name in states] + [
        at_lag(name, lag + late) for lag in lags.of_inputs for name, late in dead_times.items()
    ]


def clock_name(signals: Signals) -> str:
    return "t" if signals.period else "step"


def as_text(expression: Expression, digits: int = 6) -> str:
    negative, text, strength = _written(expression, digits)
    return ("-" + _held(False, text, strength, PRODUCT)) if negative else text


def _held(negative: bool, text: str, strength: int, needed: int) -> str:
    if negative:
        return f"(-{_held(False, text, strength, PRODUCT)})"
    return text if strength >= needed else f"({text})"


def _written(expression: Expression, digits: int) -> tuple[bool, str, int]:
    """Whether a minus sign leads, the text after it, and how tightly that holds together."""
    if isinstance(expression, str):
        return False, expression, ATOM
    if not isinstance(expression, tuple):
        return expression < 0, f"{abs(expression):.{digits}g}", ATOM
    operation, *operands = expression
    if operation == "pi":
        return False, "pi", ATOM
    if operation == "exact":
        return _written(operands[0], max(digits, 12))
    parts = [_written(operand, digits) for operand in operands]
    if operation == "neg":
        return not parts[0][0], *parts[0][1:]
    if operation == "+":
        text = " ".join(f"{'-' if n else '+'} {_held(False, t, s, PRODUCT)}" for n, t, s in parts)
        return False, f"-{text[2:]}" if parts[0][0] else text[2:], SUM
    if operation in ("*", "/"):
        left = _held(False, *parts[0][1:], PRODUCT)
        right = _held(False, *parts[1][1:], PRODUCT if operation == "*" else POWER)
        return parts[0][0] != parts[1][0], f"{left}{operation}{right}".removeprefix("1*"), PRODUCT
    if operation == "^":
        return False, "^".join(_held(*part, ATOM) for part in parts), POWER
    return False, f"{operation}({', '.join(as_text(part, digits) for part in operands)})", ATOM


def as_sympy(formulas: Sequence[Formula], digits: int = ALL_DIGITS) -> list[Any]:
    """The objects are built one by one. SymPy never reads any text, which it would execute."""
    import sympy

    operations = {
        "+": sympy.Add,
        "*": operator.mul,
        "/": operator.truediv,
        "^": operator.pow,
        "neg": operator.neg,
        "pi": lambda: sympy.pi,
        "abs": sympy.Abs,
        "min": sympy.Min,
        "max": sympy.Max,
        "step": lambda a: sympy.Heaviside(a, 1),
        "log10": lambda a: sympy.log(a, 10),
    }

    def convert(expression: Expression, digits: int) -> Any:
        if isinstance(expression, str):
            return sympy.Symbol(expression)
        if not isinstance(expression, tuple):
            value = float(f"{expression:.{digits}g}")
            return sympy.Integer(int(value)) if value in range(-180, 181) else sympy.Float(value)
        operation, *operands = expression
        if operation == "exact":
            return convert(operands[0], max(digits, 12))
        function = operations.get(operation) or getattr(sympy, operation)
        # Else a number would be multiplied into a sum, and an offset would lose its digits.
        with sympy.core.parameters.distribute(False):
            return function(*(convert(operand, digits) for operand in operands))

    def left(formula: Formula) -> Any:
        name = sympy.Symbol(formula.name)
        return sympy.Derivative(name, sympy.Symbol(formula.clock)) if formula.clock else name

    return [sympy.Eq(left(f), convert(f.right, digits), evaluate=False) for f in formulas]


def as_latex(formulas: Sequence[Formula], digits: int = 4) -> str:
    """An `aligned` block for maths mode, with a line for each formula."""
    import sympy

    def typeset(name: str) -> str:
        stem, lag = split_lag(name)
        if re.fullmatch(r"[A-Za-z]+_?\d*|[A-Za-z]+_[A-Za-z]+", stem):
            # SymPy knows the Greek letters and the subscripts. Other words stand upright.
            text = sympy.latex(sympy.Symbol(stem))
            text = re.sub(r"^[A-Za-z]{2,}", lambda word: rf"\mathrm{{{word[0]}}}", text)
        else:
            text = rf"\mathrm{{{''.join(SPECIAL.get(c, c) for c in ' '.join(stem.split()))}}}"
        return text if lag is None else at_lag(f"{{{text}}}", lag)

    lines = []
    for formula, equation in zip(formulas, as_sympy(formulas, digits), strict=True):
        left = typeset(formula.name)
        if formula.clock:
            left = rf"\frac{{d{{{left}}}}}{{d{{{typeset(formula.clock)}}}}}"
        symbols = {sympy.Symbol(name): typeset(name) for name in names(formula.right)}
        right = sympy.latex(equation.rhs, symbol_names=symbols, mul_symbol=r"\,")
        lines.append(f"{left} &= {right}")
    return "\\begin{aligned}\n" + " \\\\\n".join(lines) + "\n\\end{aligned}" if lines else ""
