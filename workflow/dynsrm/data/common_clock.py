"""Trajectories from several sources, on one clock."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.data.period import FEW_GAPS_SHARE, typical_step
from dynsrm.data.signals import Signals, seconds_in
from dynsrm.data.timing import as_even, as_uneven
from dynsrm.data.trajectories import Trajectories
from dynsrm.errors import InputError

# Periods that differ by these factors more likely have a wrong unit: one not named, or misnamed.
UNNAMED_UNIT, MISNAMED_UNIT = 50, 900


def timed_as(data: Trajectories, signals: Signals, theirs: str, ours: str) -> Trajectories:
    """`data` under the `signals` of other data, with its times in their unit."""
    own = data.signals
    if signals.uneven:
        if not own.period:
            raise InputError(f"{ours} has uneven times, so {theirs} needs its `time` too.")
        ratio = signals.time_factor(own) * own.period / (signals.period or 1)
        named = seconds_in(own.time_unit) and seconds_in(signals.time_unit)
        if max(ratio, 1 / ratio) >= (MISNAMED_UNIT if named else UNNAMED_UNIT):
            steps = [f"{each.period:g} {each.time_unit}".strip() for each in (own, signals)]
            raise InputError(
                f"{theirs} steps by {steps[0]}, but {ours} by {steps[1]}. Check the unit of each "
                "time column, and name it in the heading, as in `time [s]`."
            )
        data = as_uneven(data)
    elif own.uneven:
        if not (even := _as_even_as(data, signals)):
            raise InputError(
                f"{theirs} has uneven times, but {ours} has one sampling period. Resample it, or "
                "learn from data whose times are uneven too."
            )
        data = even
    if data.stamps is not None:
        factor = signals.time_factor(own) if own.period else signals.period or 1
        data = replace(data, stamps=data.stamps * factor)
    return replace(data, signals=signals)


def _as_even_as(data: Trajectories, signals: Signals) -> Trajectories | None:
    period = signals.period and signals.period / signals.time_factor(data.signals)
    return as_even(data, period or data.signals.period or 1)


def on_one_clock(
    parts: Sequence[Trajectories], signals: Signals, names: Sequence[str]
) -> Trajectories:
    """End to end. Their times are uneven unless they share a period, but for a few gaps."""
    if len(parts) == 1:
        return parts[0]
    uneven = [part for part in parts if part.signals.uneven]
    cut = [_as_even_as(part, signals) for part in uneven]
    lost = sum(a.transitions - b.transitions for a, b in zip(uneven, cut, strict=True) if b)
    even = (
        all(part.signals.uneven or signals.same_period(part.signals) for part in parts)
        and len(uneven) < len(parts)
        and all(cut)
        and lost <= FEW_GAPS_SHARE * sum(part.transitions for part in parts)
    )
    steady = [part.signals for part in parts if not part.signals.uneven]
    bridged = not even or any(own.bridged for own in steady)
    signals = signals.model_copy(update={"uneven": not even, "bridged": bridged})
    first, *others = (
        timed_as(part, signals, name, "an earlier file")
        for part, name in zip(parts, names, strict=True)
    )
    joined = first.followed_by(*others)
    return joined if even else joined.with_signals(period=typical_step(_steps(joined)))


def _steps(data: Trajectories) -> Array:
    steps = data.steps[np.flatnonzero(data.age > 0) - 1]
    return steps if len(steps) else data.steps
