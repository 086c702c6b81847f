"""The names, units and sampling period of signals, and how names are matched."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import product
from unicodedata import normalize

from dynsrm.errors import InputError
from dynsrm.settings import Record

PERIOD_TOLERANCE = 0.02
SECONDS = {
    unit: seconds
    for seconds, units in {
        1e-9: "ns nsec nanosecond",
        1e-6: "us µs μs usec microsecond micro",
        1e-3: "ms msec millisecond milli",
        1: "s S sec second",
        60: "min minute",
        3600: "h hr hour",
        86400: "d day",
    }.items()
    for unit in units.split()
}


def seconds_in(unit: str) -> float | None:
    """The length of a unit of time. Only a word may have capitals and a plural: Ms is not ms."""
    return SECONDS.get(unit.lower().removesuffix("s") if len(unit) > 2 else unit)


def units_differ(ours: str, theirs: str) -> bool:
    """Whether both are given, and are not the same letters. Unicode has two of µ and of Ω."""
    return bool(ours and theirs) and normalize("NFKC", ours) != normalize("NFKC", theirs)


class Signals(Record):
    """What the columns are. `units` has an entry for each name that has one."""

    states: tuple[str, ...]
    inputs: tuple[str, ...] = ()
    units: dict[str, str] = {}
    period: float | None = None
    time_unit: str = ""
    # How the training file was read: its `time`, `trajectory` and `group`, and its thinning.
    columns: dict[str, str] = {}
    every: int = 1
    # Whether steps differ too much to count as one `period`, which is then the typical step.
    uneven: bool = False
    # Whether runs go on across missing readings. Otherwise those cut a trajectory into pieces.
    bridged: bool = False
    # The states that wrap, each with the two ends of its range.
    angles: dict[str, tuple[float, float]] = {}

    def unit(self, name: str) -> str:
        """A signal's unit. A data frame's column has it in its name."""
        return self.units.get(name) or split_unit(name)[1]

    def label(self, name: str) -> str:
        """A signal's name with its unit."""
        return name if self.unit(name) == split_unit(name)[1] else with_unit(name, self.unit(name))

    def labels(self, key: str) -> list[str]:
        """Those of the "states" or of the "inputs"."""
        return [self.label(name) for name in getattr(self, key)]

    def completed_by(self, other: "Signals") -> "Signals":
        """With the units that only `other`, of the same signals, gives."""
        pairs = zip(self.states + self.inputs, other.states + other.inputs, strict=True)
        units = {name: other.units[theirs] for name, theirs in pairs if theirs in other.units}
        timed = other if other.period and other.time_unit and not self.time_unit else self
        timing = {"period": timed.period, "time_unit": timed.time_unit}
        return self.model_copy(update={"units": units | self.units, **timing})

    def time_factor(self, other: "Signals") -> float:
        """What turns the times of `other` into this unit. It is 1 unless both units are known."""
        ours, theirs = seconds_in(self.time_unit), seconds_in(other.time_unit)
        return theirs / ours if ours and theirs else 1

    def same_period(self, other: "Signals") -> bool:
        """Whether the two agree, or one is unknown."""
        if not (self.period and other.period):
            return True
        return abs(self.time_factor(other) * other.period / self.period - 1) <= PERIOD_TOLERANCE

    def require_same(
        self, other: "Signals", theirs: str, ours: str, any_period: bool = False
    ) -> None:
        """Refuse data with other signals, other units, or another sampling period."""
        if (len(other.states), len(other.inputs)) != (len(self.states), len(self.inputs)):
            raise InputError(
                f"{theirs} has {len(other.states)} states and {len(other.inputs)} inputs, but "
                f"{ours} has {len(self.states)} and {len(self.inputs)}. Give the same signals."
            )
        for name, their_name in zip(
            self.states + self.inputs, other.states + other.inputs, strict=True
        ):
            unit, their_unit = self.unit(name), other.unit(their_name)
            if units_differ(unit, their_unit):
                raise InputError(
                    f'{theirs} has "{their_name}" in {their_unit}, but {ours} in {unit}. '
                    "Convert it."
                )
        if self.period and other.period:
            known = seconds_in(self.time_unit) and seconds_in(other.time_unit)
            if not known and units_differ(self.time_unit, other.time_unit):
                raise InputError(
                    f"{theirs} has its time in {other.time_unit}, but {ours} in {self.time_unit}. "
                    "Convert it."
                )
            if not (any_period or self.uneven or other.uneven or self.same_period(other)):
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


@lru_cache(4096)
def split_unit(heading: str) -> tuple[str, str]:
    """`level [m]` or `level (m)`, as the name and the unit."""
    found = re.fullmatch(r"(.+?)\s*(?:\[(\D.*|1/.*)\]|\((\D.*|1/.*)\))", heading.strip(), re.DOTALL)
    return (found[1], (found[2] or found[3]).strip()) if found else (heading.strip(), "")


def with_unit(name: str, unit: str | None) -> str:
    return f"{name} [{unit}]" if unit else name


def loose(name: str) -> str:
    return re.sub(r"[\s_-]+", " ", name).strip().casefold()


def matches(
    wanted: str, given: Sequence[str], folds: Sequence[Callable[[str], str]] = (str, loose)
) -> list[int]:
    """The positions of the `given` names that match `wanted` most closely.

    Case, spacing and units matter only where they tell two names apart.
    """
    name, unit = split_unit(wanted)
    for fold, ours, bare in product(folds, (wanted, name), (False, True)):
        theirs = (split_unit(other)[0] for other in given) if bare else given
        if found := [at for at, other in enumerate(theirs) if fold(other) == fold(ours)]:
            return [at for at in found if split_unit(given[at])[1] == unit] or found
    return []


def require_unit(wanted: str, given: str, what: str) -> None:
    """Refuse a column whose name has another unit than the `wanted` one."""
    (name, unit), (given_name, given_unit) = split_unit(wanted), split_unit(given)
    # The brackets of "force (left)" hold no unit where the other name is "force (left) [N]".
    if units_differ(unit, given_unit) and name != given and given_name != wanted:
        raise InputError(f'{what} has "{given}" for "{wanted}". Convert or rename it.')


def positions(wanted: Sequence[str], given: Sequence[str], what: str) -> list[int] | None:
    """Where each of the `wanted` names is among the `given` ones. None leaves them in order.

    Among spare columns case always matters, for `t` and `T` may be time and temperature.
    """
    if list(wanted) == list(given):
        return None
    spare = len(given) != len(wanted)
    found = [matches(name, given, (str,) if spare else (str, loose)) for name in wanted]
    order = [candidates[0] for candidates in found if len(candidates) == 1]
    whole = len(set(order)) == len(wanted)
    if not whole and any(
        candidates and at not in candidates for at, candidates in enumerate(found)
    ):
        raise InputError(
            f"{what} has the columns {', '.join(given[:20])}, which match {', '.join(wanted[:20])} "
            "only in part. Rename them."
        )
    if whole or not spare:
        for name, at in zip(wanted, order if whole else range(len(wanted)), strict=True):
            require_unit(name, given[at], what)
    return order if whole else None
