"""Choosing few columns for a regression: forward selection, then backward elimination."""

import math
from collections.abc import Callable, Iterable
from typing import Any, Literal

import numpy as np

from dynsrm.compute.arrays import Array

Criterion = Literal["aic", "bic", "validation"]

# A column with less than this share of its length outside the chosen ones' span adds nothing.
COLLINEAR = 1e-8
# A running sum of squares is computed afresh once it has shrunk to this share.
STALE = 1e-3
# The search goes on for this many terms past its best, since a term may pay only with another.
PATIENCE = 25


def compress(parts: Iterable[Array]) -> Array:
    """A triangular matrix with the same least-squares problems as the stacked `parts`."""
    triangle: Any = None
    for part in parts:
        triangle = np.linalg.qr(part if triangle is None else np.vstack([triangle, part]), mode="r")
    return triangle


def least_squares(columns: Array, target: Array) -> Array:
    lengths = np.maximum(np.linalg.norm(columns, axis=0), 1e-300)
    return np.linalg.lstsq(columns / lengths, target, rcond=1e-13)[0] / lengths


def price(criterion: Criterion, count: int) -> float:
    """What a term must gain in count·log(squared error)."""
    return math.log(count) if criterion == "bic" else 2.0


def select_columns(
    columns: Array,
    target: Array,
    count: int,
    criterion: Criterion,
    most: int,
    exact: float,
    held: tuple[Array, Array] | None = None,
) -> list[int]:
    """At most `most` columns that explain `target`, from a compressed problem of `count` samples.

    A residual of the share `exact` of the target counts as none. `held` is the same problem for
    other samples, whose error decides under `validation`.
    """
    floor = exact**2 * float(target @ target) + 1e-300
    cost = price(criterion, count)

    def score(squares: float, size: int) -> float:
        # The last term is the small-sample correction of AICc.
        return (
            count * math.log(max(squares, floor)) + cost * size + 2 * size**2 / max(count - size, 1)
        )

    path, squares = _forward(
        columns, target, min(most + PATIENCE, max(count // 2, 1)), floor, score
    )
    if held is not None:
        errors = [
            np.sum(
                (held[0][:, path[:size]] @ least_squares(columns[:, path[:size]], target) - held[1])
                ** 2
            )
            for size in range(len(path) + 1)
        ]
        path = path[: int(np.argmax(np.less_equal(errors, 1.01 * min(errors) + floor)))]
    else:
        path = path[: int(np.argmin([score(value, size) for size, value in enumerate(squares)]))]

    # An early pick may only have stood in for later ones, so `most` too applies on the way back.
    while path:
        basis, triangle = np.linalg.qr(columns[:, path])
        inverse, fitted = np.linalg.inv(triangle), basis.T @ target
        rest = float(np.sum((target - basis @ fitted) ** 2))
        rises = (inverse @ fitted) ** 2 / (inverse**2).sum(axis=1)
        pays = score(rest + rises.min(), len(path) - 1) >= score(rest, len(path))
        if pays and len(path) <= most:
            break
        del path[int(rises.argmin())]
    return sorted(path)


def _forward(
    columns: Array, target: Array, most: int, floor: float, score: Callable[[float, int], float]
) -> tuple[list[int], list[float]]:
    """The columns in the order picked, and the squared error before each and after the last."""
    rest, residual = columns / np.maximum(np.linalg.norm(columns, axis=0), 1e-300), target.copy()
    # Directions that are chosen, and not yet taken out of `rest`: that would be most of the work.
    pending = np.empty((0, len(target)))
    lengths = measured = np.einsum("ij,ij->j", rest, rest)
    correlations = residual @ rest
    path: list[int] = []
    squares, best, refreshed = [float(target @ target)], 0, 0
    while len(path) < min(most, best + PATIENCE) and squares[-1] > floor:
        open_ = measured > COLLINEAR**2
        open_[path] = False
        if (lengths < STALE * measured)[open_].any() or squares[-1] < STALE * squares[refreshed]:
            rest, pending, refreshed = rest - pending.T @ (pending @ rest), pending[:0], len(path)
            lengths = measured = np.einsum("ij,ij->j", rest, rest)
            correlations = residual @ rest
            open_ &= measured > COLLINEAR**2
        gains = np.where(open_, correlations**2 / np.maximum(lengths, 1e-300), 0)
        if gains.max() <= 0:
            break
        # Of equals, the first is the simplest.
        path.append(int(np.argmax(gains >= gains.max() * (1 - 1e-12))))
        direction = rest[:, path[-1]] - (pending @ rest[:, path[-1]]) @ pending
        direction /= np.linalg.norm(direction)
        overlaps, gained = direction @ rest, direction @ residual
        residual -= gained * direction
        lengths, correlations = lengths - overlaps**2, correlations - gained * overlaps
        pending = np.vstack([pending, direction])
        squares.append(float(residual @ residual))
        if score(squares[-1], len(path)) < score(squares[best], best):
            best = len(path)
    return path, squares
