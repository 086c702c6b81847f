"""How far an expansion's nonzero coefficients may be off."""

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.data.samples import Lags
from dynsrm.data.segments import Segments, evenly
from dynsrm.families.sparse.expansion import Expansion
from dynsrm.families.sparse.refinement import as_parametric
from dynsrm.solvers.multiple_shooting import FreeRunError
from dynsrm.solvers.uncertainty import Uncertainty, uncertainty, without_starts

# Past this many derivatives, fewer rows are used, which only widens the intervals.
MOST_VALUES = 1_000_000


def of_one_step(model: Expansion, lags: Lags, features: Array, targets: Array) -> Uncertainty:
    theta = model.coefficients[np.nonzero(model.coefficients)]
    rows = slice(max(MOST_VALUES // (targets.shape[1] * len(theta)), 1))
    jacobian = as_parametric(model, lags).jacobians(theta, features[rows])[1]
    residuals = model.predictions(features[rows]) - targets[rows]
    return uncertainty(jacobian, residuals, np.array([0, len(residuals)]), len(theta))


def of_free_runs(model: Expansion, lags: Lags, segments: Segments) -> Uncertainty:
    theta, n = model.coefficients[np.nonzero(model.coefficients)], len(model.coefficients)
    every = np.arange(len(segments.lengths))
    most = MOST_VALUES // (n * (len(theta) + n) * int(segments.lengths.max()))
    segments = segments.keep(np.isin(every, evenly(every, most)))
    error, starts = FreeRunError(as_parametric(model, lags), segments), segments.edges[:-1]
    jacobian = error.jacobian(theta, segments.states[starts])
    residuals = error.residuals(theta, segments.states[starts])[:, None]
    if np.abs(jacobian).max() < 1e100:
        residuals = without_starts(residuals, jacobian[:, len(theta) :], segments.edges * n)
    unread = ~np.isfinite(segments.states) if segments.read is None else ~segments.read
    unread[segments.time < lags.history * (lags.history > 1)] = True
    residuals = np.where(unread, np.nan, residuals.reshape(-1, n))
    return uncertainty(
        jacobian.reshape(*residuals.shape, -1), residuals, segments.edges, len(theta)
    )
