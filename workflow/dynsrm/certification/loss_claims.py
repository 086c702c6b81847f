"""Claims about the one-step loss, from test data."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dynsrm.bounds.held_out import mean_bound, proportion_bound, sequential_bound
from dynsrm.certification.conditions import (
    ClaimSettings,
    what_the_past_is,
    why_dependent,
    why_untested,
)
from dynsrm.certification.quantile import upper_quantile
from dynsrm.claims.claim import Claim, Withheld, at_most, percent
from dynsrm.claims.kinds import CappedRisk, MeanRisk, SequentialRisk, TrajectoryError
from dynsrm.claims.population import Population, one_per_unit
from dynsrm.compute.arrays import Array
from dynsrm.data.samples import Samples
from dynsrm.data.trajectories import Trajectories
from dynsrm.dynamics.predictions import step_losses
from dynsrm.losses import Loss
from dynsrm.model.model import Model
from dynsrm.model.validation import Validation

INDEPENDENT_KINDS = ("mean_risk", "capped_risk", "trajectory_error")
NO_CAP = "The training data were too few to choose its cap: the winner could not be validated."
NOT_FINITE = "A prediction of the test data overflowed or was NaN, so the mean loss has no bound."


@dataclass(frozen=True)
class _Losses:
    """The test losses, the most that they can be (or infinity), and the confidence to reach."""

    values: Array
    loss: Loss
    largest: float
    confidence: float
    model: Model

    @property
    def failure(self) -> float:
        return 1 - self.confidence

    def claim(
        self, kind: type[Claim], value: float, ceiling: float, text: str, **keys: Any
    ) -> Claim:
        too_wide = self.model.why_too_wide(value, self.loss)
        return kind(
            **keys,
            loss=self.loss,
            value=value,
            confidence=self.confidence,
            vacuous=value >= ceiling or bool(too_wide),
            statement=f"With probability at least {percent(self.confidence)}, {text}{too_wide}",
        )

    def assumption(self, population: Population) -> str:
        text = population.assumption("test")
        if self.model.history > 1:
            text += f" Those no longer than the history of {self.model.history} rows do not count."
        return text


def loss_claims(
    model: Model, validation: Validation | None, test: Trajectories, settings: ClaimSettings
) -> Sequence[Claim | Withheld]:
    """The claims that suit the test data. Their caps come from the training data."""
    if reason := why_untested(model, test):
        return [
            Withheld(kind=kind, reason=reason) for kind in (*INDEPENDENT_KINDS, "sequential_risk")
        ]
    samples = Samples(test, model.lags)
    steps = step_losses(model.dynamics, samples, settings.loss)
    unbounded = settings.why_unbounded
    largest = (
        math.inf if unbounded else settings.loss.largest(samples.outputs, model.state_bound or 0)
    )
    # A model that was exact in validation still needs a cap above rounding error.
    least = float(settings.loss(1e-12 * model.region.sizes[: samples.outputs])) or 1e-300

    def cap(found: float | None) -> float:
        """Three digits, so that the statement gives it exactly."""
        return float(f"{min(max(math.inf if found is None else found, least), largest):.3g}")

    losses = _Losses(steps, settings.loss, largest, settings.confidence, model)
    if reason := why_dependent(test):
        return [
            *(Withheld(kind=kind, reason=reason) for kind in INDEPENDENT_KINDS),
            _sequential_risk(losses, cap(validation.step_cap if validation else None), test),
        ]
    means = samples.per_trajectory(steps)
    chosen = one_per_unit(test, np.unique(test.owner[samples.rows]), settings.seed)
    losses, population = replace(losses, values=means[chosen]), Population.of(test, len(chosen))
    trajectory_cap = cap(validation.trajectory_cap if validation else None)
    no_mean = unbounded or (NOT_FINITE if np.isinf(steps).any() else None)
    return [
        Withheld(kind="mean_risk", reason=no_mean) if no_mean else _mean_risk(losses, population),
        _capped_risk(losses, population, trajectory_cap, float(np.mean(means > trajectory_cap))),
        _trajectory_error(losses, population),
        Withheld(kind="sequential_risk", reason="Independent trajectories get stronger claims."),
    ]


def _mean_risk(losses: _Losses, population: Population) -> Claim:
    value = losses.largest * mean_bound(
        np.minimum(losses.values / losses.largest, 1), losses.failure
    )
    text = (
        f"the expected mean one-step {losses.loss.name} loss on a new trajectory is at most "
        f"{at_most(value)}. {losses.assumption(population)} It also assumes that no state passes "
        "`state_bound`, and that no prediction overflows or is NaN."
    )
    return losses.claim(MeanRisk, value, losses.largest, text, **dict(population))


def _capped_risk(
    losses: _Losses, population: Population, cap: float, passed: float
) -> Claim | Withheld:
    if math.isinf(cap):
        return Withheld(kind="capped_risk", reason=NO_CAP)
    value = cap * mean_bound(np.minimum(losses.values / cap, 1), losses.failure / 2)
    over = int((losses.values > cap).sum())
    exceedance = proportion_bound(over, len(losses.values), losses.failure / 2)
    text = (
        f"a new trajectory's mean one-step {losses.loss.name} loss, counted up to the cap "
        f"{cap:.3g}, is at most {at_most(value)} on average, and its chance of passing the cap is "
        f"at most {at_most(100 * exceedance)}%. This does not bound the losses above the cap. "
        f"{losses.assumption(population)}"
    )
    keys = dict(population, cap=cap, passed=passed, exceedance=exceedance)
    return losses.claim(CappedRisk, value, cap, text, **keys)


def _trajectory_error(losses: _Losses, population: Population) -> Claim | Withheld:
    found = upper_quantile(losses.values, losses.failure, population.unit_name)
    if math.isinf(found.value):
        return Withheld(kind="trajectory_error", reason=found.remark)
    text = (
        f"at least {percent(found.coverage)} of new trajectories have a mean one-step "
        f"{losses.loss.name} loss of at most {at_most(found.value)}. "
        f"{losses.assumption(population)}{found.remark}{found.on_average}"
    )
    keys = dict(population, **found.shares)
    return losses.claim(TrajectoryError, found.value, losses.largest, text, **keys)


def _sequential_risk(losses: _Losses, cap: float, test: Trajectories) -> Claim | Withheld:
    """Valid however the data were split, since all the training data count as the past."""
    if math.isinf(cap):
        return Withheld(kind="sequential_risk", reason=NO_CAP)
    value = cap * sequential_bound(np.minimum(losses.values / cap, 1), losses.failure)
    steps, over = len(losses.values), int((losses.values > cap).sum())
    text = (
        f"the expected one-step error given the past, averaged over these {steps:,} "
        f"held-out steps, is at most {at_most(value)}. This says nothing about later times, "
        "unvisited states, other trajectories, the stationary risk or multi-step rollouts. The "
        f"error is the {losses.loss.name} loss, truncated at the cap {cap:.3g}, which "
        f"{over:,} of the steps passed. {what_the_past_is(test)}"
    )
    keys = {"cap": cap, "passed": over / steps, "steps": steps}
    return losses.claim(SequentialRisk, value, cap, text, **keys)
