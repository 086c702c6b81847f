"""An expression is a number, a name, or a tuple of an operation and its operands."""

import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import reduce
from typing import Any

import numpy as np

Expression = float | str | tuple[Any, ...]

TINY = 1e-300


def _power(base: Any, exponent: Any) -> Any:
    """A fractional power of a negative number counts as 0, as the outflow of an empty tank does."""
    if isinstance(exponent, float) and exponent.is_integer() and abs(exponent) <= 16:
        return np.power(base, exponent)
    return np.power(np.maximum(base, TINY), exponent)


# For each function that users may write: how many arguments it takes, and its NumPy form.
FUNCTIONS: dict[str, tuple[int, Callable[..., Any]]] = {
    "sin": (1, np.sin),
    "cos": (1, np.cos),
    "tan": (1, np.tan),
    "atan": (1, np.arctan),
    "sinh": (1, lambda a: (np.exp(a) - np.exp(-a)) / 2),
    "cosh": (1, lambda a: (np.exp(a) + np.exp(-a)) / 2),
    "tanh": (1, np.tanh),
    "exp": (1, np.exp),
    "log": (1, np.log),
    "log10": (1, lambda a: np.log(a) / np.log(10)),
    "sqrt": (1, lambda a: np.sqrt(np.maximum(a, TINY))),
    "abs": (1, np.abs),
    "sign": (1, np.sign),
    "step": (1, lambda a: np.where(a >= 0, 1.0, 0.0)),
    "min": (2, np.minimum),
    "max": (2, np.maximum),
}
OPERATIONS: dict[str, Callable[..., Any]] = {name: f for name, (_, f) in FUNCTIONS.items()} | {
    "+": lambda *terms: reduce(operator.add, terms),
    "*": operator.mul,
    "/": np.divide,
    "^": _power,
    "neg": operator.neg,
    "pi": lambda: np.pi,
    # Marks a number whose last digits matter, such as an offset.
    "exact": lambda a: a,
}


def evaluate(expression: Expression, known: dict[Expression, Any]) -> Any:
    """`known` has the names' values, which may be traced. It gains each part's, for reuse."""
    if isinstance(expression, float):
        return expression
    if isinstance(expression, str):
        return known[expression]
    if (value := known.get(expression)) is None:
        operands = (evaluate(operand, known) for operand in expression[1:])
        value = known[expression] = OPERATIONS[expression[0]](*operands)
    return value


def substitute(expression: Expression, replacements: Mapping[str, Expression]) -> Expression:
    if isinstance(expression, tuple):
        return (expression[0], *(substitute(part, replacements) for part in expression[1:]))
    return replacements.get(expression, expression) if isinstance(expression, str) else expression


def names(*expressions: Expression) -> Iterator[str]:
    """In the order in which they are written, with repeats."""
    for expression in expressions:
        if isinstance(expression, tuple):
            yield from names(*expression[1:])
        elif isinstance(expression, str):
            yield expression


def summands(expression: Expression) -> tuple[Expression, ...]:
    return (
        expression[1:] if isinstance(expression, tuple) and expression[0] == "+" else (expression,)
    )


def total(*terms: Expression) -> Expression:
    """Their sum, as one flat sum without zeros."""
    kept = [part for term in terms for part in summands(term) if part != 0.0]
    return ("+", *kept) if len(kept) > 1 else kept[0] if kept else 0.0


def product(*factors: Expression) -> Expression:
    """Without ones, and with any division last."""
    result: Expression = 1.0
    for factor in factors:
        if isinstance(result, tuple) and result[0] == "/":
            result = ("/", product(result[1], factor), result[2])
        elif isinstance(factor, tuple) and factor[0] == "/":
            result = ("/", product(result, factor[1]), factor[2])
        elif factor != 1.0:
            result = factor if result == 1.0 else ("*", result, factor)
    return result


def power(base: Expression, exponent: int) -> Expression:
    return base if exponent == 1 else ("^", base, float(exponent))


def combination(coefficients: Iterable[float], terms: Iterable[Expression]) -> Expression:
    return total(
        *(product(float(c), term) for c, term in zip(coefficients, terms, strict=True) if c)
    )


def in_radians(name: str, degrees: bool) -> Expression:
    return ("/", ("*", name, ("pi",)), 180.0) if degrees else name
