"""Which terms are worth a fit. Both ways of guessing reduce to choosing columns."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.families.equations.candidates import Candidates, Term
from dynsrm.families.equations.prediction_error import Fit
from dynsrm.solvers.subsets import Subset, SubsetProblem, search_subsets
from dynsrm.solvers.uncertainty import column_norms, without_starts

# In one line.
MOST_TERMS = 8
FIRST_VISITS, LINE_VISITS, JOINT_VISITS = 40, 18, 8
# A smoothed path's errors are correlated, so its rows count as these shares of independent ones.
TRUSTS = (0.02, 0.06, 0.2, 0.6)


def _with_coefficients(terms: Sequence[Term], columns: Array, target: Array) -> list[Term]:
    norms = column_norms(columns)
    values = np.linalg.lstsq(columns / norms, target, rcond=1e-10)[0] / norms
    return [term._replace(coefficient=float(v)) for term, v in zip(terms, values, strict=True)]


def from_path(candidates: Candidates, fit: Fit, path: Array, noise: Array) -> Iterator[list[Term]]:
    """Models whose terms, integrated along the smoothed `path`, best give its changes.

    A row whose `noise` is infinite is left out.
    """
    from scipy.interpolate import CubicSpline

    segments, fixed = fit.record.segments, fit.rows[:, : fit.observer.fixed]
    steps, times, middle = fixed[:, -2], fixed[:, -1], path.copy()
    for run in (slice(*edges) for edges in pairwise(segments.edges) if edges[1] - edges[0] > 1):
        middle[run] = CubicSpline(times[run], path[run])(times[run] + steps[run] / 2)
    points = np.vstack([path, middle, np.roll(path, -1, axis=0)])
    first, half, last = np.split(candidates.values(points, np.tile(fixed, (3, 1))), 3)
    integrals = np.cumsum(steps[:, None] * (first + 4 * half + last) / 6, axis=0)
    integrals = np.vstack([0 * integrals[0], integrals])
    forms = np.array([at for at, _ in candidates.guesses])
    later, chosen = fit.record.later, []
    for state in candidates.known.open.values():
        # Long enough for a change to stand out from the noise, but within the signal's own pace.
        pace = np.abs(path[later, state] - path[later - 1, state]).mean() / path[:, state].std()
        width = int(np.clip(np.nan_to_num(0.5 / pace), 1, max(segments.lengths.max() // 12, 1)))
        ends = np.flatnonzero(segments.time >= width)
        skipped = np.append(0, np.cumsum(np.isinf(noise[:, state])))
        ends = ends[skipped[ends + 1] == skipped[ends - width]]
        weights = 1 / np.hypot(noise[ends, state], noise[ends - width, state])
        columns = (integrals[ends] - integrals[ends - width]) * weights[:, None]
        target = (path[ends, state] - path[ends - width, state]) * weights
        least, costs = 1e-9 * target @ target + 1e-300, candidates.costs[forms]
        unit, count = columns / column_norms(columns), len(ends)
        subsets = []
        for among in (np.arange(len(forms)), np.flatnonzero(candidates.monomials[forms])):
            given = (unit[:, among], target, costs[among], forms[among], TRUSTS[-2] * count, least)
            largest = min(MOST_TERMS, count // 2)
            scores = search_subsets(SubsetProblem(*given), [()], FIRST_VISITS, largest)
            met = [among[list(subset)].tolist() for subset in scores]
            spent = np.array([costs[subset].sum() for subset in met])
            misfits = (np.array(list(scores.values())) - spent) / TRUSTS[-2]
            subsets += [met[np.argmin(trust * misfits + spent)] for trust in TRUSTS]
        chosen.append(
            [
                _with_coefficients(
                    [Term(state, *candidates.guesses[at]) for at in subset],
                    columns[:, subset],
                    target,
                )
                for subset in subsets
            ]
        )
    return ([term for line in lines for term in line] for lines in zip(*chosen, strict=True))


def _effects(candidates: Candidates, fit: Fit, terms: Sequence[Term]) -> Array:
    """(rows, states, lines, terms): what each term adds to the next state, for each open line."""
    observer, lines = fit.observer, list(candidates.known.open.values())
    first, fixed = fit.states + fit.corrections, fit.rows[:, : observer.fixed].copy()
    known = len(candidates.known.parameters)

    def values(states: Array, fixed: Array) -> Array:
        return candidates.values(states, np.delete(fixed, slice(known, len(fit.theta)), 1), terms)

    axes = np.broadcast_to(np.eye(observer.size), (len(first), observer.size, observer.size))
    if fit.system.is_map:
        return axes[:, :, lines, None] * values(first, fixed)[:, None, None]
    # Simpson's rule, on two half steps.
    fixed[:, -2] /= 2
    middle, early = observer.advanced(first, fixed), observer.slopes(first, fixed)[0]
    later = fixed + np.eye(observer.fixed)[-1] * fixed[:, -2:-1]
    last, late = observer.advanced(middle, later), observer.slopes(middle, later)[0]
    points = np.stack([first, middle, last], axis=1)
    ends = fit.record.segments.edges[1:] - 1
    points[ends], early[ends], late[ends] = first[ends, None], 0, 0
    found = values(points.reshape(-1, observer.size), np.repeat(fixed, 3, axis=0))
    weights = np.stack([late @ early, 4 * late, axes], axis=3)[:, :, lines]
    weights = weights * fixed[:, -2, None, None, None] / 3
    return weights @ found.reshape(len(first), 1, 3, -1)


class Neighbourhood:
    """The `fit` of some `terms`, linearised in the coefficients of all the candidates.

    One run gives the errors' sensitivity to every candidate. Any model whose path stays near
    this one can then be scored by linear least squares.
    """

    def __init__(self, candidates: Candidates, fit: Fit, terms: Sequence[Term]) -> None:
        self.candidates, self.fit = candidates, fit
        more = [*terms, *candidates.siblings(terms)]
        lines, effects = list(candidates.known.open.values()), _effects(candidates, fit, more)
        self.guesses = [*candidates.guesses, *((term.form, term.inner) for term in more)]
        width, known = len(self.guesses), len(candidates.known.parameters)
        self.lines = np.repeat(lines, width)
        self.forms = np.tile([at for at, _ in self.guesses], len(lines))
        first = len(candidates.guesses)
        self.current = [lines.index(t.state) * width + first + at for at, t in enumerate(terms)]
        both = np.nan_to_num(fit.sensitivities(effects.reshape(*effects.shape[:2], -1)))
        columns, starts = np.split(both, [len(self.forms)], axis=1)
        target = columns[:, self.current] @ [term.coefficient for term in terms] - fit.residuals
        joined = np.column_stack(
            [fit.jacobian[:, :known], target, columns, fit.jacobian[:, known : len(fit.theta)]]
        )
        self._raw, self._starts = joined, starts
        joined = without_starts(joined, starts, fit.edges)
        self._known, self._whole = joined[:, :known], joined[:, known:]
        left = without_starts(self._whole, self._known, np.array([0, len(joined)]))
        self.target, self.columns = left[:, 0], left[:, 1 : 1 + len(self.forms)]
        # For each current term, the derivatives in its inner constants.
        ends = 1 + len(self.forms) + np.cumsum([1 + len(term.inner) for term in terms], dtype=int)
        self._bends = {
            at: left[:, end - len(term.inner) : end]
            for at, term, end in zip(self.current, terms, ends, strict=True)
        }
        # Nothing but rounding is left of a term that the starts or the known part can mimic.
        self.columns[:, column_norms(self.columns) < 1e-7 * column_norms(columns)] = 0

    def _search(
        self, free: Array, kept: Sequence[int], visits: int, most: float
    ) -> dict[Subset, float]:
        """Among the columns `free`, beside those `kept`."""
        candidates, record, forms = self.candidates, self.fit.record, self.forms[free]
        joined = np.column_stack([self.target, self.columns[:, free]])
        fitted = np.hstack([self.columns[:, kept], *(self._bends[at] for at in kept)])
        joined = without_starts(joined, fitted, np.array([0, len(joined)]))
        costs = candidates.costs[forms] - candidates.rebates[forms] * np.isin(
            forms, self.forms[kept]
        )
        slots = self.lines[free] * len(candidates.forms) + forms
        unit = joined[:, 1:] / column_norms(joined[:, 1:])
        least = record.count * self.fit.weighting.least(record)
        problem = SubsetProblem(unit, joined[:, 0], costs, slots, record.count, least)
        own = tuple(np.flatnonzero(np.isin(free, self.current)).tolist())
        lines = len(candidates.known.open)
        starts, largest = (
            ([own, ()], MOST_TERMS) if kept or lines == 1 else ([own], MOST_TERMS * lines)
        )
        found = search_subsets(problem, starts, visits, int(min(largest, most - len(kept))))
        paid = candidates.cost([self._term(at) for at in kept])
        best = sorted(found, key=found.__getitem__)[:60]
        return {tuple(sorted([*kept, *free[list(s)].tolist()])): found[s] + paid for s in best}

    def _term(self, column: int) -> Term:
        return Term(int(self.lines[column]), *self.guesses[column % len(self.guesses)])

    def ranked(self, most: float) -> Iterator[tuple[float, list[Term], Subset]]:
        """Other models of up to `most` terms, by the score that each is expected to reach."""
        most = min(most, self.fit.record.count // 3)
        every, scores = np.arange(len(self.lines)), dict[Subset, float]()
        for state in self.candidates.known.open.values():
            kept = [at for at in self.current if self.lines[at] != state]
            own = self.lines == state
            scores |= self._search(every[own], kept, LINE_VISITS, most)
            monomials = every[own & self.candidates.monomials[self.forms]]
            scores |= self._search(monomials, kept, LINE_VISITS, most)
            # With its inner constants free, one term may do the work of several.
            for at in (at for at in self.current if own[at] and self._bends[at].size):
                scores |= self._search(monomials, [*kept, at], JOINT_VISITS, most)
        if len(self.candidates.known.open) > 1:
            scores = self._search(every, [], JOINT_VISITS, most) | scores
        count = self.fit.record.count
        shift = self.fit.weighting.volume - count * np.log(count)
        for subset in sorted(scores, key=scores.__getitem__):
            yield scores[subset] + shift, [self._term(at) for at in subset], subset

    def guess(self, terms: Sequence[Term], subset: Subset) -> tuple[list[Term], Fit]:
        """The `terms` of a `subset`, with the constants that the linear problem gives them."""
        terms = _with_coefficients(terms, self.columns[:, list(subset)], self.target)
        known = len(self.candidates.known.parameters)
        bounds, theta = self.fit.bounds[:known], self.fit.theta[:known]
        chosen, step = 1 + np.array(subset, int), np.zeros(known)
        coefficients = np.array([term.coefficient for term in terms])
        if known:
            left = self._whole[:, 0] - self._whole[:, chosen] @ coefficients
            free = np.linalg.lstsq(self._known * bounds.slopes(theta), left, rcond=1e-8)[0]
            step = bounds.values(bounds.free(theta) + free.clip(-1, 1)) - theta
        left = self._raw[:, known] - self._raw[:, known + chosen] @ coefficients
        left -= self._raw[:, :known] @ step
        moves = [
            np.linalg.lstsq(self._starts[a:b], left[a:b], rcond=1e-6)[0]
            for a, b in pairwise(self.fit.edges)
        ]
        moved = replace(self.fit, offsets=self.fit.offsets + np.clip(moves, -1, 1))
        return terms, self.candidates.fit(terms, moved, theta + step)
