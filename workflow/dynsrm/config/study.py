"""The settings of an identification: the one source of their defaults and their checks."""

import math
from collections.abc import Mapping
from itertools import product
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from dynsrm.config.fit_settings import Training
from dynsrm.data.origin import Origin, Preparation
from dynsrm.errors import InputError
from dynsrm.families import FAMILIES, AnyClass, parse_class
from dynsrm.families.base import ModelClass
from dynsrm.families.situation import Effort
from dynsrm.settings import Count, NonNegative, Real

MOST_CLASSES = 1000


class Study(Training):
    """An experiment's settings, without its data."""

    select: Literal["srm", "validation"] = "validation"
    """How the winner is picked: by its free runs on held-out training data, or by [structural risk
    minimisation](choosing.md#how-the-winner-is-picked)."""
    penalty: Literal["theorem", "monte_carlo"] = "theorem"
    """The penalty of kernel, linear and glm classes: [Theorem 3, or Theorem 2 by
    sampling](method.md)."""
    sign_draws: Annotated[Count, Field(le=100_000)] = 1000
    """Sign vectors for `penalty: monte_carlo`."""
    confidence: Annotated[Real, Field(gt=0, lt=1)] = 0.95
    """The probability with which each claim holds, on its own."""
    classes: tuple[AnyClass, ...] | None = None
    """The hierarchy. A list value gives one class per entry, and lists multiply. Default: [sized
    from the data](choosing.md)."""
    test_share: Annotated[NonNegative, Field(lt=1)] = 0.3
    """The share of the data that is set aside, unless there is `test_data`. 0 trains on all."""
    assume_glm: bool = False
    """You vouch for x⁺ = σ(Θx) + Gaussian noise, measured exactly."""
    effort: Effort = "default"
    """The size of the default hierarchy: `quick`, `default` or `thorough`."""

    @field_validator("classes", mode="before")
    @classmethod
    def _expand(cls, given: Any) -> Any:
        return None if given is None else expand_classes(given)

    @model_validator(mode="after")
    def _check(self) -> Self:
        seen: set[ModelClass] = set()
        for model_class in self.classes or ():
            if model_class.under(self.select) in seen:
                raise ValueError(f"`classes` lists `{model_class.label}` twice. Remove one.")
            seen.add(model_class.under(self.select))
        if self.select == "srm" and math.isinf(
            self.loss.lipschitz(1, self.state_bound or math.inf)
        ):
            raise ValueError(
                f"`select: srm` with the {self.loss.name} loss needs `state_bound`. Give a "
                "physical limit, or choose another `loss`."
            )
        return self

    def why_unbounded(self, origin: Origin) -> str | None:
        """Why the loss has no known range, if it has none."""
        if self.state_bound is None:
            return "It needs `state_bound`, a physical limit on the state's norm."
        if origin.unbounded or (self.assume_glm and not origin.truth):
            return "Gaussian noise passes any `state_bound` now and then, so the loss has no range."
        return None

    def preparation(self, own_test_data: bool) -> Preparation:
        share = 0.0 if own_test_data else self.test_share
        return Preparation(seed=self.seed, test_share=share, state_bound=self.state_bound)

    @property
    def loads_numba(self) -> bool:
        """The default classes do. A listed one may be done before Numba has loaded."""
        return self.classes is None

    @property
    def without_data(self) -> "Study":
        """These settings alone, without those that a subclass adds."""
        return Study(**{key: getattr(self, key) for key in Study.model_fields})

    @property
    def training(self) -> Training:
        return Training(**{key: getattr(self, key) for key in Training.model_fields})


def expand_classes(given: Any) -> list[ModelClass]:
    """One class for each combination of an entry's list values."""
    entries = [given] if isinstance(given, Mapping) else given
    if not isinstance(entries, list | tuple) or not entries:
        raise InputError("must list at least one class, such as `{family: linear}`.")
    classes = []
    for index, entry in enumerate(entries):
        place = f"classes[{index}]"
        if not isinstance(entry, Mapping):
            classes.append(parse_class(entry, place))
            continue
        whole = FAMILIES.get(str(entry.get("family")), ModelClass).whole_lists
        options = {key: [v] if key in whole else _options(v) for key, v in entry.items()}
        for key, values in options.items():
            if not values:
                raise InputError(f"{place}.{key}: the list is empty. Give at least one value.")
        if len(classes) + math.prod(map(len, options.values())) > MOST_CLASSES:
            raise InputError(f"{place}: there are more than {MOST_CLASSES} classes. List fewer.")
        for chosen in product(*options.values()):
            classes.append(parse_class(dict(zip(options, chosen, strict=True)), place))
    return classes


def _options(value: Any) -> list[Any]:
    if hasattr(value, "tolist"):
        value = value.tolist()
    return list(value) if isinstance(value, list | tuple | range) else [value]
