"""A hidden-state model's compiled loops: free runs, their sensitivities, and a filter.

With z = (x, u, 1):

    x⁺ = M·z + V·φ(W·z) + K·(y − C·z),    ŷ = C·z

The first `cubic` units have φ(a) = a³/30, and the others φ(a) = √(1 + a²) − 1.
The gain K serves in training only. The parameters are M, V, W, C and K, row by row.
"""

from functools import partial

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.compute.compilation import Loop, inlined, shared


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


@shared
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


# Only training calls this, and always compiled, so its sums may be reordered for speed.
@partial(Loop, fastmath={"reassoc", "contract"})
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
    hidden, slopes, gains = np.empty(units), np.empty(units), np.empty((order, order))
    now, then = np.empty((order, size)), np.empty((order, size))
    for segment in range(len(starts)):
        now[:] = 0
        for i in range(order):
            z[i] = starts[segment, i]
            now[i, len(theta) + i] = 1
        for t in range(edges[segment], edges[segment + 1]):
            for i in range(order):
                states[t, i] = z[i]
            for i in range(inputs.shape[1]):
                z[order + i] = inputs[t, i]
            _transition(m, v, w, cubic, z, hidden, slopes, following)
            if sensitive:
                _linearise(m, v, w, slopes, gains)
                then[:] = 0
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
                        row[p] += weight * now[i, p]
                    for j in range(order):
                        gains[i, j] -= k[i, o] * c[o, j]
                    for j in range(width):
                        then[i, at_c + o * width + j] = -k[i, o] * z[j]
                    then[i, at_k + i * outputs + o] = -error
                for j in range(width):
                    row[at_c + o * width + j] += z[j]
            if sensitive:
                for i in range(order):
                    for j in range(width):
                        then[i, i * width + j] = z[j]
                    for h in range(units):
                        then[i, at_v + i * units + h] = hidden[h]
                        for j in range(width):
                            then[i, at_w + h * width + j] = v[i, h] * slopes[h] * z[j]
                    for j in range(order):
                        weight = gains[i, j]
                        for p in range(size):
                            then[i, p] += weight * now[j, p]
                    # The start is soon forgotten, and denormal numbers are slow.
                    for p in range(len(theta), size):
                        if abs(then[i, p]) < 1e-100:
                            then[i, p] = 0
                now, then = then, now
            for i in range(order):
                z[i] = following[i]
    return residuals.ravel(), states


@Loop
def track(
    theta: Array,
    units: int,
    cubic: int,
    prior: Array,
    noise: Array,
    limits: Array,
    measured: Array,
    inputs: Array,
    ages: Array,
    known: int,
) -> Array:
    """Predict each row from the rows before it, with an extended Kalman filter.

    It starts afresh where `ages` is 0, from the mean and covariance in `prior`, and reads rows up
    to the age `known`. `noise` holds the process's variance, relative to that covariance, and then
    each sensor's.
    """
    order, outputs = prior.shape[1], measured.shape[1]
    width = order + inputs.shape[1] + 1
    m, v, w, c, _ = _unpack(theta, order, units, outputs, width)
    predictions, z, following = np.empty(measured.shape), np.ones(width), np.empty(order)
    hidden, slopes, gain = np.empty(units), np.empty(units), np.empty(order)
    covariance, gains = np.empty((order, order)), np.empty((order, order))
    product = np.empty((order, order))
    for t in range(len(measured)):
        if ages[t] == 0:
            for i in range(order):
                z[i] = prior[0, i]
                for j in range(order):
                    covariance[i, j] = prior[1 + i, j]
        for i in range(inputs.shape[1]):
            z[order + i] = inputs[t, i]
        for o in range(outputs):
            predictions[t, o] = min(max(_dot(c, o, z), limits[0, o]), limits[1, o])
        for o in range(outputs if ages[t] < known else 0):
            error, y = measured[t, o] - _dot(c, o, z), measured[t, o]
            if (
                np.isnan(y)
                or (y >= limits[1, o] and error < 0)
                or (y <= limits[0, o] and error > 0)
            ):
                continue
            variance = noise[1 + o]
            for i in range(order):
                gain[i] = _dot(covariance, i, c[o])
                variance += c[o, i] * gain[i]
            for i in range(order):
                z[i] += gain[i] * error / variance
                for j in range(order):
                    covariance[i, j] -= gain[i] * gain[j] / variance
        _transition(m, v, w, cubic, z, hidden, slopes, following)
        for i in range(order):
            z[i] = following[i]
        if ages[t] + 1 < known:
            _linearise(m, v, w, slopes, gains)
            for i in range(order):
                for j in range(order):
                    product[i, j] = _dot(covariance, j, gains[i])
            for i in range(order):
                for j in range(i + 1):
                    covariance[i, j] = covariance[j, i] = (
                        _dot(gains, j, product[i]) + noise[0] * prior[1 + i, j]
                    )
    return predictions
