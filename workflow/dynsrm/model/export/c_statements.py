"""A listing as the body of a C function.

Values live in one array `m`, whose places are used again. Operations on evenly spaced places
become loops over constant tables, so a large kernel or network costs its numbers and little code.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from dynsrm.compute import interpreter
from dynsrm.compute.arrays import Array
from dynsrm.compute.listing import Listing, Loop, Steps

# Fewer repeats than this are written out.
SHORTEST_LOOP = 5
EXPRESSIONS = {
    interpreter.COPY: "{0}",
    interpreter.SQRT: "sqrt({0})",
    interpreter.EXP: "exp({0})",
    interpreter.LOG: "log({0})",
    interpreter.TANH: "tanh({0})",
    interpreter.ARCTAN: "atan({0})",
    interpreter.FLOOR: "floor({0})",
    interpreter.SIN: "sin({0})",
    interpreter.COS: "cos({0})",
    interpreter.ADD: "{0} + {1}",
    interpreter.SUBTRACT: "{0} - {1}",
    interpreter.MULTIPLY: "{0} * {1}",
    interpreter.DIVIDE: "{0} / {1}",
    interpreter.MAXIMUM: "{0} > {1} || {0} != {0} ? {0} : {1}",
    interpreter.MINIMUM: "{0} <= {1} || {0} != {0} ? {0} : {1}",
    interpreter.LESS: "{0} < {1}",
    interpreter.LESS_EQUAL: "{0} <= {1}",
    interpreter.WHERE: "{0} != 0 ? {1} : {2}",
    interpreter.DOT: "{0} * {1}",
}


def literal(value: float) -> str:
    """The shortest text that reads back as the same double."""
    if math.isfinite(value):
        return repr(float(value))
    return "NAN" if math.isnan(value) else "-" * int(value < 0) + "INFINITY"


class Tables(dict[bytes, str]):
    """The names of a file's constant arrays, by their bytes. Its functions share them."""

    def name(self, values: Array) -> str:
        return self.setdefault(values.tobytes(), f"table{len(self)}")

    @property
    def arrays(self) -> dict[str, Array]:
        return {name: np.frombuffer(values) for values, name in self.items()}


class Body:
    """`lines` read the arrays named in `arguments`, and then write the array `result`.

    So the result may overwrite an argument. `size` is the length of `m`.
    """

    def __init__(
        self, listing: Listing, arguments: Sequence[str], result: str, tables: Tables
    ) -> None:
        self.listing, self.tables, self.size = listing, tables, 1
        self._places = np.zeros(len(listing.values), int)
        self._taken: dict[int, int] = {}
        self.lines: list[str] = []
        for name, addresses, used in zip(arguments, listing.arguments, listing.used, strict=True):
            if used:
                copy = f"m[{_index(self._allocate(addresses), 1)}] = {name}[i];"
                self.lines.append(_for("i", len(addresses), copy))
            else:
                self.lines.append(f"(void){name};")
        self.lines += self._steps(listing.steps, listing.results)
        self.lines += self._assign("{to} = {value};", result, 0, listing.results[:, None, None])

    def _allocate(self, addresses: Array) -> int:
        """Give them the first free places that lie together."""
        first = 0
        for start, end in sorted(self._taken.items()):
            if start - first >= len(addresses):
                break
            first = end
        self._taken[first] = first + len(addresses)
        self._places[addresses] = np.arange(first, self._taken[first])
        self.size = max(self.size, self._taken[first])
        return first

    def _steps(self, steps: Steps, kept: Array) -> Iterator[str]:
        """Places are freed after their last use. Those of the `kept` values last to the end."""
        last_use = np.zeros(len(self._places), int)
        for time, reads in enumerate([*(step.reads for step in steps), kept]):
            last_use[reads] = time
        expiry: dict[int, int] = {}
        for time, step in enumerate(steps):
            if isinstance(step, Loop):
                yield from self._loop(step)
            else:
                first = self._allocate(step.targets)
                expiry[first] = last_use[step.targets].max()
                expression = EXPRESSIONS[step.operation]
                yield from self._assign("{to} = {value};", "m", first, step.operands, expression)
            # The caller copies the kept values at once, and allocates nothing before that.
            now = time if time + 1 < len(steps) else len(steps)
            for first in [first for first, end in expiry.items() if end <= now]:
                del expiry[first], self._taken[first]

    def _loop(self, loop: Loop) -> Iterator[str]:
        body, update = list(self._steps(loop.body, loop.results)), "{to} = {value};"
        carried = "m", self._places[loop.carried[0]], loop.results[:, None, None]
        if loop.tolerance < 0:
            body += self._assign(update, *carried)
        else:
            check = f"moving |= fabs({{value}} - {{to}}) > {literal(loop.tolerance)}, {update}"
            body += ["int moving = 0;", *self._assign(check, *carried), "if (!moving) break;"]
        yield _for("pass", loop.most, "{")
        yield from (f"    {line}" for line in body)
        yield "}"

    def _assign(
        self, statement: str, array: str, first: int, operands: Array, expression: str = "{0}"
    ) -> Iterator[str]:
        """For each row of `operands`, an entry of `array` gets the sum of its terms."""
        for rows in self._runs(operands):
            run, repeats = operands[rows], rows.stop - rows.start
            to = f"{array}[{_index(first + rows.start, int(repeats > 1))}]"
            sides = np.moveaxis(run, -1, 0)
            if run.shape[1] >= SHORTEST_LOOP and all(map(self._is_regular, sides)):
                term = expression.format(*map(self._operand, sides))
                adding = _for("j", run.shape[1], f"sum += {term};")
                line = f"{{ double sum = 0; {adding} {to} = sum; }}"
            else:
                terms = (map(self._operand, term.T[..., None]) for term in run.swapaxes(0, 1))
                value = " + ".join(expression.format(*term) for term in terms)
                line = statement.format(to=to, value=value or "0.0")
            yield _for("i", repeats, line) if repeats > 1 else line

    def _runs(self, operands: Array) -> Iterator[slice]:
        """Stretches of rows in which each operand stays a constant, or moves by a fixed stride."""
        flat = operands.reshape(len(operands), math.prod(operands.shape[1:]))
        constant, strides = self.listing.constant[flat], np.diff(self._places[flat], axis=0)
        alike = (constant[1:] == constant[:-1]).all(axis=1)
        even = (strides[1:] == strides[:-1]).all(axis=1)
        start = 0
        while start < len(flat):
            last = start
            while last + 1 < len(flat) and alike[last] and (last == start or even[last - 1]):
                last += 1
            stop = last + 1 if (last + 1 - start) >= SHORTEST_LOOP else start + 1
            yield slice(start, stop)
            start = stop

    def _is_regular(self, addresses: Array) -> bool:
        """Whether one expression in i and j reaches these (rows, terms) of a run."""
        constant, strides = self.listing.constant[addresses], np.diff(self._places[addresses])
        return bool(constant.all() or (not constant.any() and (strides == strides[0, 0]).all()))

    def _operand(self, addresses: Array) -> str:
        """The entry (i, j) of regular `addresses`."""
        if not self.listing.constant[addresses[0, 0]]:
            places = self._places[addresses]
            first, rows, terms = places[0, 0], places[:2, 0], places[0, :2]
            return f"m[{_index(first, rows[-1] - first, terms[-1] - first)}]"
        values = self.listing.values[addresses]
        values = values[:1] if (values == values[:1]).all() else values
        values = values[:, :1] if (values == values[:, :1]).all() else values
        if values.size == 1:
            return literal(values.item())
        rows, terms = values.shape
        return f"{self.tables.name(values)}[{_index(0, terms * (rows > 1), int(terms > 1))}]"


def _index(first: int, by_row: int, by_term: int = 0) -> str:
    strides = {"i": by_row, "j": by_term}
    parts = [name if by == 1 else f"{by} * {name}" for name, by in strides.items() if by]
    return " + ".join([str(first)] * bool(first or not parts) + parts)


def _for(counter: str, count: int, statement: str) -> str:
    """An int may have 16 bits."""
    return f"for (long {counter} = 0; {counter} < {count}; {counter}++) {statement}"
