"""The compiled loop of a block-diagonal model: its free runs, and their Jacobian.

Section k has the states k and k + sections, so that the inner loops run over adjacent numbers.
"""

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.compute.compilation import CompiledLoop, inlined


@inlined
def _advance(blocks: Array, values: Array) -> None:
    """Multiply each of the rows of `values` by A."""
    half = blocks.shape[1]
    for j in range(len(values)):
        for k in range(half):
            # Adding 1e-100 keeps a response that dies away from becoming a slow denormal number.
            first, second = values[j, k], values[j, half + k]
            values[j, k] = blocks[0, k] * first + blocks[1, k] * second + 1e-100
            values[j, half + k] = blocks[2, k] * first + blocks[3, k] * second + 1e-100


@CompiledLoop
def run_sections(
    blocks: Array,
    slopes: Array,
    b: Array,
    c: Array,
    starts: Array,
    edges: Array,
    inputs: Array,
    features: Array,
    each: int,
    scale: Array,
    jacobian: Array,
) -> tuple[Array, Array]:
    """The outputs C·(x, u) and the states of x⁺ = A·x + bᵀ·u, over the segments between `edges`.

    `blocks` is (ends, 4, sections), and `slopes` holds its derivatives in each section's two
    angles. With two ends, A lies between them, at the share that the last feature gives.
    If `jacobian` has rows, it receives each output's derivatives, times `scale`: in the angles,
    in b, in C, in the weights with which the inputs hold `each` of their `features`, and
    in the segment's start.
    """
    half, size, m, n = blocks.shape[2], starts.shape[1], inputs.shape[1], len(c)
    outputs, states = np.empty((len(inputs), n)), np.empty((len(inputs), size))
    x, current, ends = np.empty((1, size)), blocks[0].copy(), len(blocks)
    at_c = size * (m + ends)
    # Two rows of the states' derivatives for each end, for each input, and for the start.
    tangents = np.empty((2 * (ends + m + 1), size))
    by_weights, at_weights = np.empty((each * (m - 1), size)), at_c + c.size
    for segment in range(len(starts)):
        # Assigning an array would compile Numba's message about shapes, which takes seconds.
        for i in range(size):
            x[0, i] = starts[segment, i]
        tangents[:] = by_weights[:] = 0
        tangents[-2, :half] = tangents[-1, half:] = 1
        for t in range(edges[segment], edges[segment + 1]):
            if ends > 1:
                for j in range(4):
                    for k in range(half):
                        current[j, k] = blocks[0, j, k] + features[t, -1] * (
                            blocks[1, j, k] - blocks[0, j, k]
                        )
            for i in range(size):
                states[t, i] = x[0, i]
            for o in range(n):
                total = 0.0
                for i in range(size):
                    total += c[o, i] * x[0, i]
                for j in range(m):
                    total += c[o, size + j] * inputs[t, j]
                outputs[t, o] = total
            if len(jacobian):
                for o in range(n):
                    row, own = jacobian[t * n + o], at_c + o * (size + m)
                    row[at_c:] = 0
                    for j in range(len(tangents)):
                        at = j * half + (c.size + len(by_weights) if j >= 2 * (ends + m) else 0)
                        for k in range(half):
                            row[at + k] = (
                                c[o, k] * tangents[j, k] + c[o, half + k] * tangents[j, half + k]
                            )
                    for i in range(size):
                        row[own + i] = x[0, i]
                    for j in range(m):
                        row[own + size + j] = inputs[t, j]
                    for f in range(len(by_weights)):
                        total = c[o, size + f // each] * features[t, f]
                        for i in range(size):
                            total += c[o, i] * by_weights[f, i]
                        row[at_weights + f] = total
                    for p in range(len(scale)):
                        row[p] *= scale[p]
                _advance(current, tangents)
                _advance(current, by_weights)
                for f in range(len(by_weights)):
                    j, feature = f // each, features[t, f]
                    for i in range(size):
                        by_weights[f, i] += b[j, i] * feature
                for j in range(2 * ends):
                    share = 1.0 if ends == 1 else features[t, -1] if j > 1 else 1 - features[t, -1]
                    for k in range(half):
                        first, second = share * x[0, k], share * x[0, half + k]
                        tangents[j, k] += slopes[j, 0, k] * first + slopes[j, 1, k] * second
                        tangents[j, half + k] += slopes[j, 2, k] * first + slopes[j, 3, k] * second
                for j in range(m):
                    for k in range(half):
                        tangents[2 * (ends + j), k] += inputs[t, j]
                        tangents[2 * (ends + j) + 1, half + k] += inputs[t, j]
            _advance(current, x)
            for j in range(m):
                for i in range(size):
                    x[0, i] += b[j, i] * inputs[t, j]
    return outputs, states
