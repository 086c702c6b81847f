"""Choosing among the classes that validate best. Nothing here ever receives test data.

A quarter of the data ranks classes only roughly. So the leaders also run on the rows that they were
fitted to, and on harder trials; and of those that the data cannot tell apart, a smaller one is
preferred.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.config.study import Study
from dynsrm.learn.holdout import Holdout
from dynsrm.model.model import Model
from dynsrm.model.stress import blows_up
from dynsrm.model.validation import ranking_losses, validation_runs

# The weight of the free runs on the fitted rows, beside those on the validation rows.
SEEN_WEIGHT = 0.25
# A model that blows up in a trial must be this many times better than the others to win.
FRAGILITY = 5
# Scores tie if they differ by this share, plus a standard error; but never by more than the most.
LEAST_TIE, MOST_TIE = 0.03, 0.5
# Among ties, the score is multiplied by this power of the number of parameters.
PARSIMONY = 0.05
BLOCKS = 8
# The standard errors by which a class must beat equations that paid for their own description.
CLEARLY = 2
# Errors below this share of the states' spread tell no class from another.
NEGLIGIBLE = 2e-5


@dataclass(frozen=True)
class Entrant:
    """A validated model. Each figure is worked out only if the choice needs it."""

    model: Model
    holdout: Holdout
    study: Study
    # The rows at the start of each piece that any of the compared models needs to start.
    skipped: int
    # If it was fitted to the validation rows too: the factor by which its errors are enlarged.
    optimism: float | None = None

    def _blocks(self, rows: Array) -> Array:
        """The mean loss of free runs on the `rows`, as a sum over consecutive blocks of them."""
        train, study = self.holdout.train, self.study
        horizon = self.holdout.sizes.horizon(study.horizon, study.warmup)
        runs = validation_runs(self.model, train, rows, horizon, self.skipped)
        counts = np.bincount(runs.lead)
        losses = ranking_losses(runs, self.holdout.scaling, study.loss)
        places = np.cumsum(rows)[runs.origins[runs.run] + runs.known + runs.lead] - 1
        shares = losses / counts[runs.lead] / np.count_nonzero(counts)
        return np.bincount(places * BLOCKS // rows.sum(), shares, BLOCKS) * (self.optimism or 1)

    @cached_property
    def blocks(self) -> Array:
        return self._blocks(self.holdout.held)

    @cached_property
    def error(self) -> float:
        """On the validation rows and the fitted ones together."""
        seen, held = ~self.holdout.held, float(self.blocks.sum())
        if not (seen & (self.holdout.train.age > self.skipped)).any():
            return held
        return (1 - SEEN_WEIGHT) * held + SEEN_WEIGHT * float(self._blocks(seen).sum())

    @cached_property
    def fragile(self) -> bool:
        steps = self.holdout.sizes.trial_steps(self.study.horizon)
        return blows_up(self.model, self.holdout.train, steps)

    @property
    def score(self) -> float:
        return self.error * (FRAGILITY if self.fragile else 1)

    @property
    def size(self) -> int:
        return 1 + sum(int(np.count_nonzero(values)) for values in self.model.arrays.values())

    def ties_with(self, best: "Entrant") -> bool:
        """A paired comparison: a block that is hard for both does not blur the difference."""
        with np.errstate(all="ignore"):
            doubt = np.std(self.blocks - best.blocks, ddof=1) * np.sqrt(BLOCKS) / best.blocks.sum()
        return bool(self.score <= best.score * (1 + np.fmin(LEAST_TIE + doubt, MOST_TIE)))


def _unbeaten_equations(entrants: Mapping[int, Entrant], errors: Mapping[int, float]) -> int | None:
    """A class that held nothing out, unless another beats its enlarged error by more than chance.

    The margin shrinks as the validation rows grow in number, and so does the enlargement.
    """
    own = next((index for index in errors if entrants[index].optimism), None)
    if own is None:
        return None
    entrant = entrants[own]
    holdout, n = entrant.holdout, entrant.model.dynamics.outputs
    readings = np.isfinite(holdout.train.states[holdout.held]).sum()
    rounding = float(entrant.study.loss(np.full(n, NEGLIGIBLE * holdout.scaling.typical(n))))

    def beats(theirs: float, ours: float) -> bool:
        return bool(theirs * np.exp(CLEARLY / np.sqrt(readings)) + rounding < ours)

    challengers = (index for index, error in errors.items() if beats(error, errors[own]))
    if any(beats(entrants[index].error, entrant.error) for index in challengers):
        return None
    # Equations may rightly blow up from a start that the system never has. An input is no excuse.
    return None if holdout.sizes.inputs and entrant.fragile else own


def run_finals(
    entrants: Mapping[int, Entrant], errors: Mapping[int, float]
) -> tuple[int, dict[int, str]]:
    """The winner; and why each class that validated better lost. `errors` go from low to high."""
    if (own := _unbeaten_equations(entrants, errors)) is not None:
        better = (index for index, error in errors.items() if error < errors[own])
        return own, dict.fromkeys(better, "short equations do about as well")
    best, finalists = np.inf, list[int]()
    for index, error in errors.items():
        if (1 - SEEN_WEIGHT) * error > (1 + MOST_TIE) * best:
            break
        if entrants[index].error <= (1 + MOST_TIE) * best:
            finalists.append(index)
            best = min(best, entrants[index].score)
    leader = min(finalists, key=lambda index: entrants[index].score)
    ties = [i for i in finalists if i == leader or entrants[i].ties_with(entrants[leader])]
    winner = min(
        ties, key=lambda i: (entrants[i].fragile, entrants[i].score * entrants[i].size ** PARSIMONY)
    )

    def reason(index: int) -> str:
        if index in finalists and entrants[index].fragile and not entrants[winner].fragile:
            return "it blew up in a harder trial"
        return (
            "a smaller class does about as well"
            if index in ties
            else "it runs worse on the fitted rows"
        )

    return winner, {i: reason(i) for i, error in errors.items() if error < errors[winner]}
