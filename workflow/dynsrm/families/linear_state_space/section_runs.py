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
    scale: Array,
    jacobian: Array,
) -> tuple[Array, Array]:
    """The outputs C·(x, u) and the states of x⁺ = A·x + bᵀ·u, over the segments between `edges`.

    `blocks` is (4, sections), and `slopes` holds its derivatives in each section's two angles.
    If `jacobian` has rows, it receives each output's derivatives, times `scale`: in the angles,
    in b, in C, and in the segment's start.
    """
    half, size, m, n = blocks.shape[1], starts.shape[1], inputs.shape[1], len(c)
    outputs, states = np.empty((len(inputs), n)), np.empty((len(inputs), size))
    x, at_c = np.empty((1, size)), size * (m + 1)
    # Two rows of the states' derivatives for the angles, for each input, and for the start.
    tangents = np.empty((2 * m + 4, size))
    for segment in range(len(starts)):
        x[0] = starts[segment]
        tangents[:] = 0
        tangents[-2, :half] = tangents[-1, half:] = 1
        for t in range(edges[segment], edges[segment + 1]):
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
                        at = j * half + (c.size if j >= 2 * m + 2 else 0)
                        for k in range(half):
                            row[at + k] = (
                                c[o, k] * tangents[j, k] + c[o, half + k] * tangents[j, half + k]
                            )
                    for i in range(size):
                        row[own + i] = x[0, i]
                    for j in range(m):
                        row[own + size + j] = inputs[t, j]
                    for p in range(len(scale)):
                        row[p] *= scale[p]
                _advance(blocks, tangents)
                for k in range(half):
                    first, second = x[0, k], x[0, half + k]
                    for j in range(2):
                        tangents[j, k] += slopes[j, 0, k] * first + slopes[j, 1, k] * second
                        tangents[j, half + k] += slopes[j, 2, k] * first + slopes[j, 3, k] * second
                    for j in range(m):
                        tangents[2 * j + 2, k] += inputs[t, j]
                        tangents[2 * j + 3, half + k] += inputs[t, j]
            _advance(blocks, x)
            for j in range(m):
                for i in range(size):
                    x[0, i] += b[j, i] * inputs[t, j]
    return outputs, states
