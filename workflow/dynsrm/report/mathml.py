"""Formulas as MathML, which browsers typeset without a script or a network.

SymPy's printer writes names into the markup unescaped, and takes long to load.
"""

from collections.abc import Mapping

from markupsafe import Markup

from dynsrm.families.symbolic.expressions import Expression, summands
from dynsrm.families.symbolic.formulas import ATOM, POWER, PRODUCT, SUM, Formula, split_lag

DIGITS, EXACT_DIGITS = 6, 12
PLUS, MINUS = Markup('<mo form="infix">+</mo>'), Markup('<mo form="infix">−</mo>')
TIMES = Markup('<mo lspace="0.12em" rspace="0.12em">·</mo>')
# Whether a minus sign leads, the markup after it, and how tightly that holds together.
Part = tuple[bool, Markup, int]


def _tag(name: str, *children: str) -> Markup:
    """Any child that is not markup already is escaped."""
    return Markup(f"<{name}>{{}}</{name}>").format(Markup().join(children))


def _between(opening: str, inner: Markup, closing: str) -> Markup:
    return _tag("mrow", _tag("mo", opening), inner, _tag("mo", closing))


def _held(part: Part, needed: int) -> Markup:
    """With its sign, and in brackets if it would come apart."""
    negative, markup, strength = part
    if negative:
        markup, strength = _tag("mrow", _tag("mo", "−"), _unsigned(part, PRODUCT)), SUM
    return markup if strength >= needed else _between("(", markup, ")")


def _unsigned(part: Part, needed: int) -> Markup:
    return _held((False, *part[1:]), needed)


def _terms(parts: list[Part]) -> list[Markup]:
    later = [(MINUS if part[0] else PLUS) + _unsigned(part, PRODUCT) for part in parts[1:]]
    return [_held(parts[0], SUM), *later]


def _number(value: float, digits: int) -> Part:
    mantissa, _, exponent = f"{abs(value):.{digits}g}".partition("e")
    if not exponent:
        return value < 0, _tag("mn", mantissa), ATOM
    power = _tag("msup", _tag("mn", "10"), _held(_number(int(exponent), digits), SUM))
    return value < 0, _tag("mrow", _tag("mn", mantissa), TIMES, power), PRODUCT


class Typesetter:
    """`short` has the name to write for each signal that has another."""

    def __init__(self, short: Mapping[str, str]) -> None:
        self.short = short

    def __call__(self, formula: Formula) -> Markup:
        """Each term is an element of its own, since a browser breaks no line inside one."""
        left = self._name(formula.name)
        if formula.clock:
            d = Markup('<mi mathvariant="normal">d</mi><mspace width="0.12em"></mspace>')
            left = _tag("mfrac", _tag("mrow", d, left), _tag("mrow", d, _tag("mi", formula.clock)))
        terms = _terms([self._part(term, DIGITS) for term in summands(formula.right)])
        pieces = [left + Markup('<mo form="infix">=</mo>'), *terms]
        return Markup("<wbr>").join(
            Markup('<math displaystyle="true">{}</math>').format(piece) for piece in pieces
        )

    def _name(self, name: str) -> Markup:
        stem, lag = (name, None) if name in self.short else split_lag(name)
        markup = _tag("mi", self.short.get(stem, stem))
        if lag is None:
            return markup
        back = [_tag("mo", "−"), _tag("mn", str(lag))] if lag else []
        return _tag("msub", markup, _tag("mrow", _tag("mi", "t"), *back))

    def _part(self, expression: Expression, digits: int) -> Part:
        if isinstance(expression, str):
            return False, self._name(expression), ATOM
        if not isinstance(expression, tuple):
            return _number(expression, digits)
        operation, *operands = expression
        parts = [self._part(o, EXACT_DIGITS if operation == "exact" else digits) for o in operands]
        match operation, parts:
            case "pi", []:
                return False, _tag("mi", "π"), ATOM
            case "exact", [part]:
                return part
            case "neg", [part]:
                return not part[0], *part[1:]
            case "+", _:
                return False, _tag("mrow", *_terms(parts)), SUM
            case "*", [left, right]:
                factors = _unsigned(left, PRODUCT), TIMES, _unsigned(right, PRODUCT)
                return left[0] != right[0], _tag("mrow", *factors), PRODUCT
            case "/", [over, under]:
                return over[0] != under[0], _tag("mfrac", over[1], under[1]), POWER
            case "^", [base, exponent]:
                return False, _tag("msup", _held(base, ATOM), _held(exponent, SUM)), POWER
            case "sqrt", [part]:
                return False, _tag("msqrt", _held(part, SUM)), POWER
            case "abs", [part]:
                return False, _between("|", _held(part, SUM), "|"), ATOM
        arguments = _tag("mo", ",").join(_held(part, SUM) for part in parts)
        return False, _tag("mrow", _tag("mi", operation), _between("(", arguments, ")")), ATOM
