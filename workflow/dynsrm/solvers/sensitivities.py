"""Forward sensitivities: the derivatives of a free run's states in the parameters."""

from dynsrm.compute.arrays import Array
from dynsrm.compute.compilation import CompiledLoop, inlined


@inlined
def carry(jacobian: Array, past: Array, present: Array) -> None:
    """present += jacobian·past, for the sensitivities of the `past` states and the `present` ones.

    Each row ends with the derivatives in the run's start, one for each present state.
    """
    width = present.shape[1]
    for i in range(len(present)):
        for j in range(len(past)):
            weight = jacobian[i, j]
            for p in range(width):
                present[i, p] += weight * past[j, p]
        # The start is soon forgotten, and denormal numbers are slow.
        for p in range(width - len(present), width):
            if abs(present[i, p]) < 1e-100:
                present[i, p] = 0


@CompiledLoop
def carry_along_lags(jacobians: Array, rows: Array, sensitivities: Array) -> None:
    """Add to each of the rising `rows` what it inherits from those before it.

    `jacobians` is (rows, n, history·n), the oldest lag first. `sensitivities` has n rows for each.
    """
    n, span = jacobians.shape[1], jacobians.shape[2]
    for sample in range(len(rows)):
        at = rows[sample] * n
        carry(jacobians[sample], sensitivities[at - span : at], sensitivities[at : at + n])
