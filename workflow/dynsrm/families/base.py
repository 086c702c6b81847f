"""What a family of models provides."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field

from dynsrm.bounds.rademacher import Ball
from dynsrm.compute.arrays import Array
from dynsrm.compute.devices import Device
from dynsrm.data.samples import Lags, Samples
from dynsrm.data.scaling import Centring, Scaling
from dynsrm.data.signals import Signals
from dynsrm.data.trajectories import Trajectories
from dynsrm.losses import Loss
from dynsrm.settings import Count, Settings
from dynsrm.solvers.solution import Solution

Parameters = Mapping[str, Array]
Predictor = Callable[[Array], Array]
# From trajectories whose first rows are known, to the predictions of all later rows.
Runner = Callable[[Trajectories, int], Array]

MOST_HISTORY = 500
FreeRunSteps = Annotated[Count, Field(ge=2, le=1_000_000)] | None


@dataclass(frozen=True)
class Problem:
    """What a class is fitted to. Under `scale`, the samples are already standardised."""

    samples: Samples
    loss: Loss
    rng: np.random.Generator
    scaling: Scaling
    device: Device


@dataclass(frozen=True)
class Cost:
    """A fit's rough size: its arithmetic, the numbers it holds, and whether a GPU would pay."""

    operations: float
    values: float
    gpu: bool = False


class ModelClass(Settings):
    """One class of a hierarchy: a family, with a value for each of its settings.

    A family maps features to the next state. Lags, scaling, clipping and free runs surround it.
    """

    family: str
    history: Annotated[Count, Field(le=MOST_HISTORY)] = 1
    """Past rows of states and inputs that a prediction uses."""
    scale: bool = True
    """Standardise the signals first. Default: false for the kernels, `relu_net` and `glm`."""

    # Which signals `scale` shifts as well as stretches.
    centring: ClassVar[Centring] = "all"
    # Settings that the label leaves out while they have their default.
    quiet: ClassVar[tuple[str, ...]] = ()
    # The length of a free run from which `runner` repays its start-up.
    compiled_from: ClassVar[int] = 0

    @abstractmethod
    def fit(self, problem: Problem) -> Solution[Parameters]:
        """The named arrays that make up a fitted model."""

    @abstractmethod
    def predictor(self, parameters: Parameters) -> Predictor:
        """The map from (samples, features) to (samples, states)."""

    @property
    def averages(self) -> bool:
        """Whether the map takes one row, and `history` only averages the noise out of that row."""
        return False

    def map_lags(self, feedthrough: bool) -> Lags:
        """The features that `fit`, `predictor`, `runner` and `equations` see."""
        return Lags(1 if self.averages else self.history, feedthrough)

    def cost(self, samples: int, features: int, states: int) -> Cost:
        """By default, that of an iterative linear regression."""
        return Cost(
            samples * features * (features + 500 * states), 2 * samples * (features + 6 * states)
        )

    def import_solver(self, samples: Samples) -> None:
        """Load the libraries that only `fit` needs, so that its time is the solver's alone."""

    def runner(self, parameters: Parameters, lags: Lags) -> Runner | None:
        """A compiled loop for free runs, if the family has one."""
        return None

    def equations(
        self, parameters: Parameters, signals: Signals, lags: Lags, scaling: Scaling
    ) -> list[str]:
        """One readable equation for each state, if the family has them."""
        return []

    def ball(self, parameters: Parameters) -> Ball | None:
        """The ball around a fitted model that has a Rademacher penalty, if there is one."""
        return None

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
        last = {key: values.pop(key) for key in ("norm", "tolerance") if key in values}
        return values | last | {"history": self.history, "scale": self.scale}

    @property
    def label(self) -> str:
        """A readable name, such as `gaussian_kernel gamma=1 norm=20`."""
        fields = type(self).model_fields
        usual = {key: fields[key].default for key in ("history", "scale", *self.quiet)} | {
            "tolerance": 0
        }
        shown = (
            f"{key}={value:.12g}" if isinstance(value, float) else f"{key}={str(value).lower()}"
            for key, value in self.own_settings.items()
            if value != usual.get(key)
        )
        return " ".join([self.family, *shown])


class Recurrent(ModelClass):
    """A family with a state of its own, which a prediction draws from all earlier rows.

    Its runner predicts every row, the known ones too, each from the rows before it.
    """

    @abstractmethod
    def runner(self, parameters: Parameters, lags: Lags) -> Runner: ...

    def predictor(self, parameters: Parameters) -> Predictor:
        raise TypeError("A recurrent family has no map from features.")
