"""The trajectories that a claim speaks of: those drawn as the ones that it rests on were."""

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.data.trajectories import Trajectories
from dynsrm.data.waveforms import shared_waveforms
from dynsrm.settings import Record, random_stream


class Population(Record):
    """`units` counts the independent trajectories, or the groups if the data are `grouped`.

    `waveforms` counts their different inputs, where they share a few.
    """

    units: int
    grouped: bool
    waveforms: int | None
    # Whether the times are uneven, and whether runs go on across missing readings.
    uneven: bool = False
    bridged: bool = False

    @staticmethod
    def of(data: Trajectories, units: int) -> "Population":
        grouped = data.groups is not None
        return Population(
            units=units,
            grouped=grouped,
            waveforms=shared_waveforms(data),
            uneven=data.signals.uneven,
            bridged=data.signals.bridged,
        )

    @property
    def unit_name(self) -> str:
        return "groups" if self.grouped else "trajectories"

    @property
    def _inputs(self) -> str:
        return "one input waveform" if self.waveforms == 1 else f"{self.waveforms} input waveforms"

    def members(self, seen: str) -> str:
        """As a phrase. `seen` says what was done with the units, such as "tested"."""
        source = " from new groups" * self.grouped
        times = ", read at times like theirs" * (self.uneven or self.bridged)
        inputs = f", under their {self._inputs} only" if self.waveforms else ""
        return f"new trajectories{source} like the {self.units:,} {seen}{times}{inputs}"

    def assumption(self, role: str) -> str:
        """As sentences. `role` is "test" or "training"."""
        text = (
            f"This assumes that new {self.unit_name} and the {self.units:,} {role} "
            f"{self.unit_name} are drawn independently in the same way: the same starts, inputs "
            "and lengths."
        )
        text += how_rows_count(self.uneven, self.bridged, role)
        if self.grouped:
            text += (
                " Each group counts once, by one of its trajectories taken at random, and a new "
                "trajectory is one taken at random from a new group."
            )
        if self.waveforms:
            text += (
                f" The {role} trajectories share {self._inputs}, so nothing is promised for any "
                "other input, not even for another phase or size of the same."
            )
        return text


def how_rows_count(uneven: bool, bridged: bool, role: str = "test") -> str:
    """Sentences to append to a claim, where times are uneven or readings are missing."""
    times = (
        f" Steps count rows, not time, and the claim is for times drawn as the {role} data's were:"
        " not for longer steps."
    )
    readings = (
        " Only readings that exist count: a missing one adds no error, nothing is promised of it,"
        f" and readings must go missing as they did in the {role} data."
    )
    return times * uneven + readings * bridged


def one_per_unit(data: Trajectories, eligible: Array, seed: int) -> Array:
    """Positions in the trajectories `eligible`: one at random for each unit, in a random order.

    A file may list its trajectories by size, and the betting bound needs an unrelated order.
    """
    rng = random_stream(seed, "test order")
    order = rng.permutation(len(eligible))
    if data.groups is None:
        return order
    # Large groups tend to appear first, so the groups are shuffled afresh.
    return rng.permutation(order[np.unique(data.units[eligible[order]], return_index=True)[1]])
