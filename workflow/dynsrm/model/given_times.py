"""The times at which a user runs a model."""

import math
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.data.period import about_one_period, keeps_period
from dynsrm.data.trajectories import Trajectories
from dynsrm.data.user_times import as_times, require_rising
from dynsrm.errors import InputError
from dynsrm.families.base import Fitted


def follows_time(model: Fitted) -> bool:
    """Whether the model takes steps of any length. A dead time counts rows."""
    return model.model_class.continuous and not model.delays


def at_times(model: Fitted, data: Trajectories, batch: tuple[int, ...], time: Any) -> Trajectories:
    """A `batch` of equally long runs, each row at its `time`."""
    rows = int(data.lengths.max(initial=0))
    values = as_times(time, [rows])
    try:
        times = np.broadcast_to(values, (*batch, rows, 1)).ravel()
    except ValueError:
        raise InputError(f"`time` has the shape {np.shape(time)}, for {batch} runs.") from None
    require_rising(data, times)
    if not follows_time(model):
        require_period(model, np.diff(times)[data.time[1:] > 0], "time")
        return data
    return replace(data, stamps=times - times[data.starts][data.owner]).with_signals(uneven=True)


def in_periods(model: Fitted, dt: Any) -> float:
    if not (isinstance(dt, float | Real) and 0 <= float(dt) < math.inf):
        raise InputError(f"`dt` must be a number from 0, not {dt!r}.")
    if not follows_time(model):
        require_period(model, np.array([dt]), "dt")
    return float(dt) / (model.signals.period or 1)


def are_one_period(model: Fitted, steps: Array) -> bool:
    """With as much jitter as the training data may have had."""
    own = model.signals.period or 1
    return not len(steps) or bool(about_one_period(steps, own).all() and keeps_period(steps, own))


def require_period(model: Fitted, steps: Array, name: str) -> None:
    """A map takes steps of one period."""
    if not are_one_period(model, steps):
        period = f"{model.signals.period or 1:g} {model.signals.time_unit}".strip()
        raise InputError(
            f"This model steps by {period}, and `{name}` by {steps.min():.6g} to "
            f"{steps.max():.6g}. Only a model in continuous time, without a dead time, takes "
            "other steps: `equations`, or `sparse` with `form: field`."
        )
