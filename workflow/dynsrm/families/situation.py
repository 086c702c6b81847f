"""What a family may know when it proposes its default classes."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from dynsrm.data.samples import Lags
from dynsrm.data.sizes import Sizes

T = TypeVar("T")
Effort = Literal["quick", "default", "thorough"]
# The settings of one class after another, without `family`.
Proposals = Iterator[dict[str, Any]]


# A flexible model that validates well on fewer than ten steps has done so by luck.
FEWEST_TO_CHOOSE = 40
# Between these numbers of transitions, settings move from those for few data to those for many.
SCARCE, PLENTY = 1000, 16_000
# The fewest steps that make a free run to train on.
SHORTEST_RUN = 10
# With no more, a search for equations needs them all: the last of them are often at rest.
FEW_TRANSITIONS = 1000
MOST_SEARCHED_SIGNALS = 6


@dataclass(frozen=True)
class Situation:
    """The size of the training data, and the settings that bear on which classes suit them."""

    sizes: Sizes
    effort: Effort
    feedthrough: bool
    warmup: int
    # Whether only a class with a Rademacher penalty can win.
    needs_penalty: bool

    def by_effort(self, quick: T, default: T, thorough: T) -> T:
        return {"quick": quick, "default": default, "thorough": thorough}[self.effort]

    def by_size(self, scarce: float, plenty: float) -> float:
        """A setting that moves geometrically with the number of transitions, between two ends."""
        share = math.log(self.sizes.transitions / SCARCE) / math.log(PLENTY / SCARCE)
        return float(scarce * (plenty / scarce) ** min(max(share, 0), 1))

    @property
    def can_choose(self) -> bool:
        return self.sizes.transitions >= FEWEST_TO_CHOOSE

    @property
    def can_validate(self) -> bool:
        """Whether a nonlinear class without a penalty can be judged."""
        return self.can_choose and not self.needs_penalty

    @property
    def can_search(self) -> bool:
        """Whether a short differential equation in the measured signals may describe the data."""
        sizes = self.sizes
        if self.needs_penalty or sizes.states + sizes.inputs > MOST_SEARCHED_SIGNALS:
            return False
        if sizes.states > self.by_effort(4, 4, MOST_SEARCHED_SIGNALS):
            return False
        # A long driven recording of few signals has states that nobody measured.
        longest = FEW_TRANSITIONS * (5 if sizes.states > sizes.inputs else 0.5)
        longest = longest if sizes.inputs else math.inf
        most = self.by_effort(min(longest, FEW_TRANSITIONS), longest, longest)
        return 4 * sizes.states <= sizes.transitions <= most

    @property
    def long(self) -> bool:
        """Whether a trajectory holds a free run beyond the rows that reveal its hidden states."""
        return self.sizes.typical_length > SHORTEST_RUN + self.sizes.states + 3

    @property
    def many_states(self) -> bool:
        return self.sizes.states > 12

    @property
    def trains_on_free_runs(self) -> bool:
        return self.sizes.typical_length > SHORTEST_RUN and self.sizes.states <= 8

    @property
    def steps(self) -> int:
        """The length of the free runs to train on. Inputs keep a run on course for longer."""
        memory = self.sizes.memory
        return min(memory, 100) if self.sizes.inputs else min(max(memory // 2, 10), 40)

    @property
    def averaged(self) -> int:
        """The rows over which a class of one lag averages out measurement noise."""
        return min(self.warmup, 8)

    def features(self, history: int) -> int:
        return Lags(history, self.feedthrough).count(self.sizes.states, self.sizes.inputs)

    def histories(self, wanted: list[int], most_features: int) -> list[int]:
        """Those that leave most of a trajectory to predict, and several samples per feature."""
        most = min(most_features, self.sizes.transitions // 8)
        length = self.sizes.typical_length
        # On a short trial, each lag asks for another measured row and shortens the tube.
        longest = max(min(length // 6, (length - SHORTEST_RUN) // 4), 2 if length > 4 else 1)
        return [h for h in wanted if h == 1 or (h <= longest and self.features(h) <= most)]
