"""How a claim scores new data."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from dynsrm.claims.claim import at_most
from dynsrm.compute.arrays import Array

# One step's loss; a trial's mean loss; and the largest error, relative to the tube, of a free run
# over one of a recording's windows or from the start of a trial.
Unit = Literal["step", "trial", "window", "run"]


@dataclass(frozen=True)
class Criterion:
    """The chance that a `unit`'s value passes `limit` is at most `certified`.

    If it is `capped`, that bounds the mean of min(value, `limit`) instead. Only `margin` times as
    much counts as refuting it, and only with at least that logarithm of `evidence`.
    """

    unit: Unit
    limit: float
    certified: float
    capped: bool = False
    margin: float = 1.0
    evidence: float = 0.0

    def scores(self, values: Array) -> Array:
        """In [0, 1]."""
        if self.capped:
            return np.minimum(values, self.limit) / self.limit
        return 1.0 * (values > self.limit)

    @property
    def level(self) -> float:
        """The mean score above which the claim is refuted."""
        return min(self.margin * self.certified / (self.limit if self.capped else 1), 1.0)

    def comparison(self, values: Array) -> str:
        """What new data show, beside what is certified."""
        if not len(values):
            return f"the data hold no whole {self.unit}"
        mean = float(self.scores(values).mean())
        units = f"{len(values):,} {self.unit}{'s' * (len(values) > 1)}"
        if self.capped:
            return (
                f"the mean loss of {units} is {mean * self.limit:.3g}, counted up to "
                f"{self.limit:.3g}; certified: {at_most(self.certified)}"
                + f", and an alarm needs {self.margin:g} times that"
                * (self.margin > 1)
            )
        event = "had a higher mean loss" if self.unit == "trial" else "left the tube"
        certified = at_most(round(100 * self.certified, 9))
        return f"{100 * mean:.3g}% of {units} {event}; certified: {certified}%"
