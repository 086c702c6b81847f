"""GLMtron's fixed point, and least squares from there, by a quasi-Newton method for each row."""

from collections.abc import Callable

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.compute.ball import ball_multiplier, onto_ball
from dynsrm.families.glm.regression import Regression
from dynsrm.solvers.solution import Solution

MOST_STEPS = 500
FIXED_POINT_ACCURACY = 1e-7
# As a share of the way from the fixed point, which is about as long as the statistical error.
REFINING_ACCURACY = 0.01
# A share of the samples first gives a start and the curvatures, at that share of the cost.
THINNING = 8
FEWEST_SAMPLES_PER_FEATURE = 100


def solve_fixed_point(regression: Regression, cap: float) -> Solution[tuple[Array, Array]]:
    """Minimise the convex surrogate over ‖Θ‖_F ≤ cap. Returns Θ and each row's curvature."""
    return _fixed_point(regression, cap, FIXED_POINT_ACCURACY)


def _fixed_point(
    regression: Regression, cap: float, accuracy: float
) -> Solution[tuple[Array, Array]]:
    count, width = regression.features.shape
    covariance, rows = regression.covariance, regression.targets.shape[1]
    floor = np.diag(1e-12 * covariance.diagonal() + 1e-100)
    if regression.slope < 1 and count >= THINNING * FEWEST_SAMPLES_PER_FEATURE * width:
        thinned = Regression(
            np.ascontiguousarray(regression.features[::THINNING]),
            regression.targets[::THINNING].copy(),
            regression.slope,
        )
        theta, curvatures = _fixed_point(thinned, cap, 1e-3).value
        # The thinned samples' own covariance is swapped for the true one.
        root, thinned_root = (
            np.linalg.cholesky(c + floor) for c in (covariance, thinned.covariance)
        )
        change = np.linalg.solve(thinned_root.T, root.T)
        curvatures = change.T @ curvatures @ change
    else:
        theta = np.zeros((rows, width))
        curvatures = np.tile((1 + regression.slope) / 2 * covariance + floor, (rows, 1, 1))
    return _minimise(regression.surrogate, theta, curvatures, cap, accuracy, 0 * theta)


def solve_least_squares(regression: Regression, cap: float) -> Solution[Array]:
    """The fixed point, then a descent of the squared error from it.

    The fixed point weighs samples on the link's flat side like the others, although they hold
    less information. No row's error rises unless the cap binds, and the total never does.
    """
    start = solve_fixed_point(regression, cap)
    theta, curvatures = start.value
    if regression.slope == 1:
        return start.with_value(theta)
    refined = _minimise(regression.squares, theta, curvatures, cap, REFINING_ACCURACY, theta)
    status = "converged" if start.status == "optimal" else start.status
    return Solution(refined.value[0], refined.objective, status, start.steps + refined.steps)


def _minimise(
    evaluate: Callable[[Array], tuple[Array, Array]],
    theta: Array,
    curvatures: Array,
    cap: float,
    accuracy: float,
    origin: Array,
) -> Solution[tuple[Array, Array]]:
    """BFGS on all rows at once. Only the cap couples them, so each has its own step length.

    It ends when a step is at most `accuracy` times the distance from `origin`.
    """
    objectives, gradient = evaluate(theta)
    lengths = np.ones(len(theta))
    for step in range(1, MOST_STEPS + 1):
        aim, capped = _model_minimum(theta, gradient, curvatures, cap)
        trial = theta + lengths[:, None] * (aim - theta)
        coupled = capped or np.maximum((trial**2).sum(1), (theta**2).sum(1)).sum() > cap**2
        if coupled:
            lengths[:] = lengths.min()
            trial = theta + lengths[0] * (aim - theta)
        if np.linalg.norm(trial - theta) <= accuracy * np.linalg.norm(trial - origin):
            return Solution((trial, curvatures), float(objectives.sum()), "optimal", step)
        trial_objectives, trial_gradient = evaluate(trial)
        curvatures = _bfgs(curvatures, trial - theta, trial_gradient - gradient)
        gains = objectives - trial_objectives + 1e-13 * np.abs(objectives)
        better = np.full(len(theta), gains.sum() >= 0) if coupled else gains >= 0
        theta = np.where(better[:, None], trial, theta)
        gradient = np.where(better[:, None], trial_gradient, gradient)
        objectives = np.where(better, trial_objectives, objectives)
        lengths = np.where(better, np.minimum(2 * lengths, 1), lengths / 3)
    return Solution((theta, curvatures), float(objectives.sum()), "step limit", MOST_STEPS)


def _model_minimum(
    theta: Array, gradient: Array, curvatures: Array, cap: float
) -> tuple[Array, bool]:
    """The quadratic model's minimum within the cap, and whether the cap binds.

    This projects in the curvatures' metric. Plain rescaling would converge to the wrong point.
    """
    curvatures = curvatures * (1 + 1e-13 * np.eye(theta.shape[1]))
    free = theta - np.linalg.solve(curvatures, gradient[..., None])[..., 0]
    if np.linalg.norm(free) <= cap:
        return free, False
    eigenvalues, vectors = np.linalg.eigh(curvatures)
    eigenvalues = np.maximum(eigenvalues, 1e-15 * eigenvalues.max())
    linear_terms = eigenvalues * np.einsum("jab,ja->jb", vectors, free)
    ridge = ball_multiplier(eigenvalues.ravel(), linear_terms.reshape(-1, 1), cap)
    return onto_ball(
        np.einsum("jab,jb->ja", vectors, linear_terms / (eigenvalues + ridge)), cap
    ), True


def _bfgs(curvatures: Array, steps: Array, changes: Array) -> Array:
    """Powell's damped update, which stays positive definite where a row is flat."""
    expected = np.einsum("jab,jb->ja", curvatures, steps)
    predicted, found = (steps * expected).sum(axis=1), (steps * changes).sum(axis=1)
    moved = predicted > 1e-290
    blend = np.where(
        found < 0.1 * predicted,
        0.9 * predicted / np.maximum(predicted - found, predicted / 2 + 1e-300),
        1,
    )
    changes = blend[:, None] * changes + (1 - blend[:, None]) * expected
    added = (
        moved[:, None]
        * changes
        / np.sqrt(np.where(moved, (steps * changes).sum(axis=1), 1))[:, None]
    )
    removed = moved[:, None] * expected / np.sqrt(np.where(moved, predicted, 1))[:, None]
    return curvatures + added[:, :, None] * added[:, None] - removed[:, :, None] * removed[:, None]
