"""Choosing among the classes that validate best. Nothing here ever receives test data.

A quarter of the data ranks classes only roughly. So the leaders also run on the rows that they were
fitted to, and on harder trials; and of those that the data cannot tell apart, a smaller one is
preferred.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.config.study import Study
from dynsrm.learn.holdout import Holdout
from dynsrm.model.model import Model
from dynsrm.model.stress import OTHER_SPEEDS, blows_up, trial_runs
from dynsrm.model.validation import ranking_losses, validation_runs

# The weight of the free runs on the fitted rows, where the validation rows hold one whole run.
# It halves with so many more: those then rank the classes well by themselves.
SEEN_WEIGHT, HALVING_RUNS = 2 / 3, 8
# A class that does this many times better on the fitted rows has only learned them by heart.
OVERFIT = 10
# A model that blows up in a trial must be this many times better than the others to win.
FRAGILITY = 3
# Scores tie if they differ by this share, plus a standard error; but never by more than the most.
LEAST_TIE, MOST_TIE = 0.03, 0.5
# Among ties, the score is multiplied by this power of the number of parameters.
PARSIMONY = 0.05
BLOCKS = 8
# The finalists are the best few within this factor of the least score.
FINAL_FACTOR, MOST_FINALISTS = 3, 6
# Slower inputs may rightly swing a plant by one spread beyond the training range. Straying farther,
# and twice as far as the calmer finalists, adds this share of the excess to a score.
STRAYING_WEIGHT, MOST_STRAYING = 0.25, 4
# The standard errors by which a class must beat equations that paid for their own description.
CLEARLY = 2
# On one trajectory, errors below this share of the states' spread tell no class from another.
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

    @property
    def horizon(self) -> int:
        return self.holdout.sizes.horizon(self.study.horizon, self.study.warmup)

    def _blocks(self, rows: Array) -> Array:
        """The mean loss of free runs on the `rows`, as a sum over consecutive blocks of them."""
        train, study = self.holdout.train, self.study
        runs = validation_runs(self.model, train, rows, self.horizon, self.skipped)
        counts = np.bincount(runs.lead)
        losses = ranking_losses(runs, self.holdout.scaling, study.loss)
        places = np.cumsum(rows)[runs.origins[runs.run] + runs.known + runs.lead] - 1
        shares = losses / counts[runs.lead] / np.count_nonzero(counts)
        return np.bincount(places * BLOCKS // rows.sum(), shares, BLOCKS) * (self.optimism or 1)

    @cached_property
    def blocks(self) -> Array:
        return self._blocks(self.holdout.held)

    @cached_property
    def seen_weight(self) -> float:
        runs = np.count_nonzero(self.holdout.held) / (self.horizon + self.skipped)
        return float(SEEN_WEIGHT / (1 + max(runs - 1, 0) / HALVING_RUNS))

    @cached_property
    def error(self) -> float:
        """A geometric mean over the validation rows and the fitted ones.

        The winner is fitted again to both, so it matters whether its class can follow them at all.
        """
        seen, held = ~self.holdout.held, float(self.blocks.sum())
        if not (seen & (self.holdout.train.age > self.skipped)).any():
            return held
        fitted = max(float(self._blocks(seen).sum()), held / OVERFIT)
        return float(held ** (1 - self.seen_weight) * fitted**self.seen_weight)

    @cached_property
    def fragile(self) -> bool:
        steps = self.holdout.sizes.trial_steps(self.study.horizon)
        return blows_up(self.model, self.holdout.train, steps)

    @property
    def score(self) -> float:
        return self.error * (FRAGILITY if self.fragile else 1)

    @property
    def size(self) -> int:
        if estimates := self.model.model_class.estimates(self.model.as_fitted):
            return 1 + len(estimates.values)
        return 1 + sum(int(np.count_nonzero(values)) for values in self.model.arrays.values())

    def excursion(self) -> float:
        """The mean loss of how far it leaves the training range, on faster and slower inputs.

        Data that excite few frequencies leave a model free at the others, and no error shows that.
        """
        train, scaling, n = self.holdout.train, self.holdout.scaling, self.model.dynamics.outputs
        runs = trial_runs(self.model, train, OTHER_SPEEDS, self.horizon, self.skipped)
        beyond = runs - np.clip(runs, np.nanmin(train.states, 0), np.nanmax(train.states, 0))
        mean = self.study.loss(beyond * scaling.typical(n) / scaling.spread[:n]).mean()
        return float(np.nan_to_num(mean, nan=np.inf))

    def margin(self, best: "Entrant") -> float:
        """The factor within which the two tie. A block that is hard for both does not widen it."""
        with np.errstate(all="ignore"):
            doubt = np.std(self.blocks - best.blocks, ddof=1) * np.sqrt(BLOCKS) / best.blocks.sum()
        return float(1 + np.fmin(LEAST_TIE + doubt, MOST_TIE))


@np.errstate(all="ignore")
def _straying(finalists: Sequence[Entrant]) -> Array:
    """A factor for each score. An integrator strays in every model, so only the excess counts."""
    holdout, loss = finalists[0].holdout, finalists[0].study.loss
    signals, n = holdout.train.signals, holdout.sizes.states
    if len(finalists) < 2 or not signals.inputs or signals.angles:
        return np.ones(len(finalists))
    distances, errors = np.transpose([(f.excursion(), f.error) for f in finalists])
    spread = loss(np.full(n, holdout.scaling.typical(n)))
    excess = np.fmax(distances - 2 * np.quantile(distances, 0.25, method="lower") - spread, 0)
    factors = 1 + np.nan_to_num(STRAYING_WEIGHT * excess / errors)
    return np.asarray(np.minimum(factors, MOST_STRAYING))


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
    negligible = NEGLIGIBLE * holdout.scaling.typical(n) / holdout.sizes.trajectories**4
    rounding = float(entrant.study.loss(np.full(n, negligible)))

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
    best, examined = np.inf, list[int]()
    for index, error in errors.items():
        if error / OVERFIT ** entrants[index].seen_weight > FINAL_FACTOR * best:
            break
        if entrants[index].error <= FINAL_FACTOR * best:
            examined.append(index)
            best = min(best, entrants[index].score)
    leading = sorted(examined, key=lambda index: entrants[index].score)[:MOST_FINALISTS]
    finalists = {i: entrants[i] for i in leading if entrants[i].score <= FINAL_FACTOR * best}
    straying = dict(zip(finalists, _straying(list(finalists.values())), strict=True))
    # A model that blows up strays too, and pays for that once.
    scores = {i: max(f.score, f.error * straying[i]) for i, f in finalists.items()}
    leader = min(scores, key=scores.__getitem__)
    ties = [
        i for i, f in finalists.items() if scores[i] <= scores[leader] * f.margin(finalists[leader])
    ]
    winner = min(
        ties, key=lambda i: (finalists[i].fragile, scores[i] * finalists[i].size ** PARSIMONY)
    )

    def reason(index: int) -> str:
        if index in examined and entrants[index].fragile and not entrants[winner].fragile:
            return "it blew up in a harder trial"
        if index in ties and entrants[winner].size < entrants[index].size:
            return "a smaller class does about as well"
        if straying.get(index, 1) > straying[winner]:
            return "on faster or slower inputs it strays from the training range"
        return "it runs worse on the fitted rows"

    return winner, {i: reason(i) for i, error in errors.items() if error < errors[winner]}
