"""Recognising trials that are alike because they are neighbours: a subject, a day, or drift.

Withholding a claim never makes a false one more likely, so this may look at any data.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.data.origin import Origin
from dynsrm.data.samples import Samples
from dynsrm.data.trajectories import Trajectories
from dynsrm.dynamics.predictions import step_losses
from dynsrm.losses import Loss
from dynsrm.model.model import Model

# The normal quantiles of how often independent trials may be flagged: 10⁻³ for all the parts
# together, which has the most power, and 10⁻⁴ for each alone.
QUANTILE, PART_QUANTILE = 3.09, 3.72
FEWEST_UNITS = 4


def judged_by_order(
    model: Model, train: Trajectories, test: Trajectories, loss: Loss, origin: Origin
) -> list[Trajectories]:
    """Both, no longer independent if nobody vouched for that and their losses speak against it."""
    parts = [train, test]
    origins = (origin, origin.test or origin)
    doubted = [i for i, part in enumerate(parts) if part.independent and origins[i].unvouched]
    if reason := why_ordered(model, [parts[i] for i in doubted], loss):
        for index in doubted:
            parts[index] = replace(parts[index], independent=False, dependence=reason)
    return parts


def why_ordered(model: Model, parts: Sequence[Trajectories], loss: Loss) -> str | None:
    """Why the units of `parts` are not independent, if neighbours in them have similar losses.

    Each part must be in its file's order. They are tested one by one, and together.
    """
    found = [_serial_sum(_unit_losses(model, part, loss)) for part in parts]
    together = sum(excess for excess, _ in found) > QUANTILE * math.sqrt(sum(v for _, v in found))
    if not (together or any(excess > PART_QUANTILE * math.sqrt(v) for excess, v in found)):
        return None
    grouped = any(part.groups is not None for part in parts)
    units, wider = ("groups", "wider ") if grouped else ("trials", "")
    return (
        f"The errors depend on the order of the {units}: neighbours are more alike than chance "
        "allows, as with blocks of subjects or days, or with drift. Name each trial's "
        f"{wider}subject or day with `group` (`groups` in Python). If the {units} are independent, "
        "and were only sorted afterwards, set `independent: true`."
    )


def _unit_losses(model: Model, data: Trajectories, loss: Loss) -> Array:
    if data.unit_count < FEWEST_UNITS or not (data.age >= model.history).any():
        return np.empty(0)
    samples = Samples(data, model.lags)
    units = np.unique(data.units[data.owner[samples.rows]], return_inverse=True)[1]
    return np.bincount(units, step_losses(model.dynamics, samples, loss)) / np.bincount(units)


def _serial_sum(values: Array) -> tuple[float, float]:
    """The sum of the products of neighbours' standardised ranks, less its mean; and its variance.

    Both are those of a random order (Wald and Wolfowitz). The variance is a slight overestimate.
    """
    count = len(values)
    _, codes, ties = np.unique(values, return_inverse=True, return_counts=True)
    if count < FEWEST_UNITS or len(ties) < 2:
        return 0.0, 0.0
    ranks = (np.cumsum(ties) - ties / 2)[codes]
    scores = (ranks - ranks.mean()) / ranks.std()
    return float(scores[1:] @ scores[:-1]) + 1, count - 1.0
