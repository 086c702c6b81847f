"""The kinds of claim, with the keys that each has beside those of every claim."""

import math
from typing import Annotated, ClassVar, Literal, get_args

from pydantic import Field

from dynsrm.claims.claim import Claim, at_most, percent
from dynsrm.claims.criterion import Criterion
from dynsrm.claims.population import Population
from dynsrm.losses import AnyLoss

REPLAYED = "for replayed inputs only, not in closed loop"
# An uncapped bound is watched through losses capped at this multiple of it.
MONITORING_CAP = 4
# A healthy plant's errors swell and fade, so single steps refute a bound only at this multiple.
STEP_MARGIN = 2
# An alarm needs this multiple of a claim's `burst`.
BURST_MARGIN = 2


class Refutable(Claim):
    """A claim that new data can test."""

    @property
    def criterion(self) -> Criterion:
        raise NotImplementedError


class Watched(Refutable):
    """A claim that a running plant can test.

    Real errors come in bursts. `burst` is the logarithm of the strongest evidence against it that
    any stretch of the training or test data held.
    """

    burst: float = 0.0

    @property
    def running_criterion(self) -> Criterion:
        return self.criterion

    def _of_steps(self, cap: float) -> Criterion:
        return Criterion("step", cap, self.value, True, STEP_MARGIN, BURST_MARGIN * self.burst)


class Covering(Population):
    """Two promises about the same bound.

    With the claim's confidence, these test data gave one that holds for the share `coverage`.
    Averaged over all test sets that could have been drawn, it holds for the `next_trial` with that
    chance.
    """

    coverage: float
    next_trial: float


class LossClaim(Refutable):
    """A bound on the one-step `loss`."""

    loss: AnyLoss

    @property
    def criterion(self) -> Criterion:
        """That of a bound on a trial's expected loss, which bounds any capped one too."""
        return Criterion("trial", MONITORING_CAP * self.value or 1e-300, self.value, capped=True)

    @property
    def omission(self) -> str:
        """What lets a measured mean pass the bound."""
        return "The test data were unlucky, or an assumption of the claim does not hold."

    def why_below(self, mean_loss: float | None, run_rmse: float | None) -> str:
        if mean_loss is None or mean_loss <= self.value:
            return ""
        if math.isinf(mean_loss):
            return f"A prediction of the test data overflowed. {self.omission}"
        return f"The measured mean loss, {mean_loss:.3g}, is higher. {self.omission}"


class CappedClaim(LossClaim):
    """A bound on min(loss, `cap`). The share `passed` of the test data were above the cap."""

    cap: float
    passed: float

    def capping(self, things: str) -> str:
        share = f"{at_most(100 * self.passed)}%" if self.passed else "none"
        return (
            f"counting losses up to a cap of {self.cap:.3g}, which {share} of the {things} passed"
        )

    @property
    def omission(self) -> str:
        if not self.passed:
            return super().omission
        return f"The bound counts a loss above the cap as only {self.cap:.3g}."


class TrajectoryError(Covering, LossClaim, Watched):
    """The share `coverage` of new trajectories have a mean one-step loss of at most `value`."""

    kind: Literal["trajectory_error"] = "trajectory_error"
    title: ClassVar = "One-step error of a trajectory"

    @property
    def criterion(self) -> Criterion:
        return Criterion("trial", self.value, 1 - self.coverage)

    @property
    def running_criterion(self) -> Criterion:
        """For a running plant, which has no trials: its steps must do no worse than a hard one."""
        return self._of_steps(MONITORING_CAP * STEP_MARGIN * self.value or 1e-300)

    @property
    def scope(self) -> str:
        return f"for {percent(self.coverage)} of {self.members('tested')}"

    @property
    def omission(self) -> str:
        return f"The bound leaves out the worst {100 * (1 - self.coverage):.3g}% of trajectories."


class TubeClaim(Refutable):
    """Free runs from `warmup` rows, and the model's tube of `horizon` steps about them.

    It is `replayed_only` where the states predict the inputs, which then give the states away.
    """

    horizon: int
    warmup: int
    replayed_only: bool

    @property
    def is_restricted(self) -> bool:
        """Whether its widths, seen without its terms, would read as more than they are."""
        return True

    @property
    def runs(self) -> str:
        """Which runs stay inside, as a phrase."""
        raise NotImplementedError

    @property
    def _steps(self) -> str:
        return f"{self.horizon:,} step{'s' * (self.horizon > 1)}"

    @property
    def scope(self) -> str:
        return f"{REPLAYED}, " * self.replayed_only + f"over {self._steps}, {self.runs}"

    def why_below(self, mean_loss: float | None, run_rmse: float | None) -> str:
        if run_rmse is None or run_rmse <= self.value:
            return ""
        worst = 100 * self.criterion.certified
        measured = (
            f"The measured RMSE of whole free runs, {run_rmse:.3g}, is higher."
            if math.isfinite(run_rmse)
            else "A whole free run of the test data diverged."
        )
        return (
            f"{measured} The tube ends after {self._steps}, and leaves out the worst "
            f"{worst:.3g}% of runs."
        )


class RolloutTube(Covering, TubeClaim):
    """The share `coverage` of new trajectories stay inside.

    So do as many in a tube scaled to each run, whose mean width was `scaled_width` of the other's.
    The longest test trajectory had `trial_rows`.
    """

    kind: Literal["rollout_tube"] = "rollout_tube"
    scaled_width: float
    trial_rows: int
    title: ClassVar = "Tube about a free run"

    @property
    def criterion(self) -> Criterion:
        return Criterion("run", 1, 1 - self.coverage)

    @property
    def is_restricted(self) -> bool:
        return bool(self.replayed_only or self.waveforms or self.vacuous or self.uneven)

    @property
    def runs(self) -> str:
        return f"for {percent(self.coverage)} of {self.members('tested')}"


class SequentialTube(TubeClaim, Watched):
    """`exit_rate` bounds the chance of leaving, averaged over the test stretch's `windows`."""

    kind: Literal["sequential_tube"] = "sequential_tube"
    exit_rate: float
    windows: int
    exits: int
    title: ClassVar = "Tube about a free run, over the test data"

    @property
    def criterion(self) -> Criterion:
        return Criterion("window", 1, self.exit_rate, evidence=BURST_MARGIN * self.burst)

    @property
    def runs(self) -> str:
        return (
            f"left with a chance of at most {at_most(100 * self.exit_rate)}%, averaged over the "
            f"{self.windows:,} held-out windows only"
        )


class CappedRisk(Population, CappedClaim):
    """The mean of min(loss, `cap`) on a new trajectory, and its chance of passing the cap."""

    kind: Literal["capped_risk"] = "capped_risk"
    exceedance: float
    title: ClassVar = "Mean one-step error, capped"

    @property
    def criterion(self) -> Criterion:
        return Criterion("trial", self.cap, self.value, capped=True)

    @property
    def scope(self) -> str:
        return (
            f"on {self.members('tested')}, {self.capping('test trajectories')} and at most "
            f"{at_most(100 * self.exceedance)}% of new ones will"
        )


class MeanRisk(Population, LossClaim):
    kind: Literal["mean_risk"] = "mean_risk"
    title: ClassVar = "Mean one-step error"

    @property
    def scope(self) -> str:
        return f"on {self.members('tested')}, if no state passes `state_bound`"


class SequentialRisk(CappedClaim, Watched):
    """The expected min(loss, `cap`) given the past, averaged over the test stretch's `steps`."""

    kind: Literal["sequential_risk"] = "sequential_risk"
    steps: int
    title: ClassVar = "One-step error over the test data, capped"

    @property
    def criterion(self) -> Criterion:
        return self._of_steps(self.cap)

    @property
    def scope(self) -> str:
        return f"on the {self.steps:,} held-out steps only, {self.capping('steps')}"


class SystemClaim(Claim):
    @property
    def scope(self) -> str:
        return "if the true system is x⁺ = σ(Θx) + noise, measured exactly"


class ParameterError(SystemClaim):
    """‖Θ̂ − Θ‖_F. `noise` bounds each state's standard deviation."""

    kind: Literal["parameter_error"] = "parameter_error"
    noise: list[float]
    title: ClassVar = "Error of Θ"


class Stability(SystemClaim):
    """The true system's ρ."""

    kind: Literal["stability"] = "stability"
    certified: bool
    title: ClassVar = "Stability of the true system"
    shortfall: ClassVar = "not certified"


class Uniform(Population, LossClaim):
    """The risk, as the sum of the first three figures."""

    kind: Literal["uniform"] = "uniform"
    train_error: float
    penalty: float
    confidence_term: float
    oracle_term: float
    title: ClassVar = "Mean one-step error, from training data alone"

    @property
    def scope(self) -> str:
        return f"on {self.members('trained on')}, if no state passes `state_bound`"


# In the order in which the report shows them.
_Kind = (
    TrajectoryError
    | RolloutTube
    | SequentialTube
    | CappedRisk
    | MeanRisk
    | SequentialRisk
    | ParameterError
    | Stability
    | Uniform
)
AnyClaim = Annotated[_Kind, Field(discriminator="kind")]
KINDS: dict[str, type[Claim]] = {k.model_fields["kind"].default: k for k in get_args(_Kind)}
# Those about the true system, which only a family's own theory can make.
SYSTEM_KINDS = ("parameter_error", "stability")
