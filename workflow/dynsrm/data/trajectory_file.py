"""Trajectories as `state(trajectory, time, component)` and `input(trajectory, time, channel)`.

Files that only jobs read have no padding: `state(row, component)` and `input(row, channel)`.
Where the period does not give each row's time, `stamp` does.
"""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.data.origin import MOST_VALUES
from dynsrm.data.signals import Signals
from dynsrm.data.trajectories import Trajectories
from dynsrm.errors import InputError
from dynsrm.storage import archive

CONTENT = "trajectories"


@dataclass(frozen=True)
class _Padded:
    """`rows` as (trajectories, longest, ·), made a few trajectories at a time."""

    data: Trajectories
    rows: Array

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(self.data), int(self.data.lengths.max(initial=1)), self.rows.shape[1]

    def __getitem__(self, part: slice) -> Array:
        lengths, first = self.data.lengths[part], self.data.starts[part.start]
        values = np.full((len(lengths), *self.shape[1:]), np.nan)
        filled = np.arange(values.shape[1]) < lengths[:, None]
        values[filled] = self.rows[first : first + lengths.sum()]
        return values


def require_paddable(data: Trajectories, what: str) -> None:
    """A variable of a classic netCDF file holds at most 4 GiB."""
    longest = int(data.lengths.max(initial=1))
    if len(data) * longest * (data.states.shape[1] + data.inputs.shape[1]) > MOST_VALUES:
        raise InputError(
            f"{what}: padded to the longest, of {longest:,} rows, these {len(data):,} trajectories "
            f"pass the limit of {MOST_VALUES:,} numbers. Thin them with `every`, or leave some out."
        )


def write_trajectories(data: Trajectories, path: Path | str, padded: bool = True) -> None:
    def laid_out(rows: Array, axis: str) -> tuple[tuple[str, ...], archive.Values]:
        # A classic file may have only one dimension of length 0.
        if padded or not len(data):
            return ("trajectory", "time", axis), _Padded(data, rows)
        return ("row", axis), rows

    # Every stored file is published, and joining overlaps can lengthen the longest trajectory.
    require_paddable(data, "The data")
    description = {
        "signals": data.signals.model_dump(),
        "independent": data.independent,
        "dependence": data.dependence,
        "group_labels": data.group_labels,
        "remarks": data.remarks,
        "glitches": data.glitches,
    }
    arrays: dict[str, tuple[tuple[str, ...], archive.Values]] = {
        "length": (("trajectory",), data.lengths),
        "state": laid_out(data.states, "component"),
    }
    if data.groups is not None:
        arrays["group"] = (("trajectory",), data.groups)
    if data.stamps is not None:
        arrays["stamp"] = laid_out(data.stamps[:, None], "clock")
    if data.signals.inputs:
        arrays["input"] = laid_out(data.inputs, "channel")
    with archive.create(path, CONTENT, json.dumps(description)) as file:
        archive.store(file, arrays)


def read_trajectories(path: Path | str) -> Trajectories:
    description, arrays = archive.read(path, CONTENT)
    states, lengths = arrays["state"], arrays["length"].astype(int)
    inputs = arrays.get("input", states[..., :0])
    stamps = arrays["stamp"][..., 0] if "stamp" in arrays else None
    if states.ndim == 3:
        filled = np.arange(states.shape[1]) < lengths[:, None]
        states, inputs = states[filled], inputs[filled]
        stamps = None if stamps is None else stamps[filled]
    return Trajectories(
        states,
        inputs,
        lengths,
        Signals.model_validate(description["signals"]),
        independent=description["independent"],
        dependence=description["dependence"],
        groups=arrays["group"].astype(int) if "group" in arrays else None,
        group_labels=tuple(description.get("group_labels", ())),
        remarks=tuple(description.get("remarks", ())),
        glitches=description.get("glitches", 0),
        stamps=stamps,
    )
