"""Turning lines into a system, once the signals' names are known."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dynsrm.data.signals import Signals, split_unit
from dynsrm.errors import InputError
from dynsrm.families.equations.parser import REST, Line
from dynsrm.families.equations.system import STEP, TIME, Accuracy, System
from dynsrm.families.symbolic.expressions import Expression, names, substitute, total
from dynsrm.families.symbolic.formulas import at_lag, split_lag
from dynsrm.settings import choices

MOST_STATES = 60
# Of a line, with its abbreviations written out.
MOST_PARTS, DEEPEST = 20_000, 100


def identifiers(signals: Signals) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The states' and the inputs' names in equations: `flow rate [l/s]` is `flow_rate`."""
    words: list[str] = []
    for name in signals.states + signals.inputs:
        word = re.sub(r"\W+", "_", split_unit(name)[0])
        word = f"_{word}" if not word or word[0].isdigit() else word
        while word in words:
            word += "_"
        words.append(word)
    return tuple(words[: len(signals.states)]), tuple(words[len(signals.states) :])


@dataclass(frozen=True)
class Binding:
    """`measured` and `inputs` name the signals. A bare name means its value in this row."""

    lines: Sequence[Line]
    parameters: Sequence[str]
    measured: Sequence[str]
    inputs: Sequence[str]

    @cached_property
    def _defined(self) -> dict[str, Line]:
        return {line.name: line for line in self.lines}

    def system(self, feedthrough: bool = True) -> System:
        self._check_names()
        is_map = not any(line.kind == "rate" for line in self.lines)
        system = self._map() if is_map else self._field()
        if not 0 < len(system.states) <= MOST_STATES:
            raise InputError(
                f"equations: they have {len(system.states)} states, and need 1 to {MOST_STATES}. "
                "A state has a line `dx/dt = …`, or `x[t] = …`."
            )
        for name, output in zip(self.measured, system.outputs, strict=True):
            if not feedthrough and (used := set(system.inputs) & set(names(output))):
                self._defined[name].refuse(
                    f"`{name}` depends on the input `{split_lag(min(used))[0]}` of its own row. "
                    "If it really does, and no controller is at work, set `feedthrough: true`."
                )
        return system

    def _check_names(self) -> None:
        for name in self.parameters:
            if name in (*self.measured, *self.inputs):
                raise InputError(f"parameters: `{name}` is a signal of the data. Rename it.")
        signals = (*self.measured, *self.inputs)
        known = dict.fromkeys([*self._defined, *signals, *self.parameters, "t", "pi"])
        for line in self.lines:
            if line.name in self.inputs:
                line.refuse(f"`{line.name}` is an input. List it under `states`, or drop the line.")
            for name, column in line.columns.items():
                stem, lag = split_lag(name)
                if stem not in known and name != REST:
                    cure = f"{choices(stem, known)} List a constant under `parameters`."
                    if stem == "e":
                        cure = "Write an exponential as `exp(x)`."
                    elif stem == f"d{stem[1:]}" and stem[1:] in known and "dt" in line.columns:
                        cure = "A derivative stands only on the left. Give it a state of its own."
                    line.refuse(f"`{stem}` is no signal, state or parameter. {cure}", column)
                if lag is not None and stem not in (*self._defined, *signals):
                    line.refuse(f"`{stem}` has no rows. Write it without brackets.", column)
        for name in self.measured:
            if name not in self._defined:
                hidden = [other for other in self._defined if other not in self.measured]
                instead = f" The lines define {', '.join(hidden[:9])}." if hidden else ""
                raise InputError(
                    f"equations: no line gives the measured signal `{name}`.{instead} Add "
                    f"`d{name}/dt = …` or `{name} = …`, or leave it out of `states`."
                )

    def _written_out(self, kept: Collection[str], time: Expression) -> dict[str, Expression]:
        """Each line's right side, in the `kept` names, earlier rows, inputs and parameters."""
        taken = {*self._defined, *self.inputs, *self.parameters}
        fixed = {k: v for k, v in {"t": time, "pi": math.pi}.items() if k not in taken}
        done: dict[str, Expression] = {}
        extents: dict[str, tuple[int, int]] = {}

        def write(line: Line, path: tuple[str, ...]) -> None:
            replacements = dict(fixed)
            for name, column in line.columns.items():
                stem, lag = split_lag(name)
                if lag or stem in fixed:
                    continue
                if stem in path and stem not in kept:
                    cure = f"Did you mean `{stem}[t-1]` or `d{stem}/dt`?"
                    line.refuse(f"`{stem}` is defined by itself. {cure}", column)
                inner = stem in self._defined and stem not in kept
                if inner and stem not in done:
                    write(self._defined[stem], (*path, stem))
                replacements[name] = done[stem] if inner else stem
            extent = _extent(line.right, {k: v for k, v in extents.items() if k not in kept})
            if extent[0] > MOST_PARTS or extent[1] > DEEPEST:
                line.refuse("with its abbreviations written out, it is too large.")
            done[line.name], extents[line.name] = substitute(line.right, replacements), extent

        for line in self.lines:
            write(line, (line.name,))
        return done

    def _field(self) -> System:
        rates = [line.name for line in self.lines if line.kind == "rate"]
        states = self._measured_first(rates)
        right = self._written_out(states, TIME)
        outputs = [name if name in states else right[name] for name in self.measured]
        direct = {at: states.index(y) for at, y in enumerate(outputs) if y in states}
        changes = {name: right[name] for name in states}
        return self._system(changes, outputs, self.inputs, direct, states, is_map=False)

    def _map(self) -> System:
        """The state begins with the coming row, unless that has to wait for the row's inputs."""
        lagged = {split_lag(name)[0] for line in self.lines for name in line.columns if _lag(name)}
        own = [line.name for line in self.lines if line.kind == "map" or line.name in lagged]
        own = self._measured_first(own)
        right = self._written_out((), total(TIME, STEP))
        waits = bool(set(names(*(right[name] for name in own))) & set(self.inputs))
        if waits:
            if opened := [line for line in self.lines if line.open]:
                opened[0].refuse("`...` needs a map without this row's inputs.")
            right = self._written_out((), TIME)
            # A state for each line's noise, through which a reading enters its own row.
            right |= {name: total(right[name], f"@{name}") for name in own}
            outputs = [right[name] for name in self.measured]
            first: dict[str, Expression] = {f"@{name}": 0.0 for name in own}
            inputs = list(self.inputs)
        else:
            ahead = self._written_out(own, TIME)
            shifted = {name: _earlier(name) for name in (*own, *self.inputs)}
            shifted |= {name: _earlier(name) for name in names(*ahead.values()) if _lag(name)}
            outputs = [substitute(y if y in own else ahead[y], shifted) for y in self.measured]
            first, inputs = {}, [_earlier(name) for name in self.inputs]
        changes = first | {_earlier(name): right[name] for name in own}
        driven = list(changes)[: len(own)]
        for name in list(filter(_lag, names(*changes.values(), *outputs))):
            stem = split_lag(name)[0]
            for lag in range(1, _lag(name) + 1):
                if (row := at_lag(stem, lag)) not in (*changes, *inputs):
                    changes[row] = at_lag(stem, lag - 1) if lag > 1 else stem
        direct = {at: own.index(name) for at, name in enumerate(self.measured) if name in own}
        return self._system(changes, outputs, inputs, direct, driven, is_map=True)

    def _measured_first(self, states: Sequence[str]) -> list[str]:
        return [name for name in dict.fromkeys([*self.measured, *states]) if name in states]

    def _system(
        self,
        changes: Mapping[str, Expression],
        outputs: Sequence[Expression],
        inputs: Sequence[str],
        direct: Mapping[int, int],
        driven: Sequence[str],
        is_map: bool,
    ) -> System:
        states = tuple(changes)
        opened = (line.name for line in self.lines if line.open)
        return System(
            states=states,
            changes=tuple(changes.values()),
            outputs=tuple(outputs),
            inputs=tuple(inputs),
            parameters=tuple(self.parameters),
            is_map=is_map,
            direct=direct,
            driven=tuple(map(states.index, driven)),
            open={name: states.index(_earlier(name) if is_map else name) for name in opened},
            accuracy=Accuracy(np.ones(len(states))),
        )


def _lag(name: str) -> int:
    return split_lag(name)[1] or 0


def _earlier(name: str) -> str:
    return at_lag(split_lag(name)[0], _lag(name) + 1)


def _extent(expression: Expression, known: Mapping[str, tuple[int, int]]) -> tuple[int, int]:
    """The number of its parts, and their depth, given those of the `known` names."""
    if not isinstance(expression, tuple):
        current = isinstance(expression, str) and not _lag(expression)
        return known.get(split_lag(str(expression))[0], (1, 1)) if current else (1, 1)
    sizes, depths = zip(*(_extent(part, known) for part in expression[1:]), strict=True)
    return 1 + sum(sizes), 1 + max(depths)
