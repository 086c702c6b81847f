"""The noise around a linear model, which decides how its filter starts a free run."""

from collections.abc import Iterator

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.data.autocorrelation import autocorrelations
from dynsrm.data.segments import Segments, evenly
from dynsrm.data.trajectories import stretches
from dynsrm.dynamics.linear_filter import LinearFilter
from dynsrm.dynamics.protocol import Dynamics

# The states' noise, as a share of their covariance times the residuals' variance.
PROCESS_NOISES = (1e-4, 1e-2, 1.0)
# Trial runs: how many, the rows that start one, and its steps.
MOST_RUNS, LONGEST_WARMUP, HORIZON = 20, 50, 300
# Residuals whose neighbours correlate by less are white.
COLOURED = 0.3


def tune_noise(
    system: Array,
    residuals: Array,
    states: Array,
    segments: Segments,
    warmup: int,
    noises: tuple[float, ...] = PROCESS_NOISES,
    shift: Array | None = None,
) -> tuple[dict[str, Array], float]:
    """The arrays of the `LinearFilter` whose trial runs do best, and their mean squared error.

    `residuals` and `states` are those of the fitted runs of `system` over the `segments`.
    """
    options = list(_filters(system, residuals, states, segments, noises))
    if shift is not None:
        options = [
            o | {"shift": np.pad(shift, (0, o["prior"].shape[1] - len(shift)))} for o in options
        ]
    errors = np.array([trial_error(LinearFilter(**each), segments, warmup) for each in options])
    best = int(np.argmin(errors))
    return options[best], float(errors[best])


@np.errstate(all="ignore")
def trial_error(model: Dynamics, segments: Segments, warmup: int) -> float:
    """The mean squared error of free runs from the segments' beginnings, and from all over them."""
    warmup = int(np.clip(segments.lengths.max() // 2, 1, min(warmup, LONGEST_WARMUP)))
    left = np.repeat(segments.lengths, segments.lengths) - segments.time
    later = (segments.time >= warmup) & (left >= np.minimum(segments.time, HORIZON))
    kinds = (np.flatnonzero(kind) for kind in (segments.time == warmup, later))
    firsts = np.concatenate([evenly(rows, MOST_RUNS) for rows in kinds])
    steps, window = np.minimum(left[firsts], HORIZON), firsts[:, None] + np.arange(-warmup, 0)
    state = model.start(segments.states[window], segments.inputs[window])
    rows = stretches(firsts, steps)
    errors = model.recursion.run(state, segments.inputs[rows], steps)[1] - segments.states[rows]
    return float(np.nan_to_num(np.mean(errors**2), nan=np.inf, posinf=np.inf))


def _filters(
    system: Array, residuals: Array, states: Array, segments: Segments, noises: tuple[float, ...]
) -> Iterator[dict[str, Array]]:
    """Each output whose residuals drift gets one more state: a disturbance that fades."""
    order, variances = states.shape[1], np.mean(residuals**2, axis=0) + 1e-14
    shares, poles = _drift(residuals, segments)
    drifting = np.flatnonzero(shares > COLOURED)
    size, extra = order + len(drifting), order + np.arange(len(drifting))
    at = np.full(len(drifting), order)
    system = np.insert(np.insert(system, at, 0, axis=0), at, 0, axis=1)
    system[extra, extra], system[size + drifting, extra] = poles[drifting], 1

    prior = np.zeros((size + 1, size))
    prior[0, :order] = states.mean(axis=0)
    prior[1 : order + 1, :order] = np.cov(states.T) + 1e-9 * np.eye(order)
    prior[1 + extra, extra] = slow = (shares * variances)[drifting]
    white = variances * np.where(shares > COLOURED, 1 - shares, 1)
    for share in noises:
        noise = np.diag(np.r_[np.zeros(order), slow * (1 - poles[drifting] ** 2), white])
        noise[:order, :order] = share * variances.mean() * prior[1 : order + 1, :order]
        yield {"system": system, "prior": prior, "noise": noise}


def _drift(residuals: Array, segments: Segments) -> tuple[Array, Array]:
    """For each output, the share and the pole of the best fit share·poleᵏ to its correlations."""
    lags = int(np.clip(segments.lengths.max() // 4, 1, HORIZON))
    correlations = np.nan_to_num(autocorrelations(residuals, lags, segments.time))
    poles = np.exp(-1 / np.geomspace(0.5, 30 * lags, 40))
    curves = poles[:, None] ** np.arange(len(correlations))
    first = np.clip(correlations[0], 0, 1)
    best = ((curves[:, :, None] * first - correlations) ** 2).sum(axis=1).argmin(axis=0)
    return np.minimum(first / poles[best], (3 + first) / 4 - 1e-9), poles[best]
