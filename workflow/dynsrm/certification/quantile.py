"""An upper bound on most future scores, at the coverage that the test data support."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from dynsrm.bounds.held_out import fewest_for, tolerance_rank
from dynsrm.claims.claim import percent
from dynsrm.compute.arrays import Array

COVERAGE = 0.95


@dataclass(frozen=True)
class Quantile:
    """No bound is an infinite `value`, and `remark` then says why."""

    value: float
    coverage: float
    next_trial: float
    remark: str

    @property
    def shares(self) -> dict[str, Any]:
        return {"coverage": self.coverage, "next_trial": self.next_trial}

    @property
    def on_average(self) -> str:
        return (
            " A different promise, with no confidence attached: averaged over all the test data "
            "that could have been drawn, the next trajectory is covered with a chance of at least "
            f"{percent(math.floor(1000 * self.next_trial) / 1000)}."
        )


def upper_quantile(scores: Array, failure: float, units: str) -> Quantile:
    """Wilks's bound. `units` names what was scored, in the plural."""
    count = len(scores)
    missing = fewest_for(COVERAGE, failure) - count
    coverage, remark = COVERAGE, ""
    if missing > 0:
        coverage = math.floor(1000 * failure ** (1 / count)) / 1000
        remark = f" {missing:,} more test {units} would give {percent(COVERAGE)} coverage."
    rank = tolerance_rank(count, coverage, failure) if coverage else None
    if rank is None:
        return Quantile(math.inf, coverage, 0, f"There are too few test {units}.{remark}")
    value = float(np.partition(scores, rank - 1)[rank - 1])
    if math.isinf(value):
        remark = f"The model diverged on {np.isinf(scores).sum():,} of {count:,} test {units}."
    return Quantile(value, coverage, rank / (count + 1), remark)
