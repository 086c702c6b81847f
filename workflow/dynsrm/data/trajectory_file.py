"""Trajectories as `state(trajectory, time, component)` and `input(trajectory, time, channel)`."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.data.origin import MOST_VALUES
from dynsrm.data.signals import Signals
from dynsrm.data.trajectories import Trajectories
from dynsrm.errors import InputError
from dynsrm.storage import archive

CONTENT = "trajectories"


def write_trajectories(data: Trajectories, path: Path | str) -> None:
    longest = int(data.lengths.max(initial=1))
    if len(data) * longest * (data.states.shape[1] + data.inputs.shape[1]) > MOST_VALUES:
        raise InputError(
            f"Padded to the longest, of {longest:,} rows, these {len(data):,} trajectories pass "
            f"the limit of {MOST_VALUES:,} numbers. Thin them with `every`, or leave some out."
        )

    def padded(rows: Array) -> Array:
        shape = (len(data), longest, rows.shape[1])
        if len(rows) == len(data) * longest:
            return rows.reshape(shape)
        values = np.full(shape, np.nan)
        values[data.owner, data.time] = rows
        return values

    description = {
        "signals": data.signals.model_dump(),
        "independent": data.independent,
        "dependence": data.dependence,
        "group_labels": data.group_labels,
        "remarks": data.remarks,
        "glitches": data.glitches,
    }
    arrays = {
        "length": (("trajectory",), data.lengths),
        "state": (("trajectory", "time", "component"), padded(data.states)),
    }
    if data.groups is not None:
        arrays["group"] = (("trajectory",), data.groups)
    if data.signals.inputs:
        arrays["input"] = (("trajectory", "time", "channel"), padded(data.inputs))
    with archive.create(path, CONTENT, json.dumps(description)) as file:
        archive.store(file, arrays)


def read_trajectories(path: Path | str) -> Trajectories:
    description, arrays = archive.read(path, CONTENT)
    states = arrays["state"]
    signals = Signals.model_validate(description.pop("signals"))
    padded = Trajectories.from_batch(states, arrays.get("input", states[..., :0]), signals)
    data = padded.keep(padded.time < arrays["length"][padded.owner])
    return replace(
        data,
        independent=description["independent"],
        dependence=description["dependence"],
        groups=arrays["group"].astype(int) if "group" in arrays else None,
        group_labels=tuple(description.get("group_labels", ())),
        remarks=tuple(description.get("remarks", ())),
        glitches=description.get("glitches", 0),
    )
