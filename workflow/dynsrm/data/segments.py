"""Training data cut into stretches for training on free runs."""

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.data.samples import Samples
from dynsrm.errors import FitError
from dynsrm.solvers.multiple_shooting import Segments

# The sensitivities of all segments are held at once: this many numbers at most.
MOST_VALUES = 20_000_000
MOST_ROWS = 20_000


def evenly(items: Array, most: int) -> Array:
    """At most `most` of the `items`, spread over them all."""
    return items[np.linspace(0, len(items) - 1, min(max(most, 1), len(items))).round().astype(int)]


def lengthening_segments(samples: Samples, steps: int, parameters: int) -> list[Segments]:
    """Short runs, which cannot stray far, then runs of about `steps`, if the data allow."""
    history = samples.lags.history
    steps = min(steps, samples.data.typical_length - history - samples.lags.feedthrough)
    if steps < 2:
        raise FitError("the trajectories are too short to train on free runs.")
    rows = min(MOST_ROWS, MOST_VALUES // (samples.outputs * (parameters + samples.outputs)))
    short = max(steps // 5, 2 * history + 2)
    return [
        _segments(samples, length, rows)
        for length in ([short, steps] if short < steps else [steps])
    ]


def _segments(samples: Samples, steps: int, most_rows: int) -> Segments:
    data, lags = samples.data, samples.lags
    # About `steps` long, and such that a typical trajectory is used to its end.
    usable = data.typical_length - lags.feedthrough
    length, ends = usable // round(usable / (lags.history + steps)), samples.rows
    steps = length - lags.history
    ends = evenly(ends[(data.age[ends] + 1) % length == 0], most_rows // length)
    rows = ends[:, None] + np.arange(1 - length, 1)
    features = lags.features(data.states, data.inputs, rows[:, lags.history :].ravel())
    acting = features[:, samples.outputs * lags.history :]
    return Segments(data.states[rows], acting.reshape(len(ends), steps, acting.shape[1]))
