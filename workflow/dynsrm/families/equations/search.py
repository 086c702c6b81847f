"""The terms that describe the data in the fewest nats: their own length, plus their errors'."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from dynsrm.errors import FitError
from dynsrm.families.equations.candidates import Candidates, Structure, Term, structure_of
from dynsrm.families.equations.estimation import can_run_freely
from dynsrm.families.equations.noise import looks_white, redundancy, running_freely
from dynsrm.families.equations.prediction_error import NEGLIGIBLE, Fit, Weighting
from dynsrm.families.equations.process_noise import PROCESS_COST, Linearised, misses_states
from dynsrm.families.equations.proposals import Neighbourhood

# A fit with more rows times constants counts as several.
USUAL_SIZE = 2000
# Fits for each linearisation; and among them, those kept for terms with inner constants.
VERIFIED, SHAPED = 4, 2
# In deviance: how much worse a model may be expected to be and still be fitted; and a rival be.
HOPEFUL, RIVAL = 8, 10
MOST_RIVALS, PASSES, PRUNING_FITS = 5, 4, 30
FEWEST_INDEPENDENT = 60
# A free run's error is invisible below this share of the spread, and this many one-step errors.
INVISIBLE, INVISIBLE_STEPS = 0.02, 10
# The weight of Hurvich and Tsai's correction for small samples, relative to log(readings).
CROWDING = 1.5


class Found(NamedTuple):
    score: float
    terms: list[Term]
    fit: Fit


def _crowding(fit: Fit) -> float:
    """What constants cost beyond log(rows) each, where they are many for the readings."""
    count = fit.record.count
    unknowns = len(fit.theta) + fit.observer.size + fit.observer.signals
    return CROWDING * np.log(count) * unknowns * (unknowns + 1) / max(count - unknowns - 1, 1)


@dataclass
class Search:
    """Models are compared under one weighting at a time. `budget` counts the fits that are left."""

    candidates: Candidates
    budget: float
    # The most terms that a model may have beyond those of the one that it comes from.
    growth: float = np.inf

    def _judge(self, terms: list[Term], fit: Fit, most_steps: int = 7) -> Found:
        self.budget -= max(self.candidates.rows * (2 + len(fit.theta)) / USUAL_SIZE, 1)
        fit = fit.improved(most_steps, 0.5)
        noisy = PROCESS_COST * bool(fit.weighting.gains.any())
        score = fit.deviance + self.candidates.cost(terms) + noisy + _crowding(fit)
        return Found(score, self.candidates.fitted(terms, fit), fit)

    def _descend(self, starts: Iterable[Found], rounds: int, patience: int = 0) -> list[Found]:
        """Linearise about the best model, fit its likeliest neighbours, and repeat."""
        met: dict[Structure, Found] = {}
        for found in sorted(starts, key=lambda each: -each.score):
            met[structure_of(found.terms)] = found
        explored: set[Structure] = set()
        for _ in range(rounds):
            ranking = sorted(met, key=lambda structure: met[structure].score)
            leader = next((s for s in ranking[: 1 + patience] if s not in explored), None)
            if leader is None or met[leader].score == np.inf or self.budget <= 0:
                break
            explored.add(leader)
            self._explore(met[leader], met)
            # Further terms may only make up for an inner constant that is held at 1.
            freed = self.candidates.freed(met[leader].terms)
            if (structure := structure_of(freed)) not in explored:
                explored.add(structure)
                like = met[leader].fit
                known = like.theta[: len(self.candidates.known.parameters)]
                met[structure] = self._judge(freed, self.candidates.fit(freed, like, known))
                self._explore(met[structure], met)
        return sorted(met.values(), key=lambda found: found.score)

    def _explore(self, centre: Found, met: dict[Structure, Found]) -> None:
        """Add the likeliest neighbours of the `centre` to those `met`."""
        if centre.score == np.inf or not np.isfinite(centre.fit.jacobian).all():
            return
        best, own = min(found.score for found in met.values()), structure_of(centre.terms)
        near, plain, shaped = Neighbourhood(self.candidates, centre.fit, centre.terms), 0, 0
        for expected, terms, subset in near.ranked(len(centre.terms) + self.growth):
            if (structure := structure_of(terms)) in met or self.budget <= -VERIFIED:
                continue
            # An inner constant is only guessed, so such a term may do far better than expected.
            novel = any(term.inner and term[:2] not in own for term in terms)
            if plain < VERIFIED and expected < best + HOPEFUL:
                plain += 1
            elif novel and shaped < SHAPED and self._could_win(terms, centre, best):
                shaped += 1
            else:
                continue
            met[structure] = self._judge(*near.guess(terms, subset))
            best = min(best, met[structure].score)

    def _could_win(self, terms: list[Term], centre: Found, best: float) -> bool:
        """Whether it would, if it left nothing but the white part of the errors."""
        fit = centre.fit
        residuals, later = fit.residuals.reshape(fit.errors.shape), fit.record.later
        white = np.mean((residuals[later] - residuals[later - 1]) ** 2) / 2 / np.mean(residuals**2)
        least = fit.weighting.least(fit.record) / (fit.mean_square + 1e-300)
        gain = -fit.record.count * np.log((np.fmin(white, 1) + least) / (1 + least))
        extra = self.candidates.cost(terms) - self.candidates.cost(centre.terms)
        return bool(centre.score + extra - gain < best + HOPEFUL)

    def _under(self, like: Fit, models: Iterable[Found]) -> list[Found]:
        """The `models`, fitted again with another fit's weighting and accuracy."""
        fits = ((found, replace(found.fit, weighting=like.weighting)) for found in models)
        how = like.system.accuracy
        return [
            self._judge(found.terms, replace(fit, observer=fit.observer.integrating(how)), 10)
            for found, fit in fits
        ]

    def _pruned(self, models: list[Found], starts: list[Found]) -> list[Found]:
        """Errors that stay correlated are a fault that no term mends. They flatter small gains.

        Their redundancy counts twice: for the fewer independent readings, and for the reader.
        """
        best = models[0]
        if looks_white(best.fit):
            return models
        like = best.fit
        if like.weighting.gains.any():
            # A filter would hide the fault, so a term must make a visible difference to a free run.
            free = running_freely(like).improved(10, 0.5)
            like = free if can_run_freely(like, free) else like
        thrift = min(redundancy(like) ** 2, like.record.count / FEWEST_INDEPENDENT)
        if thrift <= 1:
            return models
        if like is not best.fit:
            invisible = min(INVISIBLE, INVISIBLE_STEPS * best.fit.unexplained.max())
            alike = Weighting.nudging(like.record, {}, 0, like.record.spread)
            like = replace(like, weighting=replace(alike, negligible=invisible))
        again = Search(replace(self.candidates, thrift=thrift), PRUNING_FITS, growth=1)
        short = sorted(
            (s for s in starts if s.terms and s.score < np.inf), key=lambda s: len(s.terms)
        )[:1]
        entrants = again._under(like, [best._replace(fit=like), *short])
        outcomes = [replace(again, budget=PRUNING_FITS)._descend([each], 4) for each in entrants]
        return min(outcomes, key=lambda ranking: ranking[0].score)

    def run(self, first: Fit, proposals: Iterable[list[Term]], may_give_up: bool) -> list[Found]:
        """The best model, and then its rivals."""
        distinct = {structure_of(terms): terms for terms in proposals}.values()
        starts = [self._judge(t, self.candidates.fit(t, first, first.theta)) for t in distinct]
        if may_give_up and misses_states(min(starts, key=lambda found: found.score).fit):
            raise FitError(
                "the search gave up, since its errors point to states that nobody measured. List "
                "the class to search in full, or name those states in equations of your own."
            )
        # Half of the budget is kept for the fits under the noise that the data really have.
        kept = max(self.budget / 2, 0)
        self.budget -= kept
        leaders = nudged = self._descend(starts, 3)
        self.budget = max(self.budget, 0) + kept
        best: list[Found] = []
        for _ in range(PASSES):
            fit = leaders[0].fit
            if leaders[0].score == np.inf:
                break
            tolerance = float(np.clip(fit.unexplained.mean() / 30, NEGLIGIBLE / 100, 1e-4))
            fit = fit.tuned(tolerance=10 ** np.floor(np.log10(tolerance)))
            entrants = leaders[:3] + (_richer(nudged) if leaders is nudged else [])
            free = self._descend(self._under(running_freely(fit), entrants), 0)
            path = Linearised(free[0].fit if free[0].score < leaders[0].score else fit)
            filtered = self._descend(self._under(path.filtered(), entrants[:2]), 0)
            # Each kind of noise is searched under, unless the other is far likelier.
            margin = free[0].score - filtered[0].score
            outcomes = [self._descend(filtered, 4)] if margin > 0 else []
            if margin < 0.5 * fit.record.count:
                outcomes.append(self._descend(free, 8, patience=2))
            leaders = min(outcomes, key=lambda ranking: ranking[0].score, default=leaders)
            same = best and structure_of(leaders[0].terms) == structure_of(best[0].terms)
            if best and not leaders[0].score < best[0].score:
                break
            best = leaders
            if same or self.budget <= 0:
                break
        best = self._pruned(best, starts) if best else nudged
        return [found for found in best[: 1 + MOST_RIVALS] if found.score <= best[0].score + RIVAL]


def _richer(models: list[Found]) -> list[Found]:
    """Beside the first three: the best one that has more terms, which nudging may have outshone."""
    return [found for found in models[3:] if len(found.terms) > len(models[0].terms)][:1]
