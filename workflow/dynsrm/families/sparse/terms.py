"""Sums of products of atoms, as a map or as a vector field, in compiled loops.

An atom is a row (kind, i, a, j, b, c): kind(a·z[i] + b·z[j] + c), where kind 0 is the identity,
1 the sine and 2 the cosine. A term is a row of atoms' positions, padded with −1.
"""

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.compute.compilation import Loop, inlined, shared


@inlined
def _evaluate(atoms: Array, terms: Array, point: Array, scratch: Array, values: Array) -> None:
    for k in range(len(atoms)):
        argument = (
            atoms[k, 2] * point[int(atoms[k, 1])]
            + atoms[k, 4] * point[int(atoms[k, 3])]
            + atoms[k, 5]
        )
        kind = atoms[k, 0]
        scratch[k] = argument if kind == 0 else np.sin(argument) if kind == 1 else np.cos(argument)
    for t in range(len(terms)):
        product = 1.0
        for position in range(terms.shape[1]):
            if terms[t, position] < 0:
                break
            product *= scratch[terms[t, position]]
        values[t] = product


@Loop
def term_values(atoms: Array, terms: Array, points: Array) -> Array:
    """(points, terms): each term's value."""
    values, scratch = np.empty((len(points), len(terms))), np.empty(len(atoms))
    for row in range(len(points)):
        _evaluate(atoms, terms, points[row], scratch, values[row])
    return values


@inlined
def _sums(
    atoms: Array, terms: Array, coefficients: Array, point: Array, work: Array, out: Array
) -> None:
    _evaluate(atoms, terms, point, work[0], work[1])
    for state in range(coefficients.shape[1]):
        out[state] = 0.0
    for t in range(len(terms)):
        value = work[1, t]
        for state in range(coefficients.shape[1]):
            out[state] += coefficients[t, state] * value


@shared
def advance_one(
    atoms: Array,
    terms: Array,
    coefficients: Array,
    substeps: int,
    features: Array,
    work: Array,
    out: Array,
) -> None:
    """One prediction. With `substeps` the sums are a field, and RK4 follows it for unit time.

    In Python, a last axis of samples on `features`, `work` and `out` makes many predictions.
    """
    if substeps == 0:
        _sums(atoms, terms, coefficients, features, work, out)
        return
    n, step = coefficients.shape[1], 1 / substeps
    point, slope, total = work[2], work[3], work[4]
    for i in range(len(features)):
        point[i] = features[i]
    for i in range(n):
        out[i] = features[i]
    for _ in range(substeps):
        for stage in range(4):
            for i in range(n):
                point[i] = out[i] + step * slope[i] / (1 if stage == 3 else 2) if stage else out[i]
            _sums(atoms, terms, coefficients, point, work, slope)
            for i in range(n):
                total[i] = total[i] + slope[i] * (1 if stage == 3 else 2) if stage else slope[i]
        for i in range(n):
            out[i] += step / 6 * total[i]


@Loop
def advance(
    atoms: Array, terms: Array, coefficients: Array, substeps: int, features: Array
) -> Array:
    """(samples, n): the prediction from each row of `features`. `coefficients` is (terms, n)."""
    out = np.empty((len(features), coefficients.shape[1]))
    work = np.empty((5, max(len(atoms), len(terms), features.shape[1])))
    for row in range(len(features)):
        advance_one(atoms, terms, coefficients, substeps, features[row], work, out[row])
    return out


@Loop
def run(
    atoms: Array,
    terms: Array,
    coefficients: Array,
    substeps: int,
    history: int,
    input_lags: Array,
    states: Array,
    inputs: Array,
    rows: Array,
) -> None:
    """Overwrite each of the rising `rows` of `states` with its prediction from the rows before."""
    n, m = states.shape[1], inputs.shape[1]
    features = np.empty(n * history + m * len(input_lags))
    work = np.empty((5, max(len(atoms), len(terms), len(features))))
    for row in rows:
        for lag in range(history):
            for i in range(n):
                features[lag * n + i] = states[row - 1 - lag, i]
        for lag in range(len(input_lags)):
            for i in range(m):
                features[n * history + lag * m + i] = inputs[row - input_lags[lag], i]
        advance_one(atoms, terms, coefficients, substeps, features, work, states[row])
