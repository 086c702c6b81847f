"""The losses, written again in CVXPY."""

import cvxpy as cp

from dynsrm.losses import Euclidean, Huber, Lp, Squared

LOSSES = {
    "euclidean": (Euclidean(), lambda e: cp.norm(e, 2, axis=1)),
    "l1": (Lp(p=1), lambda e: cp.norm(e, 1, axis=1)),
    "l1.5": (Lp(p=1.5), lambda e: cp.hstack([cp.pnorm(row, 1.5) for row in e])),
    "l4": (Lp(p=4), lambda e: cp.hstack([cp.pnorm(row, 4) for row in e])),
    "huber": (Huber(threshold=0.1), lambda e: cp.huber(cp.norm(e, 2, axis=1), 0.1) / 2),
    "huber per coordinate": (
        Huber(threshold=0.1, per_coordinate=True),
        lambda e: cp.sum(cp.huber(e, 0.1), axis=1) / 2,
    ),
    "squared": (Squared(), lambda e: cp.sum(cp.square(e), axis=1)),
}


def minimum(objective, constraints=()):
    return cp.Problem(cp.Minimize(objective), list(constraints)).solve(solver=cp.CLARABEL)
