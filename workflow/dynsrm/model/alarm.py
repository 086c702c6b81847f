"""Watching new data for evidence against a model's claims."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dynsrm.bounds.change_detection import BETS, log_threshold, log_wealth
from dynsrm.claims.criterion import Criterion
from dynsrm.claims.kinds import Refutable
from dynsrm.compute.arrays import Array
from dynsrm.model.model_file import Contents
from dynsrm.settings import Record

# One wild row must not decide which signals are at fault.
MOST_BLAME = 100
MOST_NAMED = 5


class Alarm(Record):
    """From the row `since` to the row `until`, the claim of that `kind` did not hold.

    `signals` are those whose errors were largest there, beside their usual size.
    """

    kind: str
    since: int
    until: int
    signals: tuple[str, ...]

    def text(self, first: str, last: str) -> str:
        names = ", ".join(self.signals)
        return f"{self.kind} is refuted from {first} to {last}. The errors are in {names}."

    def __str__(self) -> str:
        return self.text(f"row {self.since:,}", f"row {self.until:,}")


@dataclass(frozen=True)
class Observations:
    """For each unit: its value, its first and last rows, and each state's error over the usual."""

    values: Array
    firsts: Array
    lasts: Array
    excess: Array


def usual_errors(model: Contents) -> Array:
    """Each state's one-step error, up to a common factor."""
    return model.band.shape[0] if model.band else model.region.sizes[: len(model.signals.states)]


def settling_rows(model: Contents) -> int:
    """The unbroken rows before a prediction that is as good as those deep in a recording.

    With fewer, the inputs that are still on their way, or the hidden states, are only guessed.
    """
    reach = model.model_class.history + max(model.delays, default=0)
    return int(min(max(model.warmup, reach), model.dynamics.memory))


class Watch:
    """The evidence against one claim. `memory` is all that it keeps, and does not grow.

    It has a row for each bet and one for the present. Each holds log M (or the count of units), the
    stretch's first row, and each state's blame up to then.
    """

    def __init__(
        self, kind: str, criterion: Criterion, failure: float, names: Sequence[str]
    ) -> None:
        self.kind, self.criterion, self.names = kind, criterion, names
        self.threshold = max(log_threshold(failure), criterion.evidence)
        self.memory = np.zeros((len(BETS) + 1, 2 + len(names)))
        self.memory[:-1, 0] = -np.inf

    def could_ring(self, units: int) -> bool:
        """Whether that many of the worst values would raise a first alarm."""
        wealth, _ = log_wealth(np.ones(units), self.criterion.level, np.full(len(BETS), -np.inf), 0)
        return bool((wealth >= self.threshold).any())

    def feed(self, seen: Observations, strongest: bool = False) -> Alarm | None:
        """The first alarm that `seen` raises, or else the one with the most evidence."""
        if not len(seen.values):
            return None
        bets, present = self.memory[:-1], self.memory[-1]
        scores = self.criterion.scores(seen.values)
        wealth, restarts = log_wealth(scores, self.criterion.level, bets[:, 0], int(present[0]))
        excess = np.nan_to_num(seen.excess).clip(max=MOST_BLAME)
        blame = present[2:] + excess.cumsum(axis=0)
        marks = np.column_stack([seen.firsts, blame - excess])

        def stretches(at: int) -> Array:
            return np.where(restarts[at, :, None] < 0, bets[:, 1:], marks[restarts[at]])

        alarm, best = None, wealth.max(axis=1)
        if best.max() >= self.threshold:
            at = int(np.argmax(best if strongest else best >= self.threshold))
            since, *earlier = stretches(at)[wealth[at].argmax()]
            shares = blame[at] - earlier
            order = np.argsort(-shares)[:MOST_NAMED]
            names = tuple(self.names[i] for i in order if 2 * shares[i] >= shares.max())
            alarm = Alarm(
                kind=self.kind, since=int(since), until=int(seen.lasts[at]), signals=names
            )
        bets[:] = np.column_stack([wealth[-1], stretches(-1)])
        present[0], present[2:] = present[0] + len(scores), blame[-1]
        return alarm


def watches(criteria: Sequence[tuple[Refutable, Criterion]], names: Sequence[str]) -> list[Watch]:
    """They share the chance of a false alarm, which is one less the claims' confidence."""
    return [
        Watch(claim.kind, criterion, (1 - claim.confidence) / len(criteria), names)
        for claim, criterion in criteria
    ]
