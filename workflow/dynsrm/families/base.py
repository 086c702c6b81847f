"""What a family of models provides."""

import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field

from dynsrm.bounds.rademacher import Ball
from dynsrm.claims.claim import Claim, Withheld
from dynsrm.claims.kinds import SYSTEM_KINDS
from dynsrm.compute.arrays import Array
from dynsrm.compute.devices import Device
from dynsrm.data.angles import lifted, lifted_signals, on_arcs, unwrapped
from dynsrm.data.dead_time import find_dead_times
from dynsrm.data.origin import Origin
from dynsrm.data.samples import Lags, Samples
from dynsrm.data.scaling import Centring, Scaling
from dynsrm.data.segments import Segments
from dynsrm.data.signals import Signals
from dynsrm.data.sizes import Sizes
from dynsrm.data.trajectories import Trajectories
from dynsrm.dynamics.angular import Lifted, Unwrapped
from dynsrm.dynamics.bridged import Bridged
from dynsrm.dynamics.clocked import CLOCK_COLUMNS, Clocked, KeepsTime, Nominal
from dynsrm.dynamics.delayed import Delayed
from dynsrm.dynamics.lagged import Lagged, Predictor
from dynsrm.dynamics.protocol import Dynamics
from dynsrm.dynamics.wrappers import Averaged, Clipped, Scaled
from dynsrm.families.situation import Proposals, Situation
from dynsrm.families.symbolic.estimates import Estimates
from dynsrm.families.symbolic.formulas import Formula
from dynsrm.losses import Loss
from dynsrm.settings import Count, Record, Settings
from dynsrm.solvers.multiple_shooting import lengthening_segments
from dynsrm.solvers.solution import Solution

Parameters = Mapping[str, Array]

MOST_HISTORY = 500
DRAFT_ROWS = 2500
FreeRunSteps = Annotated[Count, Field(ge=2, le=1_000_000)] | None


@dataclass(frozen=True)
class Problem:
    """What a class is fitted to. Under `scale`, the samples are already standardised."""

    samples: Samples
    loss: Loss
    rng: np.random.Generator
    scaling: Scaling
    device: Device
    # The measured rows that will start a free run.
    warmup: int
    # A draft only has to show where its class ranks, so it may take fewer rows, restarts or steps.
    draft: bool = False
    # Whether it is a default class, which nobody asked for by name.
    proposed: bool = False

    def thinned_samples(self) -> Samples:
        """A draft gets some from all over, and still many for each feature."""
        most = 2 * DRAFT_ROWS + 50 * self.samples.width
        return self.samples.thinned(most) if self.draft else self.samples

    def segments(self, steps: int, parameters: int) -> list[Segments]:
        """Ever longer free runs to train on. A draft gets some of them."""
        stages = lengthening_segments(self.samples, steps, parameters)
        return [stage.thinned(DRAFT_ROWS) for stage in stages] if self.draft else stages


@dataclass(frozen=True)
class Cost:
    """A fit's rough size: its arithmetic, the numbers it holds, and whether a GPU would pay."""

    operations: float
    values: float
    gpu: bool = False

    @property
    def threads(self) -> int:
        """How many pay: one more for each few seconds of arithmetic."""
        return min(8, 1 + int(self.operations / 3e11))


class ModelClass(Settings):
    """One class of a hierarchy: a family, with a value for each of its settings.

    A family fits named arrays, and makes `Dynamics` of them. Scaling, clipping and averaging then
    surround those.
    """

    family: str
    history: Annotated[Count, Field(le=MOST_HISTORY)] = 1
    """Past rows of states and inputs that a prediction uses."""
    scale: bool = True
    """Standardise the signals first. Default: false for the kernels, `relu_net` and `glm`."""
    dead_time: bool = False
    """Estimate each input's dead time from the training data, and delay the input by it."""

    # Which signals `scale` shifts as well as stretches.
    centring: ClassVar[Centring] = "all"
    # Settings that the label leaves out while they have their default.
    unlabelled: ClassVar[tuple[str, ...]] = ()
    # Settings whose value is a list. Any other list stands for one class for each entry.
    whole_lists: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def defaults(cls, situation: Situation) -> Proposals:
        """The classes of this family that compete when the user lists none."""
        yield from ()

    @abstractmethod
    def fit(self, problem: Problem) -> Solution[Parameters]:
        """The named arrays that make up a fitted model."""

    @property
    def takes_angles(self) -> bool:
        """Whether it is periodic in an angle by itself. Otherwise it gets the cosine and sine."""
        return self.continuous

    def view(self, data: Trajectories) -> tuple[Trajectories, Scaling]:
        """`data` as the family sees them, and their scaling."""
        seen = unwrapped(data) if self.takes_angles else lifted(data)
        usual = on_arcs(data) if self.takes_angles else seen
        return seen, Scaling.of(usual, self.centring) if self.scale else Scaling.none(seen)

    def delays(self, data: Trajectories, feedthrough: bool) -> tuple[int, ...]:
        """The rows by which each input is delayed before the family sees it. None: empty."""
        found = find_dead_times(data) if self.dead_time else ()
        return found if any(found) else ()

    def dynamics(self, parameters: Parameters, lags: Lags, states: int, inputs: int) -> Dynamics:
        """The fitted model, for standardised signals. By default, its `predictor` of past rows."""
        if self.continuous:
            return Nominal(self.timed_dynamics(parameters, lags, states, inputs + CLOCK_COLUMNS))
        return Lagged(self.predictor(parameters), lags, states, inputs)

    @property
    def continuous(self) -> bool:
        """Whether the class has `timed_dynamics`, and fits uneven times and partly read rows."""
        return False

    def timed_dynamics(
        self, parameters: Parameters, lags: Lags, states: int, inputs: int
    ) -> Dynamics:
        """The model for steps of any length. The last two `inputs` are the clock's columns."""
        return Lagged(self.predictor(parameters), lags, states, inputs)

    def reads_time(self, parameters: Parameters) -> bool:
        """Whether `timed_dynamics` depend on the time since the trajectory began."""
        return False

    def predictor(self, parameters: Parameters) -> Predictor:
        """The map from (samples, features) to (samples, states), if `dynamics` is the default."""
        raise NotImplementedError

    @property
    def map_history(self) -> int:
        """The lags that the family itself sees. Any further `history` averages out their noise."""
        return self.history

    @property
    def is_linear(self) -> bool:
        """Whether the class holds only linear dynamics, against which others are compared."""
        return False

    def cost(self, samples: int, features: int, states: int) -> Cost:
        """By default, that of an iterative linear regression."""
        operations = (samples * (features + 500 * states) + 5 * features**2) * features
        return Cost(operations, 2 * samples * (features + 6 * states) + 5 * features**2)

    def import_solver(self, samples: Samples) -> None:
        """Load the libraries that only `fit` needs, so that its time is the solver's alone."""

    def check(self, signals: Signals, feedthrough: bool) -> None:
        """Raise `InputError` if the settings name signals that the data do not have."""

    def holds_nothing_out(self, sizes: Sizes) -> bool:
        """Whether it competes by its fit to all the training data, plus its `description`."""
        return False

    def description(self, parameters: Parameters) -> float:
        """The nats that it takes to describe what such a fit chose, for each reading."""
        return 0.0

    def formulas(self, fitted: "Fitted") -> list[Formula]:
        """The model in the user's names and units, if the family can be written down."""
        return []

    def written_out(self, fitted: "Fitted") -> list[str]:
        """The model as text."""
        return [str(formula) for formula in self.formulas(fitted)]

    def estimates(self, fitted: "Fitted") -> Estimates | None:
        """The constants of those formulas, if the family has intervals for them."""
        return None

    def rivals(self, fitted: "Fitted") -> list[list[Formula]]:
        """Other formulas that describe the training data nearly as well, the best first."""
        return []

    def cautions(self, fitted: "Fitted") -> list[str]:
        """What a reader must know before trusting the constants."""
        return []

    def theta(self, fitted: "Fitted") -> Array:
        raise AttributeError(f"Only a glm model has `theta`, and this one is {self.family}.")

    def system_claims(self, fitted: "Fitted", evidence: "Evidence") -> Sequence[Claim | Withheld]:
        """What the family's own theory promises about the true system."""
        reason = "It needs a model of the glm family."
        return [Withheld(kind=kind, reason=reason) for kind in SYSTEM_KINDS]

    def analysis(self, fitted: "Fitted", evidence: "Evidence") -> Record | None:
        """That theory's figures about the fitted model. They are not claims."""
        return None

    def ball(self, parameters: Parameters) -> Ball | None:
        """The ball around a fitted model that has a Rademacher penalty, if there is one."""
        return None

    @property
    def stores_rows(self) -> bool:
        """Whether training rows are among the fitted parameters."""
        return False

    @property
    def cap(self) -> float | None:
        """The largest norm that the class allows: its `norm` setting, if it has one."""
        return getattr(self, "norm", None)

    def under(self, select: str) -> Self:
        """With the defaults filled in that depend on how the winner is selected."""
        return self

    @property
    def own_settings(self) -> dict[str, Any]:
        """The family's own settings, then the two that all families have."""
        values = self.model_dump(exclude={"family", "history", "scale"}, exclude_none=True)
        if values.pop("dead_time") != type(self).model_fields["dead_time"].default:
            values["dead_time"] = self.dead_time
        last = {key: values.pop(key) for key in ("norm", "tolerance") if key in values}
        return values | last | {"history": self.history, "scale": self.scale}

    @property
    def label(self) -> str:
        """A readable name, such as `gaussian_kernel gamma=1 norm=20`."""
        declared = type(self).model_fields
        usual = {key: declared[key].default for key in ("history", "scale", *self.unlabelled)} | {
            "tolerance": 0
        }
        shown = (
            f"{key}={value:.12g}" if isinstance(value, float) else f"{key}={str(value).lower()}"
            for key, value in self.own_settings.items()
            if value != usual.get(key)
        )
        return " ".join([self.family, *shown])


@dataclass(frozen=True, repr=False)
class Fitted:
    """Everything that decides a prediction."""

    model_class: ModelClass
    arrays: Parameters
    scaling: Scaling
    signals: Signals
    feedthrough: bool
    state_bound: float | None
    # Each input's dead time in rows, or nothing if no input has one.
    delays: tuple[int, ...] = field(default=(), kw_only=True)

    @property
    def dead_times(self) -> dict[str, int]:
        """For each input, the rows that pass before it begins to act."""
        return dict.fromkeys(self.signals.inputs, 0) | dict(
            zip(self.signals.inputs, self.delays, strict=False)
        )

    @property
    def lags(self) -> Lags:
        """The rows that a prediction one step ahead needs."""
        return Lags(self.model_class.history, self.feedthrough)

    @property
    def map_lags(self) -> Lags:
        return Lags(self.model_class.map_history, self.feedthrough)

    @cached_property
    def dynamics(self) -> Dynamics:
        """In the user's units."""
        model_class, given = self.model_class, (self.arrays, self.map_lags)
        n, m = len(self.as_fitted.signals.states), len(self.signals.inputs)
        if not model_class.continuous:
            return self._surrounded(model_class.dynamics(*given, n, m))
        timed = self._surrounded(model_class.timed_dynamics(*given, n, m + CLOCK_COLUMNS))
        if model_class.reads_time(self.arrays):
            timed = KeepsTime(timed)
            return Clocked(Nominal(timed), timed)
        return Clocked(self._surrounded(model_class.dynamics(*given, n, m)), timed)

    def _surrounded(self, dynamics: Dynamics) -> Dynamics:
        clock, history = dynamics.inputs - len(self.signals.inputs), self.lags.history
        scaling = self.scaling.extended(clock)
        if not scaling.is_identity:
            dynamics = Scaled(dynamics, scaling)
        if self.state_bound and not self.signals.angles:
            dynamics = Clipped(dynamics, self.state_bound)
        # A model that remembers all rows is a filter, and deals with missing readings itself.
        if self.signals.bridged and math.isfinite(dynamics.memory):
            averaged = history if history > dynamics.memory else 1
            dynamics = Bridged(dynamics, scaling.centre, averaged)
        if history > dynamics.memory:
            dynamics = Averaged(dynamics, history)
        if self.delays:
            dynamics = Delayed(dynamics, self.delays + (0,) * clock)
        if not self.signals.angles:
            return dynamics
        dynamics = (Unwrapped if self.model_class.takes_angles else Lifted)(dynamics, self.signals)
        return Clipped(dynamics, self.state_bound) if self.state_bound else dynamics

    @property
    def as_fitted(self) -> Self:
        """Under the names of the signals that its family saw."""
        if self.model_class.takes_angles or not self.signals.angles:
            return self
        return replace(self, signals=lifted_signals(self.signals))

    def __getstate__(self) -> dict[str, Any]:
        """Without what is cached: that holds functions, and is made again where it is needed."""
        return {each.name: getattr(self, each.name) for each in fields(self)}


@dataclass(frozen=True)
class Evidence:
    """What a family's theory may draw on: the training data, and all that competed on them."""

    train: Trajectories
    origin: Origin
    confidence: float
    assume_glm: bool
    classes: Sequence[ModelClass]
    rivals: Sequence[Fitted]
