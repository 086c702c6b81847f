"""Declaring angles, noticing undeclared ones, and the forms in which families see them."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.data.circle import Circles
from dynsrm.data.signals import Signals, matches
from dynsrm.data.trajectories import Trajectories
from dynsrm.errors import InputError
from dynsrm.settings import choices

RADIANS, DEGREES = 2 * math.pi, 360.0
IN_DEGREES = r"(.*[ _])?(deg|degs|degrees?|°|º)"
# Noise may take a wrapped signal this share of a turn past either end of its range.
OVERSHOOT = 0.05
MOST_ROWS = 1_000_000


def with_angles(data: Trajectories, wanted: Sequence[str | int]) -> Trajectories:
    """With the `wanted` states as angles. They start at 0 if the readings do, else at −turn/2."""
    signals, angles = data.signals, {}
    for column in sorted({_position(name, signals) for name in wanted}):
        name, values = signals.states[column], data.states[:, column]
        degrees = re.fullmatch(IN_DEGREES, signals.unit(name) or name, re.IGNORECASE)
        known = np.ptp(signals.angles.get(name, 0)) == DEGREES
        turn = DEGREES if degrees or known or _wraps(data, column, DEGREES) else RADIANS
        low, high = np.fmin.reduce(values) / turn, np.fmax.reduce(values) / turn
        from_zero = low > -OVERSHOOT and high > 0.5 + OVERSHOOT
        angles[name] = (0.0, turn) if from_zero else (-turn / 2, turn / 2)
    return data.with_signals(angles=angles) if angles else data


def _position(wanted: str | int, signals: Signals) -> int:
    states = signals.states
    found = (
        matches(wanted, states) if isinstance(wanted, str) else [wanted] * (wanted < len(states))
    )
    if len(found) != 1:
        raise InputError(
            f"`angles` has {wanted!r}, which is no state's name, or position among the states "
            f"from 0. {choices(str(wanted), states)}"
        )
    return found[0]


def _between_readings(data: Trajectories, column: int) -> tuple[Array, Array]:
    """The rows that follow an earlier reading in their trajectory, and the change since."""
    rows = np.flatnonzero(~np.isnan(data.states[:, column]))
    inside = np.diff(data.owner[rows]) == 0
    return rows[1:][inside], np.diff(data.states[rows, column])[inside]


def _wraps(data: Trajectories, column: int, turn: float) -> bool:
    """Whether a state stays within one turn, and its jumps are ordinary steps but for a turn."""
    values = data.states[:MOST_ROWS, column] / turn
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    if not high - low > 0.5 or not any(
        start - OVERSHOOT <= low and high <= start + 1 + OVERSHOOT for start in (0, -0.5)
    ):
        return False
    rows, steps = _between_readings(data, column)
    # A first step is often a leap from rest, as after a dose.
    steps = steps[data.time[rows] > 1] / turn
    jumps, others = np.abs(steps[np.abs(steps) > 0.5]), np.abs(steps[np.abs(steps) <= 0.5])
    if not 0 < len(jumps) <= len(others) or np.quantile(others, 0.9) > 0.25:
        return False
    return bool(np.mean(np.abs(jumps - 1) <= min(2 * np.quantile(others, 0.99), 0.3)) >= 0.9)


def undeclared_angles(data: Trajectories) -> dict[str, float]:
    """The states that wrap although `angles` does not list them, each with its turn."""
    return {
        name: turn
        for column, name in enumerate(data.signals.states)
        for turn in (RADIANS, DEGREES)
        if name not in data.signals.angles and _wraps(data, column, turn)
    }


def wrap_warnings(data: Trajectories) -> list[str]:
    return [
        f'"{name}" jumps by {"360" if turn == DEGREES else "2π"}, as an angle does where it wraps. '
        "No model can follow such jumps. If it is one, list it under `angles`."
        for name, turn in undeclared_angles(data).items()
    ]


def unwrapped(data: Trajectories) -> Trajectories:
    """With each angle going on through its turns, the short way from one reading to the next."""
    if not data.signals.angles:
        return data
    circles = Circles.of(data.signals)
    states = data.states.copy()
    for column, turn in zip(circles.columns, circles.turn, strict=True):
        rows, steps = _between_readings(data, column)
        turns = np.zeros(len(states))
        turns[rows] = np.round(steps / turn)
        states[:, column] -= turn * data.count_within(turns)
    return replace(data, states=states)


def arcs(data: Trajectories) -> Circles:
    """Ranges that begin in the widest gap between each angle's readings, so that few wrap."""
    circles = Circles.of(data.signals)
    some = circles.wrap(data.states[:: 1 + len(data.states) // MOST_ROWS])
    lows = circles.low.copy()
    for at, (column, turn) in enumerate(zip(circles.columns, circles.turn, strict=True)):
        if len(values := np.sort(some[~np.isnan(some[:, column]), column])):
            gaps = np.diff(values, prepend=values[-1] - turn)
            lows[at] = values[gaps.argmax()] - gaps.max() / 2
    return replace(circles, low=lows)


def on_arcs(data: Trajectories) -> Trajectories:
    """For means and spreads, which a wrap in the middle of the readings would inflate."""
    return replace(data, states=arcs(data).wrap(data.states)) if data.signals.angles else data


def lifted_signals(signals: Signals) -> Signals:
    """The names of the states that `Circles.lift` makes."""
    if not signals.angles:
        return signals
    inside = {
        name: name if high - low < DEGREES else f"{name}*pi/180"
        for name, (low, high) in signals.angles.items()
    }
    states = [f"cos({inside[name]})" if name in inside else name for name in signals.states]
    states += [f"sin({argument})" for argument in inside.values()]
    return signals.model_copy(update={"states": tuple(states), "angles": {}})


def lifted(data: Trajectories) -> Trajectories:
    """With a cosine and a sine for each angle, in which any map is periodic and smooth."""
    if not data.signals.angles:
        return data
    states = Circles.of(data.signals).lift(data.states)
    return replace(data, states=states, signals=lifted_signals(data.signals))


def without_wraps(data: Trajectories) -> Trajectories:
    """Unwrapped in the undeclared angles too."""
    angles = {name: (0.0, turn) for name, turn in undeclared_angles(data).items()}
    return unwrapped(data.with_signals(angles=data.signals.angles | angles) if angles else data)
