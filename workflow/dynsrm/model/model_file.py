"""What a model consists of, and its netCDF file."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from dynsrm.claims.claim import Claim
from dynsrm.claims.kinds import AnyClaim
from dynsrm.compute.arrays import Array
from dynsrm.data.circle import Circles
from dynsrm.data.common_clock import timed_as
from dynsrm.data.region import Region
from dynsrm.data.scaling import Scaling
from dynsrm.data.signals import Signals
from dynsrm.data.trajectories import Trajectories
from dynsrm.errors import InputError
from dynsrm.families import FAMILIES, AnyClass
from dynsrm.families.base import Fitted
from dynsrm.losses import Loss
from dynsrm.model.given_times import follows_time
from dynsrm.model.widths import Band, Difficulty
from dynsrm.settings import Index, Record, parse
from dynsrm.storage import archive

CONTENT = "model"
PARAMETER = "parameter"
PARTS = {"difficulty": Difficulty, "band": Band}


class _Description(Record):
    model_class: AnyClass
    signals: Signals
    feedthrough: bool
    state_bound: float | None
    warmup: int
    # Format 1 has none of these.
    delays: tuple[Index, ...] = ()
    claims: tuple[AnyClaim, ...] = ()
    confidence: Annotated[float, Field(gt=0, lt=1)] = 0.95


@dataclass(frozen=True, repr=False)
class Contents(Fitted):
    """A fitted model, the region that its training data covered, and what is promised of it."""

    region: Region
    warmup: int
    half_widths: Array | None = None
    claims: tuple[Claim, ...] = ()
    difficulty: Difficulty | None = None
    band: Band | None = None
    # Of the intervals about its constants.
    confidence: float = 0.95

    def accepted(self, data: Trajectories, what: str) -> Trajectories:
        """`data` with the model's signals. Other signals, units or periods are refused."""
        data = data.ordered_as(self.signals, what)
        signals, own = self.signals, data.signals
        signals.require_same(own, what, "the model", any_period=follows_time(self))
        if follows_time(self) and (own.uneven or not signals.same_period(own)):
            signals = signals.model_copy(update={"uneven": True})
        return timed_as(data, signals, what, "the model")

    def why_too_wide(self, bound: float, loss: Loss) -> str:
        """A sentence to append, if `bound` passes the loss of missing by the states' range."""
        widest = float(loss(self.region.ranges[: len(self.signals.states)]))
        if not 0 < widest <= bound:
            return ""
        return f" The bound is vacuous: missing by the states' whole range costs {widest:.3g}."


def write_model(model: Contents, path: Path | str) -> None:
    if model.model_class.family not in FAMILIES:
        raise InputError(
            "A function's code is never stored. Pickle the model, or save `certify`'s result."
        )
    description = _Description(**{key: getattr(model, key) for key in _Description.model_fields})
    arrays: dict[str, tuple[tuple[str, ...], Array]] = {
        "centre": (("signal",), model.scaling.centre),
        "spread": (("signal",), model.scaling.spread),
        "region_axes": (("component", "axis"), model.region.axes),
        "region_low": (("limit",), model.region.low),
        "region_high": (("limit",), model.region.high),
    }
    if model.region.ties is not None:
        arrays["region_ties"] = (("tie_entry", "tie"), model.region.ties)
    if circles := model.region.circles:
        arrays["region_arcs"] = (("angle",), circles.low)
    if model.half_widths is not None:
        arrays["tube"] = (("step", "component"), model.half_widths)
    parts = {name: vars(part) for name in PARTS if (part := getattr(model, name))}
    for part, members in (parts | {PARAMETER: model.arrays}).items():
        arrays |= archive.with_own_axes({f"{part}_{k}": values for k, values in members.items()})
    with archive.create(path, CONTENT, description.model_dump_json()) as file:
        archive.store(file, arrays)


def read_model(path: Path | str) -> dict[str, Any]:
    """The fields of `Contents`."""
    given, arrays = archive.read(path, CONTENT)
    if {"centre", "spread", "region_axes", "region_low", "region_high"} - set(arrays):
        raise InputError(f"{path} is damaged: it lacks arrays. Copy it again.")

    def members(part: str) -> dict[str, Array]:
        return {k.partition("_")[2]: v for k, v in arrays.items() if k.startswith(f"{part}_")}

    description, arcs = parse(_Description, given, str(path)), arrays.get("region_arcs")
    return dict(description) | {
        **{part: kind(**members(part)) for part, kind in PARTS.items() if members(part)},
        "arrays": members(PARAMETER),
        "scaling": Scaling(arrays["centre"], arrays["spread"]),
        "region": Region(
            arrays["region_axes"],
            arrays["region_low"],
            arrays["region_high"],
            arrays.get("region_ties"),
            None if arcs is None else replace(Circles.of(description.signals), low=arcs),
        ),
        "half_widths": arrays.get("tube"),
    }
