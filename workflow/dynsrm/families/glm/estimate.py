"""A fitted glm model, in the terms of its theory."""

from dataclasses import dataclass
from functools import cached_property

from dynsrm.compute.arrays import Array
from dynsrm.data.dead_time import without_dead_time
from dynsrm.data.samples import Samples
from dynsrm.data.trajectories import Trajectories
from dynsrm.families.base import Fitted
from dynsrm.families.glm.regression import Regression


def in_user_units(matrices: Array, fitted: Fitted) -> Array:
    """(…, states, features) matrices between scaled signals, as ones between the user's."""
    spread, n = fitted.scaling.spread, len(fitted.signals.states)
    return matrices * spread[:n, None] / fitted.lags.spread_out(spread, n)


@dataclass(frozen=True)
class ThetaEstimate:
    """Θ̂ of `fitted`, whose link has that least `slope`, beside the data that it was fitted to."""

    fitted: Fitted
    slope: float
    train: Trajectories

    @cached_property
    def theta(self) -> Array:
        return in_user_units(self.fitted.arrays["theta"], self.fitted)

    @cached_property
    def samples(self) -> Samples:
        return Samples(without_dead_time(self.train, self.fitted.delays), self.fitted.lags)

    @cached_property
    def regression(self) -> Regression:
        return Regression(self.samples.features, self.samples.targets, self.slope)
