"""The names, units and sampling period of signals, and how names are matched."""

import re
from collections.abc import Sequence

from dynsrm.errors import InputError
from dynsrm.settings import Record

PERIOD_TOLERANCE = 0.02
SECONDS = {
    "ns": 1e-9,
    "us": 1e-6,
    "µs": 1e-6,
    "ms": 1e-3,
    "msec": 1e-3,
    "s": 1,
    "sec": 1,
    "min": 60,
    "h": 3600,
}


class Signals(Record):
    """What the columns are. `units` has an entry for each name that has one."""

    states: tuple[str, ...]
    inputs: tuple[str, ...] = ()
    units: dict[str, str] = {}
    period: float | None = None
    time_unit: str = ""
    # How the training file was read: its `time` and `trajectory` columns, and its thinning.
    columns: dict[str, str] = {}
    every: int = 1

    def label(self, name: str) -> str:
        """A signal's name with its unit."""
        return f"{name} [{self.units[name]}]" if name in self.units else name

    def require_same(self, other: "Signals", theirs: str, ours: str) -> None:
        """Refuse data with other signals, other units, or another sampling period."""
        if (len(other.states), len(other.inputs)) != (len(self.states), len(self.inputs)):
            raise InputError(
                f"{theirs} has {len(other.states)} states and {len(other.inputs)} inputs, but "
                f"{ours} has {len(self.states)} and {len(self.inputs)}. Give the same signals."
            )
        for name, their_name in zip(
            self.states + self.inputs, other.states + other.inputs, strict=True
        ):
            unit, their_unit = self.units.get(name), other.units.get(their_name)
            if unit and their_unit and unit.casefold() != their_unit.casefold():
                raise InputError(
                    f'{theirs} has "{their_name}" in {their_unit}, but {ours} in {unit}. '
                    "Convert it."
                )
        if self.period and other.period:
            known = self.time_unit in SECONDS and other.time_unit in SECONDS
            factor = SECONDS[other.time_unit] / SECONDS[self.time_unit] if known else 1
            if abs(factor * other.period / self.period - 1) > PERIOD_TOLERANCE:
                periods = [f"{s.period:.6g} {s.time_unit}".strip() for s in (other, self)]
                raise InputError(
                    f"{theirs} has the sampling period {periods[0]}, but {ours} has {periods[1]}. "
                    "Resample it, or thin it with `every`."
                )


def numbered(states: int, inputs: int, period: float | None = None) -> Signals:
    """Signals named x0, x1, … and u0, u1, …."""
    return Signals(
        states=tuple(f"x{index}" for index in range(states)),
        inputs=tuple(f"u{index}" for index in range(inputs)),
        period=period,
    )


def split_unit(heading: str) -> tuple[str, str]:
    """`level [m]` or `level (m)`, as the name and the unit."""
    found = re.fullmatch(r"(.+?)\s*(?:\[(\D.*|1/.*)\]|\((\D.*|1/.*)\))", heading.strip(), re.DOTALL)
    return (found[1], (found[2] or found[3]).strip()) if found else (heading.strip(), "")


def loose(name: str) -> str:
    return re.sub(r"[\s_-]+", " ", name).strip().casefold()


def positions(wanted: Sequence[str], given: Sequence[str], what: str) -> list[int] | None:
    """Where each of the `wanted` names is among the `given` ones. None leaves them in order.

    Case, spacing and units matter only where they tell two names apart. Among spare columns case
    always matters, for `t` and `T` may be time and temperature.
    """
    fold = loose if len(given) == len(wanted) else str
    for form in (str, fold, lambda name: fold(split_unit(name)[0])):
        ours, theirs = [form(name) for name in wanted], [form(name) for name in given]
        if len(set(ours)) == len(ours) and all(theirs.count(name) == 1 for name in ours):
            order = [theirs.index(name) for name in ours]
            for name, at in zip(wanted, order, strict=True):
                if len({loose(split_unit(n)[1]) for n in (name, given[at])} - {""}) > 1:
                    raise InputError(
                        f'{what} has "{given[at]}" for "{name}". Convert or rename it.'
                    )
            return order
    if any(name in theirs and theirs[at : at + 1] != [name] for at, name in enumerate(ours)):
        raise InputError(
            f"{what} has the columns {', '.join(given[:20])}, which match {', '.join(wanted[:20])} "
            "only in part. Rename them."
        )
    return None
