"""The compiled loop that training spends its time in: a network's free runs and their Jacobian.

Its parameters are the `network`'s M, V, W, C and K, row by row. Tracing could derive this loop,
but would carry every parameter's derivative through every product, at several times the cost.
"""

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.compute.compilation import CompiledLoop, inlined, subroutine
from dynsrm.solvers.sensitivities import carry


@inlined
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
            total = m[i, j]
            for h in range(len(w)):
                total += v[i, h] * slopes[h] * w[h, j]
            out[i, j] = total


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
) -> tuple[Array, Array]:
    """The residuals and the hidden states of a free run over each segment between `edges`.

    A measurement at one of its sensor's `limits` only says that the truth is beyond. If `jacobian`
    has rows, it receives each residual's derivatives in θ and then in its segment's start.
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
            if sensitive:
                _linearise(m, v, w, slopes, transition)
                present[:] = 0
            for o in range(outputs):
                error = _dot(c, o, z) - measured[t, o]
                censored = (measured[t, o] >= limits[1, o] and error > 0) or (
                    measured[t, o] <= limits[0, o] and error < 0
                )
                residuals[t, o] = error = 0 if censored else error
                for i in range(order):
                    following[i] -= k[i, o] * error
                if not sensitive:
                    continue
                row = jacobian[t * outputs + o]
                row[:] = 0
                if censored:
                    continue
                for i in range(order):
                    weight = c[o, i]
                    for p in range(size):
                        row[p] += weight * past[i, p]
                    for j in range(order):
                        transition[i, j] -= k[i, o] * c[o, j]
                    for j in range(width):
                        present[i, at_c + o * width + j] = -k[i, o] * z[j]
                    present[i, at_k + i * outputs + o] = -error
                for j in range(width):
                    row[at_c + o * width + j] += z[j]
            if sensitive:
                for i in range(order):
                    for j in range(width):
                        present[i, i * width + j] = z[j]
                    for h in range(units):
                        present[i, at_v + i * units + h] = hidden[h]
                        for j in range(width):
                            present[i, at_w + h * width + j] = v[i, h] * slopes[h] * z[j]
                carry(transition, past, present)
                past, present = present, past
            for i in range(order):
                z[i] = following[i]
    return residuals.ravel(), states
