"""A listing as a CasADi function of scalar expressions."""

import math
import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from dynsrm.compute import interpreter
from dynsrm.compute.arrays import Array
from dynsrm.compute.listing import Listing, Loop, Steps
from dynsrm.families.base import Fitted
from dynsrm.model.export import functions
from dynsrm.model.export.extras import library

# How many blocks of a loop's passes make up the next larger block.
BRANCHING = 4


def casadi_functions(model: Fitted) -> tuple[Any, Any]:
    """`step` and `output`."""
    casadi = library("casadi", "`model.casadi()`")
    return (
        Translation(casadi, functions.step(model)).function("step", "z_next"),
        Translation(casadi, functions.output(model)).function("output", "y"),
    )


def _operations(ca: Any) -> dict[int, Callable[..., Any]]:
    return {
        interpreter.COPY: lambda a: a,
        # An infinite slope at 0 would make NaN of the derivative of sqrt(max(x, 0)).
        interpreter.SQRT: lambda a: ca.sqrt(a + (a == 0)) * (a != 0),
        interpreter.LOG: lambda a: ca.if_else(a == 0, -math.inf, ca.log(a + (a == 0))),
        interpreter.EXP: ca.exp,
        interpreter.TANH: ca.tanh,
        interpreter.ARCTAN: ca.atan,
        interpreter.FLOOR: ca.floor,
        interpreter.SIN: ca.sin,
        interpreter.COS: ca.cos,
        interpreter.ADD: operator.add,
        interpreter.SUBTRACT: operator.sub,
        interpreter.MULTIPLY: operator.mul,
        interpreter.DIVIDE: operator.truediv,
        # Unlike fmax and fmin, these take one side's slope at a kink, and pass on a NaN.
        interpreter.MAXIMUM: lambda a, b: ca.if_else(a <= b, b, a),
        interpreter.MINIMUM: lambda a, b: ca.if_else(b < a, b, a),
        interpreter.LESS: operator.lt,
        interpreter.LESS_EQUAL: operator.le,
        interpreter.WHERE: ca.if_else,
        interpreter.DOT: operator.mul,
    }


class Translation:
    """`cells` is always a column with an expression for each of the listing's addresses."""

    def __init__(self, casadi: Any, listing: Listing) -> None:
        self.ca, self.listing, self.operations = casadi, listing, _operations(casadi)

    def function(self, name: str, result: str) -> Any:
        cells, symbols = self._cells(dict(zip("zu", self.listing.arguments, strict=True)))
        self._run(self.listing.steps, cells)
        results = [_at(cells, self.listing.results)]
        return self.ca.Function(name, symbols, results, ["z", "u"], [result])

    def _cells(self, unknown: dict[str, Array]) -> tuple[Any, list[Any]]:
        """The constants, with a new symbol at each set of `unknown` addresses; and the symbols."""
        cells = self.ca.SX(self.ca.DM(np.where(self.listing.constant, self.listing.values, 0)))
        symbols = [self.ca.SX.sym(name, len(addresses)) for name, addresses in unknown.items()]
        cells[np.concatenate(list(unknown.values())).tolist()] = self.ca.vertcat(*symbols)
        return cells, symbols

    def _run(self, steps: Steps, cells: Any) -> None:
        for step in steps:
            if not isinstance(step, Loop):
                operands = (_at(cells, column) for column in np.moveaxis(step.operands, -1, 0))
                terms = self.operations[step.operation](*operands)
                by_target = self.ca.reshape(terms, step.operands.shape[1], len(step.targets))
                cells[step.targets.tolist()] = self.ca.densify(self.ca.sum1(by_target).T)
            elif step.tolerance < 0:
                for _ in range(step.most):
                    self._run(step.body, cells)
                    cells[step.carried.tolist()] = _at(cells, step.results)
            else:
                outer = step.reads[step.reads < step.carried[0]]
                outer = outer[~self.listing.constant[outer]]
                first = self.ca.vertcat(1, 0, _at(cells, step.carried))
                last = self._until_still(step, outer)(first, _at(cells, outer))
                cells[step.carried.tolist()] = last[2:]

    def _until_still(self, loop: Loop, outer: Array) -> Any:
        """CasADi has no while loop. Ever larger blocks of passes are skipped once it has ended.

        The function maps (whether to go on, the passes so far, the carried values), given the
        values at the `outer` addresses. It stays a call, since inlining would run every pass.
        """
        ca = self.ca
        cells, (carried, fixed) = self._cells({"carried": loop.carried, "fixed": outer})
        self._run(loop.body, cells)
        head, results = ca.SX.sym("head", 2), _at(cells, loop.results)
        moving = ca.sum1(ca.fabs(results - carried) > loop.tolerance) > 0
        following = ca.vertcat(ca.logic_and(moving, head[1] + 1 < loop.most), head[1] + 1, results)
        block = ca.Function("one_pass", [ca.vertcat(head, carried), fixed], [following])

        state, given = ca.MX.sym("state", following.numel()), ca.MX.sym("given", len(outer))
        skip = ca.Function("skip", [state, given], [state])

        def chained(name: str, blocks: list[Any]) -> Any:
            last = reduce(lambda current, each: each(current[0], current, given), blocks, state)
            return ca.Function(name, [state, given], [last], {"never_inline": True})

        blocks, passes = [], 1
        while True:
            switch = ca.Function.if_else(f"if_going_{passes}", block, skip)
            blocks += [switch] * (BRANCHING - (passes > 1))
            passes *= BRANCHING
            if passes >= loop.most:
                return chained("loop", blocks)
            block = chained(f"passes_{passes}", [switch] * BRANCHING)


def _at(cells: Any, addresses: Array) -> Any:
    return cells[addresses.ravel().tolist(), 0]
