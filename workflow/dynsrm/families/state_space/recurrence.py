"""The compiled loop that training spends its time in: a network's free runs and their Jacobian.

Its parameters are the `network`'s M, V, W, C and K, row by row. Tracing could derive this loop,
but would carry every parameter's derivative through every product, at several times the cost.
"""

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.compute.compilation import CompiledLoop, inlined, subroutine
from dynsrm.compute.interpreter import index


@subroutine
def _unpack(
    theta: Array, order: int, units: int, outputs: int, width: int
) -> tuple[Array, Array, Array, Array, Array]:
    a = order * width
    b = a + order * units
    c = b + units * width
    d = c + outputs * width
    return (
        theta[:a].reshape(order, width),
        theta[a:b].reshape(order, units),
        theta[b:c].reshape(units, width),
        theta[c:d].reshape(outputs, width),
        theta[d:].reshape(order, outputs),
    )


@subroutine
def _dot(matrix: Array, row: int, vector: Array) -> float:
    total = 0.0
    for j in range(matrix.shape[1]):
        total += matrix[row, j] * vector[j]
    return total


@inlined
def _transition(
    m: Array, v: Array, w: Array, cubic: int, z: Array, hidden: Array, slopes: Array, out: Array
) -> None:
    for h in range(len(w)):
        drive = _dot(w, h, z)
        if h < cubic:
            hidden[h], slopes[h] = drive * drive * drive / 30, drive * drive / 10
        else:
            root = np.sqrt(1 + drive * drive)
            hidden[h], slopes[h] = root - 1, drive / root
    for i in range(len(m)):
        out[i] = _dot(m, i, z) + _dot(v, i, hidden)


@inlined
def _linearise(m: Array, v: Array, w: Array, slopes: Array, out: Array) -> None:
    for i in range(len(m)):
        for j in range(len(m)):
            out[i, j] = m[i, j]
        for h in range(len(w)):
            weight = v[i, h] * slopes[h]
            for j in range(len(m)):
                out[i, j] += weight * w[h, j]


@inlined
def _multiply(matrix: Array, past: Array, out: Array) -> None:
    """out = matrix·past. Adding three rows in one pass spares most of the stores."""
    last = len(past) - 1
    for i in range(len(out)):
        for j in range(0, len(past), 3):
            k, h = min(j + 1, last), min(j + 2, last)
            a, b, c = matrix[i, j], matrix[i, k] * (j + 1 <= last), matrix[i, h] * (j + 2 <= last)
            if j:
                for p in range(out.shape[1]):
                    out[i, p] += a * past[j, p] + b * past[k, p] + c * past[h, p]
            else:
                # The small term keeps a start that is forgotten from becoming a slow denormal.
                for p in range(out.shape[1]):
                    out[i, p] = a * past[0, p] + b * past[k, p] + c * past[h, p] + 1e-100


@CompiledLoop
def shoot(
    theta: Array,
    units: int,
    cubic: int,
    starts: Array,
    edges: Array,
    measured: Array,
    inputs: Array,
    limits: Array,
    jacobian: Array,
    columns: Array,
) -> tuple[Array, Array]:
    """The residuals and the hidden states of a free run over each segment between `edges`.

    A measurement at one of its sensor's `limits` only says that the truth is beyond, and NaN
    says nothing. If `jacobian` has rows, it receives those `columns` of each residual's
    derivatives in θ and its start.
    """
    order, outputs = starts.shape[1], measured.shape[1]
    width = order + inputs.shape[1] + 1
    m, v, w, c, k = _unpack(theta, order, units, outputs, width)
    at_v, at_w = m.size, m.size + v.size
    at_c = at_w + w.size
    at_k, size, sensitive = at_c + c.size, len(theta) + order, len(jacobian) > 0
    residuals, states = np.empty(measured.shape), np.empty((len(measured), order))
    z, following = np.ones(width), np.empty(order)
    hidden, slopes, transition = np.empty(units), np.empty(units), np.empty((order, order))
    past, present = np.empty((order, size)), np.empty((order, size))
    rows, seen = np.empty((outputs, size)), np.empty(outputs)
    for segment in range(len(starts)):
        past[:] = 0
        for i in range(order):
            z[i] = starts[segment, i]
            past[i, len(theta) + i] = 1
        for t in range(edges[segment], edges[segment + 1]):
            for i in range(order):
                states[t, i] = z[i]
            for i in range(inputs.shape[1]):
                z[order + i] = inputs[t, i]
            _transition(m, v, w, cubic, z, hidden, slopes, following)
            for o in range(outputs):
                error = _dot(c, o, z) - measured[t, o]
                censored = (measured[t, o] >= limits[1, o] and error > 0) or (
                    measured[t, o] <= limits[0, o] and error < 0
                )
                censored |= np.isnan(measured[t, o])
                residuals[t, o], seen[o] = (0.0, 0.0) if censored else (error, 1.0)
                for i in range(order):
                    following[i] -= k[i, o] * residuals[t, o]
            if sensitive:
                _multiply(c, past, rows)
                _linearise(m, v, w, slopes, transition)
                for o in range(outputs):
                    for j in range(width):
                        rows[o, index(at_c + o * width + j)] += z[j]
                    for p in range(len(columns)):
                        jacobian[index(t * outputs + o), p] = seen[o] * rows[o, index(columns[p])]
                    for i in range(order):
                        for j in range(order):
                            transition[i, j] -= seen[o] * k[i, o] * c[o, j]
                _multiply(transition, past, present)
                for i in range(order):
                    for j in range(width):
                        present[i, index(i * width + j)] += z[j]
                    for h in range(units):
                        present[i, index(at_v + i * units + h)] += hidden[h]
                        weight = v[i, h] * slopes[h]
                        for j in range(width):
                            present[i, index(at_w + h * width + j)] += weight * z[j]
                    for o in range(outputs):
                        present[i, index(at_k + i * outputs + o)] -= residuals[t, o]
                        weight = seen[o] * k[i, o]
                        for j in range(width):
                            present[i, index(at_c + o * width + j)] -= weight * z[j]
                past, present = present, past
            for i in range(order):
                z[i] = following[i]
    return residuals.ravel(), states
