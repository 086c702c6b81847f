"""The kinds of claim, with the keys that each has beside those of every claim."""

from typing import Annotated, ClassVar, Literal, get_args

from pydantic import Field

from dynsrm.claims.claim import Claim


class TrajectoryError(Claim):
    """The share `coverage` of new trajectories have a mean one-step loss of at most `value`."""

    kind: Literal["trajectory_error"] = "trajectory_error"
    coverage: float
    title: ClassVar = "Error on most trajectories"


class RolloutTube(Claim):
    """That share of free runs from `warmup` rows stay in the model's tube for `horizon` steps."""

    kind: Literal["rollout_tube"] = "rollout_tube"
    coverage: float
    horizon: int
    warmup: int
    title: ClassVar = "Tube about a free run"


class CappedRisk(Claim):
    """The mean of min(loss, `cap`) on a new trajectory, and its chance of passing the cap."""

    kind: Literal["capped_risk"] = "capped_risk"
    cap: float
    exceedance: float
    title: ClassVar = "Mean error, up to a cap"


class MeanRisk(Claim):
    kind: Literal["mean_risk"] = "mean_risk"
    title: ClassVar = "Mean error"


class SequentialRisk(Claim):
    """The expected min(loss, `cap`) given the past, averaged over the test stretch."""

    kind: Literal["sequential_risk"] = "sequential_risk"
    cap: float
    title: ClassVar = "Error over the test stretch"


class ParameterError(Claim):
    """‖Θ̂ − Θ‖_F. `noise` bounds each state's standard deviation."""

    kind: Literal["parameter_error"] = "parameter_error"
    noise: list[float]
    title: ClassVar = "Error of Θ"


class Stability(Claim):
    """The true system's ρ."""

    kind: Literal["stability"] = "stability"
    certified: bool
    title: ClassVar = "Stability of the true system"
    shortfall: ClassVar = "not certified"


class Uniform(Claim):
    """The risk, as the sum of the first three figures."""

    kind: Literal["uniform"] = "uniform"
    train_error: float
    penalty: float
    confidence_term: float
    oracle_term: float
    title: ClassVar = "Mean error, from training data alone"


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
