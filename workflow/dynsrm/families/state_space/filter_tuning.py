"""The noise around a network, which decides how its filter starts a free run."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.data.segments import Segments, evenly
from dynsrm.dynamics.filtered import Filtered
from dynsrm.families.linear_state_space.noise import PROCESS_NOISES, trial_error
from dynsrm.families.state_space.network import Network

TRIED_MEMBERS, TRACKED_ROWS = 2, 1500
# A sensor's variance lies between the residuals' own, at 0, and that of their white part, at 1.
TRUST = (0.0, 0.5, 1.0)
# The power of the squared error one step ahead, beside that of free runs.
ONE_STEP_WEIGHT = 0.25


def tune_filters(networks: Sequence[Network], segments: Segments, warmup: int) -> list[Filtered]:
    """A filter's prior is its training states' Gaussian, and its noise the best of a grid.

    The residuals of free runs are mostly drift where sensors are good. Taken for the sensors'
    noise, they would keep a short warm-up from revealing a speed.
    """
    priors, variances = [], []
    for network in networks:
        residuals, states = network.run(segments)
        covariance = np.atleast_2d(np.cov(states.T))
        priors.append(np.vstack([states.mean(axis=0), covariance + 1e-9 * np.eye(len(covariance))]))
        residuals = residuals.reshape(segments.states.shape)
        whole = np.mean(residuals**2, axis=0)
        white = np.mean(np.diff(residuals, axis=0)[segments.time[1:] > 0] ** 2, axis=0) / 2
        variances.append(np.array([whole, np.fmin(white, whole)]) + 1e-14)
    chosen = evenly(np.arange(len(segments.lengths)), TRACKED_ROWS // 50)
    lengths = np.minimum(segments.lengths[chosen], TRACKED_ROWS // len(chosen))
    part = Segments.of(segments.states, segments.inputs, segments.edges[chosen], lengths)
    settled = part.time >= min(10, part.time.max())

    def noise(member: int, trust: float, share: float) -> Array:
        whole, white = variances[member]
        sensors = whole * (white / whole) ** trust
        return np.append(share * sensors.mean(), sensors)

    def error(model: Filtered) -> float:
        misses = (model.track(part.states, part.inputs, lengths) - part.states)[settled]
        one_step = np.nan_to_num(np.mean(misses**2), nan=np.inf)
        return float(trial_error(model, segments, warmup) * one_step**ONE_STEP_WEIGHT)

    @cache
    def score(trust: float, share: float) -> float:
        tried = range(min(TRIED_MEMBERS, len(networks)))
        filters = (Filtered(networks[i], priors[i], noise(i, trust, share)) for i in tried)
        return float(np.prod([min(error(each), 1e6) for each in filters]))

    whole, white = variances[0]
    levels = TRUST if (white < whole / 2).any() else TRUST[:1]
    trust = min(levels, key=lambda trust: score(trust, PROCESS_NOISES[1]))
    share = min(PROCESS_NOISES, key=lambda share: score(trust, share))
    return [Filtered(each, priors[i], noise(i, trust, share)) for i, each in enumerate(networks)]
