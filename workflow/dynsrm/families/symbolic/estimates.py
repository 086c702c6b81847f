"""A model's constants, and how well the data pin them down."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from dynsrm.compute.arrays import Array

if TYPE_CHECKING:
    import pandas as pd

NOTE = (
    "These intervals are estimates, not certificates. They assume that the equations have the "
    "right form, and do not allow for the search that chose it."
)


@dataclass(frozen=True)
class Estimates:
    """Standard `errors` on that many degrees of `freedom`. No interval passes its `limits`."""

    names: Sequence[str]
    values: Array
    errors: Array
    freedom: Array
    limits: Array | tuple[float, float] = (-np.inf, np.inf)

    def table(self, confidence: float) -> "pd.DataFrame":
        import pandas as pd
        from scipy.special import stdtrit

        reach = stdtrit(self.freedom, (1 + confidence) / 2) * self.errors
        low, high = (np.clip(self.values + side * reach, *self.limits) for side in (-1, 1))
        columns = {"value": self.values, "low": low, "high": high}
        table = pd.DataFrame(columns, index=pd.Index(list(self.names), name="parameter"))
        table.attrs.update(confidence=confidence, note=NOTE)
        return table
