"""Telling the sensors' noise from noise that drives the system."""

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.data.samples import Samples
from dynsrm.data.segments import evenly
from dynsrm.families.sparse.expansion import Expansion
from dynsrm.families.sparse.term_search import EXPLAINED
from dynsrm.solvers.solution import Solution

MOST_PAIRS = 10_000
# Between these correlations of consecutive residuals, process noise is at work.
SENSORS_ONLY, MODEL_ERROR = -0.4, 0.2


def measurement_shares(field: Solution[Expansion], samples: Samples) -> Array:
    """For each state, the share of its one-step residuals' variance that is the sensor's.

    A sensor's error enters two consecutive residuals with opposite signs, which correlates them by
    −1/2. Process noise leaves them white. Unless the data clearly show that, the share is 1.
    """
    data, ones = samples.data, np.ones(samples.outputs)
    rows = samples.rows[data.age[samples.rows] > 1]
    if field.objective < EXPLAINED or not len(rows):
        return ones
    rows = evenly(rows, MOST_PAIRS)
    earlier, later = (
        field.value.predictions(samples.lags.features(data.states, data.inputs, at))
        - data.states[at]
        for at in (rows - 1, rows)
    )
    correlations = (earlier * later).sum(axis=0) / np.sqrt((earlier**2).sum(0) * (later**2).sum(0))
    margin = 2 / np.sqrt(len(rows))
    driven = (correlations > SENSORS_ONLY + margin) & (correlations < MODEL_ERROR - margin)
    return np.where(driven, np.clip(-2 * correlations, 0, 1), ones)
