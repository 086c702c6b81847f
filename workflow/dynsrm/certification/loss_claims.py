"""Claims about the one-step loss, from test data."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dynsrm.bounds.held_out import mean_bound, proportion_bound, sequential_bound
from dynsrm.certification.conditions import ClaimSettings, why_dependent, why_untested
from dynsrm.certification.quantile import upper_quantile
from dynsrm.claims.claim import Claim, Withheld, at_most, percent
from dynsrm.claims.kinds import CappedRisk, MeanRisk, SequentialRisk, TrajectoryError
from dynsrm.compute.arrays import Array
from dynsrm.data.samples import Samples
from dynsrm.data.trajectories import Trajectories
from dynsrm.dynamics.predictions import step_losses
from dynsrm.model.model import Model
from dynsrm.model.validation import Validation
from dynsrm.settings import random_stream

INDEPENDENT_KINDS = ("mean_risk", "capped_risk", "trajectory_error")
NO_CAP = "The training data were too few to choose its cap: the winner could not be validated."


@dataclass(frozen=True)
class _Losses:
    """The test losses, the most that they can be (or infinity), and the confidence to reach."""

    values: Array
    name: str
    largest: float
    confidence: float
    history: int

    @property
    def failure(self) -> float:
        return 1 - self.confidence

    def claim(
        self, kind: type[Claim], value: float, ceiling: float, text: str, **keys: Any
    ) -> Claim:
        return kind(
            **keys,
            value=value,
            confidence=self.confidence,
            vacuous=value >= ceiling,
            statement=f"With probability at least {percent(self.confidence)}, {text}",
        )

    @property
    def assumption(self) -> str:
        text = (
            f"This assumes that new trajectories and the {len(self.values):,} test trajectories "
            "are drawn independently in the same way: the same starts, inputs and lengths."
        )
        if self.history > 1:
            text += f" Those no longer than the history of {self.history} rows do not count."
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

    if reason := why_dependent(test):
        losses = _Losses(steps, settings.loss.name, largest, settings.confidence, model.history)
        return [
            *(Withheld(kind=kind, reason=reason) for kind in INDEPENDENT_KINDS),
            _sequential_risk(losses, cap(validation.step_cap if validation else None)),
        ]
    # A file may list its trajectories by size, and the betting bound needs an unrelated order.
    means = random_stream(settings.seed, "test order").permutation(samples.per_trajectory(steps))
    losses = _Losses(means, settings.loss.name, largest, settings.confidence, model.history)
    return [
        Withheld(kind="mean_risk", reason=unbounded) if unbounded else _mean_risk(losses),
        _capped_risk(losses, cap(validation.trajectory_cap if validation else None)),
        _trajectory_error(losses),
        Withheld(kind="sequential_risk", reason="Independent trajectories get stronger claims."),
    ]


def _mean_risk(losses: _Losses) -> Claim:
    value = losses.largest * mean_bound(
        np.minimum(losses.values / losses.largest, 1), losses.failure
    )
    text = (
        f"the expected mean one-step {losses.name} loss on a new trajectory is at most "
        f"{at_most(value)}. {losses.assumption} It also assumes that no state passes `state_bound`."
    )
    return losses.claim(MeanRisk, value, losses.largest, text)


def _capped_risk(losses: _Losses, cap: float) -> Claim | Withheld:
    if math.isinf(cap):
        return Withheld(kind="capped_risk", reason=NO_CAP)
    value = cap * mean_bound(np.minimum(losses.values / cap, 1), losses.failure / 2)
    over = int((losses.values > cap).sum())
    exceedance = proportion_bound(over, len(losses.values), losses.failure / 2)
    text = (
        f"a new trajectory's mean one-step {losses.name} loss, counted up to the cap {cap:.3g}, is "
        f"at most {at_most(value)} on average, and its chance of passing the cap is at most "
        f"{at_most(100 * exceedance)}%. This does not bound the losses above the cap. "
        f"{losses.assumption}"
    )
    return losses.claim(CappedRisk, value, cap, text, cap=cap, exceedance=exceedance)


def _trajectory_error(losses: _Losses) -> Claim | Withheld:
    value, coverage, advice = upper_quantile(losses.values, losses.failure)
    if math.isinf(value):
        return Withheld(kind="trajectory_error", reason=advice)
    text = (
        f"at least {percent(coverage)} of new trajectories have a mean one-step {losses.name} loss "
        f"of at most {at_most(value)}. {losses.assumption}{advice}"
    )
    return losses.claim(TrajectoryError, value, losses.largest, text, coverage=coverage)


def _sequential_risk(losses: _Losses, cap: float) -> Claim | Withheld:
    if math.isinf(cap):
        return Withheld(kind="sequential_risk", reason=NO_CAP)
    value = cap * sequential_bound(np.minimum(losses.values / cap, 1), losses.failure)
    text = (
        f"the expected one-step error given the past, averaged over these {len(losses.values):,} "
        f"held-out steps, is at most {at_most(value)}. This says nothing about later times, "
        "unvisited states, other trajectories, the stationary risk or multi-step rollouts. The "
        f"error is the {losses.name} loss, truncated at the cap {cap:.3g}, which "
        f"{int((losses.values > cap).sum()):,} of the steps passed. The past is all the training "
        "data and the earlier held-out steps."
    )
    return losses.claim(SequentialRisk, value, cap, text, cap=cap)
