"""What a model consists of, and its netCDF file."""

from dataclasses import dataclass
from pathlib import Path

from dynsrm.compute.arrays import Array
from dynsrm.data.region import Region
from dynsrm.data.scaling import Scaling
from dynsrm.data.signals import Signals
from dynsrm.errors import InputError
from dynsrm.families import AnyClass
from dynsrm.model.dynamics import Dynamics
from dynsrm.settings import Record, parse
from dynsrm.storage import archive

CONTENT = "model"
PARAMETER = "parameter_"


class _Description(Record):
    model_class: AnyClass
    signals: Signals
    feedthrough: bool
    state_bound: float | None
    warmup: int


@dataclass(frozen=True, repr=False)
class Contents:
    dynamics: Dynamics
    signals: Signals
    region: Region
    warmup: int
    half_widths: Array | None = None


def write_model(model: Contents, path: Path | str) -> None:
    dynamics = model.dynamics
    description = _Description(
        model_class=dynamics.model_class,
        signals=model.signals,
        feedthrough=dynamics.feedthrough,
        state_bound=dynamics.state_bound,
        warmup=model.warmup,
    )
    arrays: dict[str, tuple[tuple[str, ...], Array]] = {
        "centre": (("signal",), dynamics.scaling.centre),
        "spread": (("signal",), dynamics.scaling.spread),
        "region_axes": (("component", "axis"), model.region.axes),
        "region_low": (("limit",), model.region.low),
        "region_high": (("limit",), model.region.high),
    }
    if model.half_widths is not None:
        arrays["tube"] = (("step", "component"), model.half_widths)
    for name, values in dynamics.parameters.items():
        arrays[PARAMETER + name] = (tuple(f"{name}_{i}" for i in range(values.ndim)), values)
    with archive.create(path, CONTENT, description.model_dump_json()) as file:
        archive.store(file, arrays)


def read_model(path: Path | str) -> Contents:
    given, arrays = archive.read(path, CONTENT)
    if {"centre", "spread", "region_axes", "region_low", "region_high"} - set(arrays):
        raise InputError(f"{path} is damaged: it lacks arrays. Copy it again.")
    description = parse(_Description, given, str(path))
    dynamics = Dynamics(
        description.model_class,
        {k.removeprefix(PARAMETER): v for k, v in arrays.items() if k.startswith(PARAMETER)},
        Scaling(arrays["centre"], arrays["spread"]),
        len(description.signals.states),
        description.feedthrough,
        description.state_bound,
    )
    region = Region(arrays["region_axes"], arrays["region_low"], arrays["region_high"])
    return Contents(dynamics, description.signals, region, description.warmup, arrays.get("tube"))
