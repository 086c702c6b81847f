"""What shapes the claims: a model's errors on data that it was not fitted to, nor is tested on.

Any shape gives a valid claim, as long as no test data went into it. A fitting one is tight.
"""

from dataclasses import dataclass

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.data.trajectories import Trajectories
from dynsrm.model.free_runs import FreeRuns
from dynsrm.model.model import Model
from dynsrm.model.validation import Validation, validation_runs
from dynsrm.model.widths import Band, extended, uncalibrated_band

SHARE_INSIDE = 0.95


@dataclass(frozen=True)
class Calibration:
    """`model` has not seen the `held` rows of `data`, and `validation` sums up its errors there."""

    model: Model
    data: Trajectories
    held: Array
    validation: Validation

    def runs(self, steps: int) -> FreeRuns:
        return validation_runs(self.model, self.data, self.held, steps, self.model.warmup)


def rising_widths(errors: Array, sizes: Array) -> Array:
    """Positive widths that never shrink along the run, from a typical error at each step."""
    return np.maximum.accumulate(np.clip(np.nan_to_num(errors, nan=np.inf), 1e-12 * sizes, sizes))


def calibrated_band(calibration: Calibration | None, sizes: Array, steps: int) -> Band:
    """For states whose ranges are `sizes`."""
    if calibration is None:
        return uncalibrated_band(sizes, steps)
    runs = calibration.runs(steps)
    with np.errstate(over="ignore"):
        shape = rising_widths(np.sqrt(runs.by_lead(runs.squares)), sizes)
    # A run that ends early counts with the steps that it has.
    scores = np.zeros((len(runs.runs), len(shape)))
    scores[runs.run, runs.lead] = runs.excess(shape).max(axis=1)
    scores = np.maximum.accumulate(scores, axis=1)
    factors = np.quantile(scores, SHARE_INSIDE, axis=0, method="higher").clip(1, 10)
    return Band(extended(shape, steps), np.pad(factors, (0, steps - len(factors)), "edge"))
