"""An upper bound on most future scores, at the coverage that the test data support."""

import math

import numpy as np

from dynsrm.bounds.held_out import fewest_for, tolerance_rank
from dynsrm.claims.claim import percent
from dynsrm.compute.arrays import Array

COVERAGE = 0.95


def upper_quantile(scores: Array, failure: float, units: str) -> tuple[float, float, str]:
    """The bound, its coverage, and a remark for the user. No bound is an infinite one.

    `units` names what was scored, in the plural.
    """
    count = len(scores)
    missing = fewest_for(COVERAGE, failure) - count
    coverage, remark = COVERAGE, ""
    if missing > 0:
        coverage = math.floor(1000 * failure ** (1 / count)) / 1000
        remark = f" {missing:,} more test {units} would give {percent(COVERAGE)} coverage."
    rank = tolerance_rank(count, coverage, failure) if coverage else None
    if rank is None:
        return math.inf, coverage, f"There are too few test {units}.{remark}"
    value = float(np.partition(scores, rank - 1)[rank - 1])
    if math.isinf(value):
        remark = f"The model diverged on {np.isinf(scores).sum():,} of {count:,} test {units}."
    return value, coverage, remark
