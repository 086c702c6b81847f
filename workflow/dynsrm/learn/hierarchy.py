"""The classes that compete when the user lists none. They depend on the data's size alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

from dynsrm.config.study import Study
from dynsrm.data.samples import Lags
from dynsrm.data.sizes import Sizes
from dynsrm.families import parse_class
from dynsrm.families.base import ModelClass
from dynsrm.families.sparse.term_library import count_monomials

T = TypeVar("T")
Entries = Iterator[dict[str, Any]]

# Trajectories of this many rows can be trained on as free runs, and can reveal hidden states.
LONG = 30
# With fewer transitions than this, a flexible model needs to be held back.
SHORT_RECORD = 5000
# With fewer, validation has under ten steps, and a flexible model that wins has won by luck.
FEWEST_TO_CHOOSE = 40


def hierarchy(study: Study, sizes: Sizes) -> list[ModelClass]:
    """The listed classes, or else a hierarchy that suits the training data."""
    if study.classes is not None:
        return list(study.classes)
    default = _Default(study, sizes)
    if sizes.transitions < FEWEST_TO_CHOOSE:
        entries = list(default.linear())
    elif study.select == "srm":
        entries = [*default.linear(), *default.penalised()]
    else:
        entries = [
            *default.linear(),
            *default.sparse(),
            *default.kernels(),
            *default.state_spaces(),
        ]
    return list(dict.fromkeys(parse_class(entry | {"scale": True}) for entry in entries))


@dataclass(frozen=True)
class _Default:
    study: Study
    sizes: Sizes

    def by_effort(self, quick: T, default: T, thorough: T) -> T:
        return {"quick": quick, "default": default, "thorough": thorough}[self.study.effort]

    @property
    def long(self) -> bool:
        return self.sizes.typical_length >= LONG

    @property
    def steps(self) -> int:
        """The length of the free runs to train on. Inputs keep a run on course for longer."""
        return 100 if self.sizes.inputs else min(max(self.sizes.memory // 2, 10), 40)

    @property
    def averaged(self) -> int:
        """The rows over which a class of one lag averages out measurement noise."""
        return min(self.sizes.warmup(self.study.warmup), 8)

    def features(self, history: int) -> int:
        return Lags(history, self.study.feedthrough).count(self.sizes.states, self.sizes.inputs)

    def histories(self, wanted: list[int], most_features: int) -> list[int]:
        """Those that leave most of a trajectory to predict, and several samples per feature."""
        most = min(most_features, self.sizes.transitions // 8)
        longest = max(self.sizes.typical_length // 6, 2 if self.sizes.typical_length > 4 else 1)
        return [h for h in wanted if h == 1 or (h <= longest and self.features(h) <= most)]

    def degree(self, history: int, highest: int, most_terms: int) -> int:
        fitting = (
            d
            for d in range(1, highest + 1)
            if count_monomials(self.features(history), d) <= most_terms
        )
        return max(fitting, default=0)

    def linear(self) -> Entries:
        for history in self.histories(
            self.by_effort([1, 2, 8], [1, 2, 4, 12], [1, 2, 4, 8, 16, 32]), 200
        ):
            yield {"family": "linear", "history": history}
        if self.long and self.study.effort != "quick" and self.sizes.states <= 8:
            for history in self.histories([2, 4], 30):
                yield {"family": "linear", "history": history, "free_run_steps": self.steps}

    def sparse(self) -> Entries:
        most = self.by_effort(300, 700, 2000)
        refined = {"free_run_steps": self.steps} if self.long and self.sizes.states <= 8 else {}
        degree = self.degree(1, 3, most // 2)
        if degree and not (self.study.feedthrough and self.sizes.inputs):
            field: dict[str, Any] = {"family": "sparse", "form": "field", "degree": degree}
            waves = self.sizes.states <= 4
            yield field | {"trigonometric": waves}
            # In noisy data a sine can stand in for a power, so the powers also compete alone.
            for trigonometric in (False, waves) if refined else ():
                yield field | refined | {"trigonometric": trigonometric, "history": self.averaged}
        wanted = self.by_effort([1, 2], [1, 2, 4], [1, 2, 3, 5, 8]) if self.long else [1]
        for history in self.histories(wanted, 100):
            # A high power is too likely to diverge in a long free run.
            highest = 3 if history > 1 else 5 if self.long else 7
            if (degree := self.degree(history, highest, most)) > 1:
                entry = {"family": "sparse", "degree": degree, "history": history}
                yield entry | (refined if history > 1 else {})

    def kernels(self) -> Entries:
        """A metric is learned for each state, which pays for a few states only."""
        if self.sizes.states > 12:
            yield from self.penalised()
            return
        entry = {"family": "adaptive_kernel", "search_samples": self.by_effort(200, 500, 1000)}
        # The implicit step costs several explicit ones, and pays where data are few.
        if self.sizes.transitions < SHORT_RECORD and self.sizes.typical_length <= 500:
            yield entry | {"midpoint": True}
        if self.long and self.sizes.states <= 8:
            # An input may change at every step, so with inputs no span is smooth.
            span = 1 if self.sizes.inputs else min(max(self.steps // 6, 2), 5)
            averaging = {"average": True, "history": self.averaged, "span": span}
            yield entry | averaging | {"free_run_steps": self.steps}
        wanted = self.by_effort([1, 3], [1, 2, 4, 8], [1, 2, 3, 4, 8, 12]) if self.long else [1, 2]
        for history in self.histories(
            wanted, (24 if self.sizes.inputs else 16) if self.long else 4
        ):
            yield entry | {"history": history}

    def penalised(self) -> Entries:
        """Classes that SRM can rank, and that suit any number of states."""
        for gamma in (0.03, 0.3):
            for norm in (10, 100):
                yield {
                    "family": "gaussian_kernel",
                    "gamma": float(f"{gamma / self.features(1):.2g}"),
                    "norm": norm,
                }

    def state_spaces(self) -> Entries:
        n, short = self.sizes.states, self.sizes.transitions < SHORT_RECORD
        if not self.long or self.sizes.transitions < 150 or n > 6 or self.sizes.inputs > 20:
            return
        # Several states without inputs are served better by the other families.
        if n > 1 and not self.sizes.inputs:
            return
        entry: dict[str, Any] = {"family": "state_space"}
        if short:
            entry |= {"decay": 30, "restarts": self.by_effort(3, 11, 41), "iterations": 60}
            # Without inputs, an observer lets a model lean on the measurements.
            observed = {"observer": 5000} if self.sizes.inputs else {}
            variants = [
                {"order": n + 2} | observed,
                {"order": n + 1},
                {"order": n + 2, "free_run_steps": self.steps},
                {"order": n + 3} | observed,
                {"order": n + 3},
            ][: self.by_effort(1, 4, 5)]
        else:
            entry |= {
                "width": self.by_effort(8, 10, 12),
                "cubic": 2,
                "decay": 3,
                "restarts": self.by_effort(1, 1, 5),
                "tries": self.by_effort(1, 4, 3),
                "iterations": self.by_effort(40, 120, 150),
            }
            variants = [{"order": n + hidden} for hidden in self.by_effort([3], [3, 5], [3, 5])]
            # A slow system with friction makes long runs too sensitive to learn from.
            variants.append({"order": n + 1, "cubic": 0, "free_run_steps": 2 * self.steps})
        if self.sizes.inputs and self.study.effort != "quick":
            steps = self.steps if short else 2 * self.steps
            variants.append(
                {"order": n + 1, "cubic": 0, "integrator": True, "free_run_steps": steps}
            )
        yield from (entry | variant for variant in variants)
