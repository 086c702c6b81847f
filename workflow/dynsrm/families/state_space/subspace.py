"""A linear state-space model, from what the past says about the future."""

from collections.abc import Callable

import numpy as np

from dynsrm.compute.arrays import Array

MOST_ROWS = 20_000
LARGEST_POLE = 0.999


def solve_subspace(
    measured: Array, inputs: Array, ages: Array, order: int, window: int, feedthrough: bool
) -> tuple[Array, Array, Callable[[Array], Array]]:
    """M and C of x⁺ = M·(x, u, 1) and y = C·(x, u, 1), and a function from rows to their states.

    The state is the part of the next `window` outputs that the last `window` rows predict, beside
    the coming inputs. `ages` counts the unbroken steps before each row.
    """
    # The window that a short piece borrows may reach into a gap.
    signals = np.nan_to_num(np.hstack([measured, inputs]))
    rows = np.flatnonzero(ages >= 2 * window) - window
    rows = rows[:: 1 + len(rows) // MOST_ROWS]

    def stacked(values: Array, rows: Array, offsets: Array) -> Array:
        return values[rows[:, None] + offsets].reshape(len(rows), -1)

    def fit(design: Array, targets: Array) -> Array:
        gram = design.T @ design
        return np.linalg.solve(gram + 1e-9 * len(design) * np.eye(len(gram)), design.T @ targets)

    back, ahead, ones = np.arange(-window, 0), np.arange(window), np.ones((len(rows), 1))
    past = stacked(signals, rows, back)
    gains = fit(
        np.hstack([past, stacked(inputs, rows, ahead), ones]), stacked(measured, rows, ahead)
    )
    gains = gains[: past.shape[1]]
    _, sizes, directions = np.linalg.svd(past @ gains, full_matrices=False)
    rank = min(order, int((sizes > 1e-9 * sizes[0]).sum()))
    projection = np.zeros((len(gains), order))
    projection[:, :rank] = gains @ directions[:rank].T / sizes[:rank] * np.sqrt(len(rows))

    def states(rows: Array) -> Array:
        """A row without a whole window behind it borrows the first that has one."""
        later = np.minimum(rows + np.maximum(window - ages[rows], 0), len(ages) - 1)
        return stacked(signals, later, back) @ projection

    design = np.hstack([states(rows), inputs[rows], ones])
    transition = fit(design, states(rows + 1)).T
    design[:, order:-1] *= feedthrough
    largest = np.abs(np.linalg.eigvals(transition[:, :order])).max()
    transition[:, :order] *= min(1, LARGEST_POLE / max(largest, 1e-9))
    return transition, fit(design, measured[rows]).T, states
