"""Standard errors of a least-squares fit whose residuals may be correlated."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from dynsrm.compute.arrays import Array

MOST_LAGS = 20
# With this many segments, their disagreement is a second estimate, and the larger one counts.
MANY_SEGMENTS = 10
# A combination of parameters with under this share of their own effects has none.
NO_EFFECT, INVOLVED = 1e-6, 1e-3


@dataclass(frozen=True)
class Uncertainty:
    """`errors` is infinite for the parameters that the data leave open.

    Those that share a number above 0 in `groups` can stand in for each other.
    """

    errors: Array
    groups: Array
    freedom: float

    def arrays(self) -> dict[str, Array]:
        return {"errors": self.errors, "groups": self.groups, "freedom": np.array([self.freedom])}


def without_starts(columns: Array, starts: Array, edges: Array) -> Array:
    """What is left of the `columns` once each segment's own columns in `starts` are fitted."""
    left = columns.copy()
    for first, end in pairwise(edges) if starts.shape[1] else ():
        own = starts[first:end]
        basis, sizes, _ = np.linalg.svd(own / column_norms(own), full_matrices=False)
        basis = basis[:, sizes > 1e-9]
        left[first:end] -= basis @ (basis.T @ columns[first:end])
    return left


def column_norms(matrix: Array) -> Array:
    return np.sqrt(np.einsum("ij,ij->j", matrix, matrix)) + 1e-300


def uncertainty(jacobian: Array, residuals: Array, edges: Array, shared: int) -> Uncertainty:
    """Of the first `shared` parameters. Each segment has its own copy of the others.

    `residuals` is (rows, signals), with NaN for no reading, and `jacobian` is (rows, signals, ·).
    Segment b has the rows from `edges[b]`. The covariance is a sandwich, around the residuals'
    own covariance as an autoregression of each signal describes it.
    """
    rows, signals = residuals.shape
    flat, seen = jacobian.reshape(rows * signals, -1), ~np.isnan(residuals)
    own = flat[:, shared:]
    starts = np.count_nonzero(np.add.reduceat(np.abs(own), edges[:-1] * signals)) if own.size else 0
    freedom = seen.sum() - shared - starts
    bounded = all(np.abs(values).max(initial=0) < 1e100 for values in (flat, residuals[seen]))
    if not shared or freedom < 1 or not bounded:
        return Uncertainty(np.full(shared, np.inf), np.zeros(shared), 1)
    norms = column_norms(flat[:, :shared])
    reduced = without_starts(flat[:, :shared] / norms, own, edges * signals)
    left, sizes, right = np.linalg.svd(reduced, full_matrices=False)
    told = sizes > NO_EFFECT
    # How far each residual moves each parameter.
    influence = (left[:, told] / sizes[told] @ right[told]).reshape(rows, signals, shared)
    owner = np.repeat(np.arange(len(edges) - 1), np.diff(edges))
    shocks, effects = np.zeros(residuals.shape), np.zeros(influence.shape)
    for at in range(signals):
        read = seen[:, at]
        shocks[read, at], effects[read, at] = _as_shocks(
            residuals[read, at], influence[read, at], owner[read]
        )
    counts = np.maximum(seen.T.astype(float) @ seen, 1)
    together = shocks.T @ shocks / np.sqrt(np.outer(counts.diagonal(), counts.diagonal()))
    variances = np.einsum("tip,tip->p", together @ effects, effects) * seen.sum() / freedom
    if (count := len(edges) - 1) >= MANY_SEGMENTS:
        moves = np.add.reduceat(
            np.einsum("ti,tip->tp", np.nan_to_num(residuals), influence), edges[:-1]
        )
        variances = np.maximum(variances, (moves**2).sum(axis=0) * count / (count - 1))
    groups = _groups(right[~told])
    return Uncertainty(np.where(groups > 0, np.inf, np.sqrt(variances) / norms), groups, freedom)


def _as_shocks(residuals: Array, influence: Array, owner: Array) -> tuple[Array, Array]:
    """The white shocks behind the `residuals`, and each shock's influence through all of them."""
    from scipy.linalg import solve_banded, solve_toeplitz

    count, lags = len(residuals), range(min(MOST_LAGS, len(residuals) // 10) + 1)
    sums = np.array(
        [(residuals[k:] * residuals[: count - k]) @ (owner[k:] == owner[: count - k]) for k in lags]
    )
    best, weights = 0.0, np.ones(1)
    for order in lags[1:] if sums[0] > 0 else ():
        found = solve_toeplitz(sums[:order], sums[1 : order + 1])
        left = max(1 - found @ sums[1 : order + 1] / sums[0], 1e-300)
        if (score := count * np.log(left) + order * np.log(count)) < best:
            best, weights = score, np.append(1, -found)
    if len(weights) == 1:
        return residuals, influence
    # Row k holds the weight of the residual k rows back, within its own segment.
    back = np.arange(count) - np.arange(len(weights))[:, None]
    band = weights[:, None] * ((back >= 0) & (owner[back] == owner))
    effects = solve_banded((0, len(weights) - 1), band[::-1], influence)
    return (band * residuals[back]).sum(axis=0), effects


def _groups(idle: Array) -> Array:
    """Parameters share a group if the `idle` directions, which change nothing, link them."""
    linked = np.abs(idle.T @ idle) > INVOLVED**2
    groups = np.zeros(len(linked))
    for at in np.flatnonzero(linked.diagonal()):
        members = linked[at] & linked.diagonal()
        groups[members | np.isin(groups, groups[members & (groups > 0)])] = at + 1
    return groups
