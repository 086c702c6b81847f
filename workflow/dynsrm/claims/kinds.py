"""The kinds of claim, with the keys that each has beside those of every claim."""

from typing import Annotated, ClassVar, Literal, get_args

from pydantic import Field

from dynsrm.claims.claim import Claim, at_most, percent
from dynsrm.claims.population import Population
from dynsrm.losses import AnyLoss

REPLAYED = "for replayed inputs only, not in closed loop"


class LossClaim(Claim):
    """A bound on the one-step `loss`."""

    loss: AnyLoss

    @property
    def omission(self) -> str:
        """What lets a measured mean pass the bound."""
        return "The test data were unlucky, or an assumption of the claim does not hold."

    def why_below(self, mean_loss: float | None, run_rmse: float | None) -> str:
        if mean_loss is None or mean_loss <= self.value:
            return ""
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


class TrajectoryError(Population, LossClaim):
    """The share `coverage` of new trajectories have a mean one-step loss of at most `value`."""

    kind: Literal["trajectory_error"] = "trajectory_error"
    coverage: float
    title: ClassVar = "One-step error of a trajectory"

    @property
    def scope(self) -> str:
        return f"for {percent(self.coverage)} of {self.members('tested')}"

    @property
    def omission(self) -> str:
        return f"The bound leaves out the worst {100 * (1 - self.coverage):.3g}% of trajectories."


class RolloutTube(Population, Claim):
    """That share of free runs from `warmup` rows stay in the model's tube for `horizon` steps.

    It is `replayed_only` where the states predict the inputs, which then give the states away.
    """

    kind: Literal["rollout_tube"] = "rollout_tube"
    coverage: float
    horizon: int
    warmup: int
    replayed_only: bool
    title: ClassVar = "Tube about a free run"

    @property
    def _steps(self) -> str:
        return f"{self.horizon:,} step{'s' * (self.horizon > 1)}"

    @property
    def scope(self) -> str:
        text = f"over {self._steps}, for {percent(self.coverage)} of {self.members('tested')}"
        return f"{REPLAYED}, {text}" if self.replayed_only else text

    def why_below(self, mean_loss: float | None, run_rmse: float | None) -> str:
        if run_rmse is None or run_rmse <= self.value:
            return ""
        return (
            f"The measured RMSE of whole free runs, {run_rmse:.3g}, is higher. The tube ends after "
            f"{self._steps}, and leaves out the worst {100 * (1 - self.coverage):.3g}% of runs."
        )


class CappedRisk(Population, CappedClaim):
    """The mean of min(loss, `cap`) on a new trajectory, and its chance of passing the cap."""

    kind: Literal["capped_risk"] = "capped_risk"
    exceedance: float
    title: ClassVar = "Mean one-step error, capped"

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


class SequentialRisk(CappedClaim):
    """The expected min(loss, `cap`) given the past, averaged over the test stretch's `steps`."""

    kind: Literal["sequential_risk"] = "sequential_risk"
    steps: int
    title: ClassVar = "One-step error over the test data, capped"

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
