"""Reading a line of equations. Python's grammar splits it up, and nothing is ever executed."""

import ast
import math
import re
import warnings
from dataclasses import dataclass, field
from typing import Literal, NoReturn

from dynsrm.errors import InputError
from dynsrm.families.base import MOST_HISTORY
from dynsrm.families.symbolic.expressions import FUNCTIONS, Expression, summands, total
from dynsrm.families.symbolic.formulas import at_lag, split_lag
from dynsrm.settings import choices

MOST_CHARACTERS, DEEPEST = 4000, 60
NAME = r"[^\W\d]\w*"
TOKEN = re.compile(rf"((?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)|({NAME})|(.)", re.DOTALL)
SIGNS = {"^": "**", "−": "-", "·": "*", "×": "*"} | {sign: sign for sign in "+-*/()[],."}
OPERATORS: dict[type, str] = {ast.Mult: "*", ast.Div: "/", ast.Pow: "^"}
SYNONYMS = {"ln": "log", "arctan": "atan", "heaviside": "step", "minimum": "min", "maximum": "max"}
LEFT_SIDES: dict[Literal["rate", "map", "value"], str] = {
    "rate": rf"d\s*({NAME})\s*/\s*dt",
    "map": rf"({NAME})\s*\[\s*t\s*\]",
    "value": rf"({NAME})",
}
REST = "..."


@dataclass(frozen=True)
class Line:
    """Line `number` defines `name`. An `open` one ends with `...`, which `right` leaves out."""

    number: int
    text: str
    kind: Literal["rate", "map", "value"] = "value"
    name: str = ""
    right: Expression = 0.0
    open: bool = False
    # Where each name of the right side first stands.
    columns: dict[str, int] = field(default_factory=dict)

    def refuse(self, problem: str, column: int = 0) -> NoReturn:
        first = max(column - 60, 0)
        shown = "".join(c if c.isprintable() else " " for c in self.text[first : first + 100])
        raise InputError(
            f"equations[{self.number}], column {column + 1}: {problem}\n"
            f"    {shown}\n    {' ' * (column - first)}^"
        )


def parse_line(text: str, number: int) -> Line:
    text = text.replace("…", REST)
    line = Line(number, text)
    if len(text) > MOST_CHARACTERS:
        line.refuse(f"it has over {MOST_CHARACTERS:,} characters. Split it with abbreviations.")
    left, sign, _ = text.partition("=")
    for kind, pattern in LEFT_SIDES.items():
        if sign and (found := re.fullmatch(pattern, left.strip())):
            reader = _Reader(line, len(left) + 1)
            terms = summands(reader.expression())
            if REST in terms and kind == "value":
                line.refuse("only a `dx/dt` or `x[t]` line may have `...`.", text.index(REST))
            right = total(*(term for term in terms if term != REST))
            return Line(number, text, kind, found[1], right, REST in terms, reader.columns)
    return line.refuse(
        "a line begins with `dx/dt =`, `x[t] =` or `y =`. Write a second derivative as two lines, "
        "`dx/dt = v` and `dv/dt = …`."
    )


class _Reader:
    """Python sees a copy in which every name is a row of a's, so that `lambda` is a name too."""

    def __init__(self, line: Line, first: int) -> None:
        self.line, self.source = line, "("
        self.columns: dict[str, int] = {}
        # For each character of `source`, its column in the line.
        self.places = [first]
        opened: list[int] = []
        for token in TOKEN.finditer(line.text, first):
            number, name, sign = token.groups()
            if sign and sign not in SIGNS and not sign.isspace():
                line.refuse(f"{sign!r} has no meaning here. Use + - * / ^ and ( ).", token.start())
            if sign == "(":
                opened.append(token.start())
                if len(opened) > DEEPEST:
                    line.refuse("it is too deeply nested. Use abbreviations.", token.start())
            elif sign == ")" and not (opened and opened.pop()):
                line.refuse("this bracket was never opened.", token.start())
            piece = number or ("a" * len(name) if name else SIGNS.get(sign, " "))
            self.source += piece
            self.places += [min(token.start() + at, token.end() - 1) for at in range(len(piece))]
        if opened:
            line.refuse("this bracket is never closed.", opened[-1])
        self.places += [len(line.text)] * 2

    def expression(self) -> Expression:
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(self.source + ")", mode="eval").body
        except SyntaxError as error:
            # Python points at the first of two operands that lack a sign between them.
            joined = re.search(r"(?<=[\w)\]])\s+(?=\w)|(?<=[)\]])(?=\w)", self.source)
            at = joined.end() if joined else min((error.offset or 1) - 1, len(self.source))
            self.line.refuse(
                "something is missing here. Write every product with `*`.", self.places[at]
            )
        except (RecursionError, MemoryError):
            self.line.refuse("it is too long or too deeply nested. Split it with abbreviations.")
        return self._convert(tree, 0)

    def _refuse(self, node: ast.expr, problem: str) -> NoReturn:
        self.line.refuse(problem, self.places[node.col_offset])

    def _word(self, node: ast.Name) -> str:
        first = self.places[node.col_offset]
        return self.line.text[first : first + len(node.id)]

    def _convert(self, node: ast.expr, depth: int) -> Expression:
        if depth > DEEPEST:
            self._refuse(node, "it is too deeply nested. Split it with abbreviations.")
        match node:
            case ast.Constant(value=int() | float() as value):
                if not abs(value) < 1e308 or math.isnan(value):
                    self._refuse(node, "this number is too large.")
                return float(value)
            case ast.Constant() if depth == 0 and REST not in self.columns:
                self.columns[REST] = self.places[node.col_offset]
                return REST
            case ast.Constant():
                self._refuse(node, "`...` stands once in a line, added to the rest: `-k*x + ...`.")
            case ast.Name() | ast.Subscript():
                name = self._word(node) if isinstance(node, ast.Name) else self._lagged(node)
                self.columns.setdefault(name, self.places[node.col_offset])
                return name
            case ast.UnaryOp(op=ast.USub()):
                inner = self._convert(node.operand, depth + 1)
                return -inner if isinstance(inner, float) else ("neg", inner)
            case ast.UnaryOp(op=ast.UAdd()):
                return self._convert(node.operand, depth + 1)
            case ast.BinOp(op=ast.Add() | ast.Sub()):
                return self._sum(node, depth)
            case ast.BinOp() if type(node.op) in OPERATORS:
                operands = (self._convert(side, depth + 1) for side in (node.left, node.right))
                return (OPERATORS[type(node.op)], *operands)
            case ast.Call(func=ast.Name() as function, keywords=[]):
                return self._call(function, node.args, depth)
        return self._refuse(node, "expected numbers, names and functions, joined by + - * / and ^.")

    def _sum(self, node: ast.expr, depth: int) -> Expression:
        terms: list[tuple[bool, ast.expr]] = []
        while isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
            terms.append((isinstance(node.op, ast.Sub), node.right))
            node = node.left
        parts = []
        for subtracted, term in reversed([*terms, (False, node)]):
            part = self._convert(term, depth + (not isinstance(term, ast.Constant)))
            parts.append(("neg", part) if subtracted and part != REST else part)
        return ("+", *parts)

    def _call(self, function: ast.Name, arguments: list[ast.expr], depth: int) -> Expression:
        word = self._word(function)
        name = SYNONYMS.get(word.lower(), word.lower())
        if name not in FUNCTIONS:
            cure = f"{choices(word, FUNCTIONS)} A product needs `*`."
            if [self._word(a) for a in arguments if isinstance(a, ast.Name)] == ["t"]:
                cure = f"Write a signal without `(t)`. {cure}"
            self._refuse(function, f"`{word}` is no function. {cure}")
        if len(arguments) != (count := FUNCTIONS[name][0]):
            self._refuse(function, f"`{word}` takes {count} argument{'s' * (count > 1)}.")
        return (name, *(self._convert(argument, depth + 1) for argument in arguments))

    def _lagged(self, node: ast.Subscript) -> str:
        written = self.line.text[
            self.places[node.col_offset] : self.places[node.end_col_offset or 0]
        ]
        name, lag = split_lag("".join(written.split()).replace("−", "-")[:200])
        if lag is None or lag > MOST_HISTORY or not isinstance(node.value, ast.Name):
            self._refuse(node, f"write a row as `x[t]`, or `x[t-1]` up to `x[t-{MOST_HISTORY}]`.")
        return at_lag(name, lag)
