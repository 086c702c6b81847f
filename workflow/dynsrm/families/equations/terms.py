"""The kinds of term that a search may use, and what it costs to describe each."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, combinations_with_replacement, groupby
from itertools import product as pairs

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.families.symbolic.expressions import (
    Expression,
    in_radians,
    names,
    power,
    product,
    substitute,
)

# The places of a term's inner constants.
INNER = K, H = "@K", "@n"
# In nats, above the cost of naming any term: a monomial of each degree, and a variable as a factor.
MONOMIALS, FACTOR = (0.0, 0.0, 1.0, 2.2, 4.0, 5.0), 1.8
WAVE, FUNCTION, RARE = 1.5, 3.5, 4.5
# Over less than a turn, a wave must not undercut the power that it resembles.
NARROW = 0.8
# Shares of a variable's range at which an inner constant is tried.
HALF_POINTS = (0.015, 0.04, 0.08, 0.15, 0.3, 0.7, 2.0)


@dataclass(frozen=True)
class Form:
    """A term without its coefficient. Its inner constants are tried at each of the `guesses`."""

    expression: Expression
    length: float
    guesses: tuple[tuple[float, ...], ...] = ((),)
    is_monomial: bool = False

    def times(self, factor: Expression, length: float = FACTOR) -> "Form":
        return replace(
            self, expression=product(factor, self.expression), length=self.length + length
        )

    def at(self, inner: Sequence[Expression]) -> Expression:
        return substitute(self.expression, dict(zip(INNER, inner, strict=False)))


@dataclass(frozen=True)
class Variable:
    """An angle that wraps has a `turn`, and enters by its sine and cosine alone."""

    name: str
    values: Array
    turn: float = 0.0

    @property
    def radians(self) -> Expression:
        return in_radians(self.name, degrees=self.turn == 360)


def library(variables: Sequence[Variable]) -> list[Form]:
    """The shortest first."""
    plain = [v for v in variables if not v.turn]
    forms = list(_monomials([v.name for v in plain]))
    for form in _waves([v for v in variables if v.turn or 0.05 < np.ptp(v.values) < 200]):
        forms += [form, *(form.times(v.name) for v in plain)]
        forms += [form.times(("/", 1.0, v.name), FUNCTION) for v in plain if _one_sided(v)]
    for variable in plain:
        for form, takes_own in _functions(variable):
            factors = (v.name for v in plain if takes_own or v is not variable)
            forms += [form, *(form.times(name) for name in factors)]
    return sorted(forms, key=lambda form: form.length)


def _monomials(variables: Sequence[str]) -> Iterator[Form]:
    for degree, length in enumerate(MONOMIALS):
        for factors in combinations_with_replacement(variables, degree):
            if degree <= 3 or len(set(factors)) <= 6 - degree:
                powers = (power(name, len(list(same))) for name, same in groupby(factors))
                yield Form(product(*powers), length, is_monomial=True)


def _waves(angles: Sequence[Variable]) -> Iterator[Form]:
    singles = [
        Form((wave, v.radians), WAVE + (wave == "cos") / 2 + NARROW * (np.ptp(v.values) < 5))
        for v in angles
        for wave in ("sin", "cos")
    ]
    yield from singles
    for first, second in combinations_with_replacement(singles, 2):
        wave = first.expression
        both = power(wave, 2) if first is second else product(wave, second.expression)
        yield Form(both, first.length + second.length)
    for a, b in combinations(angles, 2):
        yield from (
            Form((w, ("+", a.radians, ("neg", b.radians))), FUNCTION) for w in ("sin", "cos")
        )
    for v in angles:
        for ratio, divisor in (
            (("tan", v.radians), np.cos),
            (("/", 1.0, ("tan", v.radians)), np.sin),
        ):
            if not v.turn and np.ptp(np.sign(divisor(v.values))) == 0:
                others = (s for s in singles if v.name not in names(s.expression))
                yield Form(ratio, RARE)
                yield from (Form(ratio, RARE).times(s.expression, s.length) for s in others)


def _one_sided(variable: Variable) -> bool:
    return bool(variable.values.min() > 0 or variable.values.max() < 0)


def _functions(variable: Variable) -> Iterator[tuple[Form, bool]]:
    """Functions of one variable, and whether that variable may also multiply them."""
    x, values = variable.name, variable.values
    low, size, span = values.min(), np.abs(values).max(), np.ptp(values)
    if not span > 1e-9 * size:
        return
    halves = tuple((float(share * size),) for share in HALF_POINTS)
    rates = tuple((float(rate / span),) for rate in (0.7, 2, 5, 12) if rate * size / span < 200)
    square = power(x, 2)
    # A constant of 1 inside a term is a natural guess only for a variable of about that size.
    near_one = 0.1 < size < 30
    if near_one:
        yield from ((Form(("exp", part), FUNCTION), True) for part in (("neg", x), x))
    for part in (("neg", ("*", K, x)), ("*", K, x)) if rates else ():
        yield Form(("exp", part), FUNCTION, rates), True
    for above in (1.0, square):
        if near_one:
            yield Form(("/", above, ("+", 1.0, square)), FUNCTION), above == 1
        yield Form(("/", above, ("+", power(K, 2), square)), FUNCTION, halves), above == 1
    middles = span * np.array([0.1, 0.2, 0.33, 0.5, 0.67, 0.85])
    if low > -0.02 * size:
        steps = tuple(pairs((float(m + max(low, 0)) for m in middles), (1.5, 3.0, 5.0, 9.0)))
        for above in (1.0, x):
            if near_one:
                yield Form(("/", above, ("+", 1.0, x)), FUNCTION), False
            yield Form(("/", above, ("+", K, x)), FUNCTION - (above == x), halves), False
        yield Form(("/", 1.0, ("+", 1.0, ("^", ("/", x, K), H))), FUNCTION, steps), False
        yield Form(("/", ("^", x, H), ("+", ("^", K, H), ("^", x, H))), FUNCTION, steps), False
        yield Form(("sqrt", x), FUNCTION), False
        yield Form(("^", x, K), FUNCTION, ((0.3,), (0.7,), (1.4,), (2.5,))), False
    elif values.max() > 0:
        yield Form(("abs", x), FUNCTION - 1), True
        yield Form(("tanh", ("/", x, K)), FUNCTION, halves), False
    if low > 0:
        yield Form(("log", x), FUNCTION - 0.5), True
    if _one_sided(variable):
        yield Form(("/", 1.0, x), FUNCTION), False
    # A logistic step, up or down. Its place is a logarithm, so that both constants are positive.
    if size < 20 * span:
        shapes = [(float(r / span), float(m + low)) for r in (5, 14) for m in middles]
        for sign in (1, -1):
            exponent = ("*", H, x) if sign > 0 else ("neg", ("*", H, x))
            guesses = tuple((math.exp(-sign * rate * middle), rate) for rate, middle in shapes)
            yield (
                Form(("/", 1.0, ("+", 1.0, ("*", K, ("exp", exponent)))), FUNCTION, guesses),
                False,
            )
