"""What both kinds of tube must say of themselves."""

from typing import Any

import numpy as np

from dynsrm.certification.conditions import ClaimSettings
from dynsrm.compute.arrays import Array
from dynsrm.data.closed_loop import Excitation
from dynsrm.data.trajectories import Trajectories
from dynsrm.model.model import Model

MOST_NAMED = 5
ANGLES = " An angle's error goes the short way round, so whole turns are not counted."
CLOSED_LOOP = (
    " The states predict the inputs, as under feedback, so the tube holds for replayed inputs only:"
    " those logged in the same trial, which give its states away. It does not hold when a "
    "controller acts on the model's own states, not even the same controller."
)


def tube_terms(
    model: Model, half_widths: Array, test: Trajectories, settings: ClaimSettings
) -> tuple[dict[str, Any], str]:
    """The keys that every tube has but its statement, and the sentences that limit it."""
    value, (too_wide, width_remark) = float(half_widths.max()), _against_ranges(model, half_widths)
    replayed_only = settings.closed_loop or bool(Excitation.of(test, model.feedthrough).fed_back)
    keys = {
        "value": value,
        "confidence": settings.confidence,
        "vacuous": too_wide
        or (not settings.why_unbounded and value >= 2 * (model.state_bound or 0)),
        "horizon": len(half_widths),
        "warmup": model.warmup,
        "replayed_only": replayed_only,
    }
    return keys, ANGLES * bool(model.signals.angles) + CLOSED_LOOP * replayed_only + width_remark


def vacuous_states(model: Model, half_widths: Array) -> Array:
    """Whether the tube grows wider than each state's range in training."""
    ranges = model.region.ranges[: half_widths.shape[1]]
    # A constant state has no range to pass, so it is held to the widest.
    widest = np.where(ranges > 0, ranges, ranges.max())
    return np.asarray((half_widths.max(axis=0) >= widest) & ranges.any())


def _against_ranges(model: Model, half_widths: Array) -> tuple[bool, str]:
    """Whether the tube's widest point passes its state's range, and a remark on all that do."""
    widths, wide = half_widths.max(axis=0), vacuous_states(model, half_widths)
    if not wide.any():
        return False, ""
    names = [model.signals.states[index] for index in np.flatnonzero(wide)]
    listed = ", ".join(names[:MOST_NAMED]) + " and more" * (len(names) > MOST_NAMED)
    remark = f" The tube is vacuous for {listed}: it grows wider than the range in training."
    return bool(wide[widths.argmax()]), remark
