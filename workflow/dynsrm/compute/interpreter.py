"""The compiled loops that run a traced function: on rows, along time, and with derivatives.

`memory` holds the arguments, then constants and intermediate values, then the large matrices.
`code` is unsigned. It starts with the number of arguments, the first address and the number of
the results, and the address of the matrices. Each instruction is (operation, count, target) and
its operands, and writes `count` values from the address `target` on:

    COPY to COS        an address for each value
    ADD to LESS_EQUAL  two addresses for each value
    WHERE              three addresses for each value
    DOT                a length, and that many pairs of addresses for each value
    COLUMNS, ROWS      a vector's length and address, and the offset of a matrix stored that way
    REPEAT             a counter's address, the most passes, a tolerance's address, the first
                       instruction of the loop, and an address for each value
"""

from typing import Any

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.compute.compilation import CompiledLoop, inlined, subroutine
from dynsrm.compute.exponential import exponentiate

COPY, SQRT, EXP, LOG, TANH, ARCTAN, FLOOR, SIN, COS = range(9)
ADD, SUBTRACT, MULTIPLY, DIVIDE, MAXIMUM, MINIMUM, LESS, LESS_EQUAL = range(9, 17)
WHERE, DOT, COLUMNS, ROWS, REPEAT = range(17, 22)
HEADER = 4
# Derivatives are carried in this many directions at a time, which bounds their memory.
DIRECTIONS = 32

# An unsigned index spares the test for a negative one, which would prevent vector instructions.
index: Any = np.uintp
signed: Any = np.intp


@inlined
def _execute(code: Array, memory: Array, at: int) -> int:
    """Run the instruction `at`, and give the place of the next one."""
    operation, count = signed(code[index(at)]), signed(code[index(at + 1)])
    target = signed(code[index(at + 2)])
    at += 3
    if operation == DOT:
        length = signed(code[index(at)])
        at += 1
        for k in range(count):
            total = 0.0
            for _ in range(length):
                total += memory[code[index(at)]] * memory[code[index(at + 1)]]
                at += 2
            memory[index(target + k)] = total
    elif operation <= COS:
        for k in range(count):
            a = memory[code[index(at + k)]]
            memory[index(target + k)] = a if operation in (COPY, EXP) else _unary(operation, a)
        if operation == EXP:
            exponentiate(memory, target, count)
        at += count
    elif operation <= LESS_EQUAL:
        for k in range(count):
            a, b = memory[code[index(at)]], memory[code[index(at + 1)]]
            memory[index(target + k)] = _binary(operation, a, b)
            at += 2
    elif operation == WHERE:
        for k in range(count):
            memory[index(target + k)] = memory[_chosen(code, memory, at)]
            at += 3
    elif operation == REPEAT:
        counter, tolerance, moving = code[at], memory[code[at + 2]], False
        for k in range(count):
            value = memory[code[index(at + 4 + k)]]
            moving |= abs(value - memory[index(target + k)]) > tolerance
            memory[index(target + k)] = value
        again = moving and memory[counter] + 1 < code[at + 1]
        memory[counter] = memory[counter] + 1 if again else 0
        at = signed(code[at + 3]) if again else at + 4 + count
    else:
        length, vector = signed(code[at]), signed(code[at + 1])
        matrix = signed(code[3]) + code[at + 2]
        if operation == COLUMNS:
            for k in range(count):
                total, column = 0.0, matrix + k * length
                for j in range(length):
                    total += memory[index(vector + j)] * memory[index(column + j)]
                memory[index(target + k)] = total
        else:
            for k in range(count):
                memory[index(target + k)] = 0.0
            for j in range(length):
                a, row = memory[index(vector + j)], matrix + j * count
                for k in range(count):
                    memory[index(target + k)] += a * memory[index(row + k)]
        at += 3
    return at


@inlined
def _unary(operation: int, a: float) -> float:
    if operation >= SIN:
        return np.sin(a) if operation == SIN else np.cos(a)
    if operation == SQRT:
        return np.sqrt(a)
    if operation == LOG:
        return np.log(a)
    if operation == FLOOR:
        return np.floor(a)
    return np.tanh(a) if operation == TANH else np.arctan(a)


@inlined
def _binary(operation: int, a: float, b: float) -> float:
    if operation == MULTIPLY:
        return a * b
    if operation == ADD:
        return a + b
    if operation == SUBTRACT:
        return a - b
    if operation == DIVIDE:
        return a / b
    if operation == MAXIMUM:
        return a if a > b or a != a else b
    if operation == MINIMUM:
        return a if a <= b or a != a else b
    return 1.0 if a < b or (operation == LESS_EQUAL and a == b) else 0.0


@inlined
def _chosen(code: Array, memory: Array, at: int) -> int:
    return code[index(at + 1)] if memory[code[index(at)]] else code[index(at + 2)]


@subroutine
def _slopes(operation: int, a: float, b: float, value: float) -> tuple[float, float]:
    """The derivatives of `value` in its operands. At a kink they are those of one side."""
    if operation <= COS:
        if operation == SQRT:
            return 0.5 / value, 0.0
        if operation >= SIN:
            return np.cos(a) if operation == SIN else -np.sin(a), 0.0
        if operation <= EXP:
            return value if operation == EXP else 1.0, 0.0
        if operation <= TANH:
            return 1 / a if operation == LOG else 1 - value * value, 0.0
        return 1 / (1 + a * a) if operation == ARCTAN else 0.0, 0.0
    if operation <= SUBTRACT:
        return 1.0, 1.0 if operation == ADD else -1.0
    if operation <= DIVIDE:
        return (b, a) if operation == MULTIPLY else (1 / b, -value / b)
    if operation <= MINIMUM:
        return (1.0, 0.0) if (a > b) == (operation == MAXIMUM) else (0.0, 1.0)
    return 0.0, 0.0


@subroutine
def _accumulate(tangents: Array, target: int, slope: float, source: int) -> None:
    if slope:
        for direction in range(tangents.shape[1]):
            tangents[index(target), direction] += slope * tangents[index(source), direction]


@subroutine
def _chain_rule(code: Array, memory: Array, tangents: Array, at: int) -> None:
    """Give the values that the instruction `at` has just written their tangents."""
    operation, count, at = signed(code[at]), signed(code[at + 1]), at + 3
    for k in range(count):
        target = code[at - 1] + k
        for direction in range(tangents.shape[1]):
            tangents[index(target), direction] = 0.0
        if operation <= LESS_EQUAL:
            first = at + k if operation <= COS else at + 2 * k
            a, b = signed(code[first]), signed(code[first + (operation > COS)])
            by_a, by_b = _slopes(operation, memory[a], memory[b], memory[target])
            _accumulate(tangents, target, by_a, a)
            _accumulate(tangents, target, by_b, b)
        elif operation == WHERE:
            _accumulate(tangents, target, 1.0, signed(_chosen(code, memory, at + 3 * k)))
        elif operation == REPEAT:
            _accumulate(tangents, target, 1.0, signed(code[at + 4 + k]))
        elif operation == DOT:
            for pair in range(k * code[at], (k + 1) * code[at]):
                a, b = signed(code[at + 1 + 2 * pair]), signed(code[at + 2 + 2 * pair])
                _accumulate(tangents, target, memory[b], a)
                _accumulate(tangents, target, memory[a], b)
        else:
            length, matrix = signed(code[at]), signed(code[3]) + code[at + 2]
            for j in range(length):
                entry = k * length + j if operation == COLUMNS else j * count + k
                _accumulate(tangents, target, memory[matrix + entry], code[at + 1] + j)


@CompiledLoop
def evaluate(code: Array, memory: Array, points: Array, rows: int) -> Array:
    """The results for each of the `rows` of `points`. Both are flat."""
    width, first, count = signed(code[0]), signed(code[1]), signed(code[2])
    results = np.empty(rows * count)
    for row in range(rows):
        for j in range(width):
            memory[j] = points[index(row * width + j)]
        at = signed(HEADER)
        while at < len(code):
            at = _execute(code, memory, at)
        for k in range(count):
            results[index(row * count + k)] = memory[index(first + k)]
    return results


@CompiledLoop
def differentiate(code: Array, memory: Array, points: Array, jacobians: Array) -> None:
    """Fill (rows, results, k) `jacobians` with the derivatives in the first k arguments."""
    wanted = jacobians.shape[2]
    for first in range(0, wanted, DIRECTIONS):
        tangents = np.zeros((signed(code[3]), min(DIRECTIONS, wanted - first)))
        for direction in range(tangents.shape[1]):
            tangents[first + direction, direction] = 1.0
        for row in range(len(points)):
            for j in range(points.shape[1]):
                memory[j] = points[row, j]
            at = signed(HEADER)
            while at < len(code):
                done, at = at, _execute(code, memory, at)
                _chain_rule(code, memory, tangents, done)
            for k in range(jacobians.shape[1]):
                for direction in range(tangents.shape[1]):
                    jacobians[row, k, first + direction] = tangents[code[1] + k, direction]


@CompiledLoop
def recur(
    code: Array, memory: Array, states: Array, rows: Array, lengths: Array, outputs: Array
) -> None:
    """(state, output) ← f(state, row), along runs of the given `lengths`. `states` is updated."""
    size, first, row = states.shape[1], signed(code[1]), 0
    for run in range(len(lengths)):
        for j in range(size):
            memory[j] = states[run, j]
        for _ in range(lengths[run]):
            for j in range(rows.shape[1]):
                memory[index(size + j)] = rows[index(row), j]
            at = signed(HEADER)
            while at < len(code):
                at = _execute(code, memory, at)
            for j in range(size):
                memory[j] = memory[index(first + j)]
            for j in range(outputs.shape[1]):
                outputs[index(row), j] = memory[index(first + size + j)]
            row += 1
        for j in range(size):
            states[run, j] = memory[j]
