"""A traced function read back from the interpreter's code, for translation into other languages."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from dynsrm.compute import interpreter
from dynsrm.compute.arrays import Array


class Program(Protocol):
    """What is read of a `programs.Program`, which itself uses listings."""

    widths: tuple[int, ...]

    @property
    def recorded(self) -> tuple[Array, Array]: ...


@dataclass(frozen=True)
class Assignment:
    """`operands` holds (targets, terms, arguments) addresses. Only DOT has several terms."""

    operation: int
    targets: Array
    operands: Array

    @property
    def reads(self) -> Array:
        return np.unique(self.operands)


@dataclass(frozen=True)
class Loop:
    """Run `body` and copy `results` to `carried`, until none moves by more than `tolerance`.

    It makes from one to `most` passes. A negative tolerance asks for them all.
    """

    body: list["Assignment | Loop"]
    carried: Array
    results: Array
    most: int
    tolerance: float

    @property
    def reads(self) -> Array:
        parts = [self.carried, self.results, *(step.reads for step in self.body)]
        return np.unique(np.concatenate(parts))


Steps = list[Assignment | Loop]


@dataclass(frozen=True)
class Listing:
    """The `steps` that the `results` depend on. Each of the `arguments` is a range of addresses.

    `values` holds a number for each address that is marked `constant`.
    """

    arguments: list[Array]
    steps: Steps
    results: Array
    values: Array
    constant: Array
    # Whether the results depend on each argument.
    used: list[bool]

    @classmethod
    def of(cls, program: Program) -> "Listing":
        code, values = program.recorded
        width, first, count, _ = code[: interpreter.HEADER].astype(int)
        constant, needed = np.arange(len(values)) >= width, np.zeros(len(values), bool)
        results = first + np.arange(count)
        needed[results] = True
        *steps, last = _pruned(_decoded(code.astype(int), values, constant), needed)
        assert isinstance(last, Assignment)  # A copy, which only lines the results up.
        arguments = np.split(np.arange(width), np.cumsum(program.widths)[:-1])
        used = [bool(needed[argument].any()) for argument in arguments]
        return cls(arguments, steps, last.operands.ravel(), values, constant, used)


def _decoded(code: Array, values: Array, constant: Array) -> Steps:
    """Whatever is written is unmarked in `constant`."""
    steps: dict[int, Assignment | Loop] = {}
    at = interpreter.HEADER
    while at < len(code):
        (operation, count, target), place, at = code[at : at + 3], at, at + 3
        targets = target + np.arange(count)
        constant[targets] = False
        if operation == interpreter.REPEAT:
            (_, most, tolerance, top), at = code[at : at + 4], at + 4 + count
            body = [steps.pop(key) for key in list(steps) if key >= top]
            results = code[at - count : at]
            steps[place] = Loop(body, targets, results, int(most), float(values[tolerance]))
        elif operation in (interpreter.COLUMNS, interpreter.ROWS):
            (length, vector, offset), at = code[at : at + 3], at + 3
            entries = code[3] + offset + np.arange(count * length)
            order = "C" if operation == interpreter.COLUMNS else "F"
            matrix = entries.reshape(count, length, order=order)
            pairs = np.stack(np.broadcast_arrays(vector + np.arange(length), matrix), axis=-1)
            steps[place] = Assignment(interpreter.DOT, targets, pairs)
        else:
            shape = (count, 1, _arity(operation))
            if operation == interpreter.DOT:
                shape, at = (count, code[at], 2), at + 1
            operands = code[at : at + np.prod(shape)].reshape(shape)
            steps[place], at = Assignment(operation, targets, operands), at + operands.size
    return list(steps.values())


def _arity(operation: int) -> int:
    return 3 if operation == interpreter.WHERE else 1 + (operation >= interpreter.ADD)


def _pruned(steps: Steps, needed: Array) -> Steps:
    """Only what leads to the `needed` addresses. Those that it reads are marked in turn."""
    kept: Steps = []
    for step in reversed(steps):
        if isinstance(step, Loop):
            if needed[step.carried].any():
                needed[step.carried] = needed[step.results] = True
                kept.append(replace(step, body=_pruned(step.body, needed)))
        elif (wanted := needed[step.targets]).any():
            kept.append(Assignment(step.operation, step.targets[wanted], step.operands[wanted]))
            needed[step.operands[wanted]] = True
    return kept[::-1]
