"""The training data, with what every class's fit needs to know of them."""

from dataclasses import dataclass
from functools import cached_property

from dynsrm.compute.arrays import Array
from dynsrm.data.angles import on_arcs
from dynsrm.data.scaling import Scaling
from dynsrm.data.sizes import Sizes
from dynsrm.data.splits import validation_rows, without
from dynsrm.data.trajectories import Trajectories


@dataclass(frozen=True)
class Holdout:
    """Each part is worked out once, however many classes share it."""

    train: Trajectories
    seed: int

    @cached_property
    def sizes(self) -> Sizes:
        return Sizes.of(self.train)

    @cached_property
    def scaling(self) -> Scaling:
        return Scaling.of(on_arcs(self.train))

    @cached_property
    def held(self) -> Array:
        """Marks the validation rows."""
        return validation_rows(self.train, self.seed)

    @cached_property
    def rest(self) -> Trajectories:
        return without(self.train, self.held)

    def fitted_part(self, validated: bool) -> Trajectories:
        return self.rest if validated else self.train
