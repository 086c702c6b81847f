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
# A model whose held-out errors are within this factor of those on all rows has not overfitted.
ALIKE = 1.2


@dataclass(frozen=True)
class Calibration:
    """`model` has not seen the `held` rows of `data`, and `validation` sums up its errors there.

    Where its class holds nothing out it has seen them, which may shrink its errors by `optimism`.
    """

    model: Model
    data: Trajectories
    held: Array
    validation: Validation
    optimism: float = 1.0

    @np.errstate(over="ignore")
    def runs(self, steps: int) -> FreeRuns:
        """On all the rows, which show the tails better, unless the fit flatters those it saw."""

        def on(rows: Array) -> tuple[FreeRuns, Array]:
            runs = validation_runs(self.model, self.data, rows, steps, self.model.warmup)
            return runs, np.ma.median(np.ma.array(runs.squares, mask=np.isnan(runs.squares)), 0)

        held, usual = on(self.held)
        if self.held.all():
            return held
        pooled, overall = on(np.ones_like(self.held))
        return pooled if (usual <= ALIKE**2 * overall).all() else held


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
    factors *= calibration.optimism
    return Band(extended(shape, steps), np.pad(factors, (0, steps - len(factors)), "edge"))
