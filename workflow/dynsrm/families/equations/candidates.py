"""Every term in every open line, and the models that are made of them."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.families.equations.prediction_error import Fit, Observer
from dynsrm.families.equations.system import System
from dynsrm.families.equations.terms import Form, Variable, library
from dynsrm.families.symbolic.expressions import Expression, evaluate, product, total
from dynsrm.solvers.bounded import Bounds

# The most sensitivities of all candidates together. The longest terms give way.
MOST_VALUES = 4_000_000
# The length of a term that another line has too, as a flow between states has: it is named already.
REPEATED = -0.4


class Term(NamedTuple):
    """Form number `form` in the line of that `state`."""

    state: int
    form: int
    inner: tuple[float, ...] = ()
    coefficient: float = 0.0


Structure = tuple[tuple[int, int], ...]


def structure_of(terms: Sequence[Term]) -> Structure:
    return tuple(sorted((term.state, term.form) for term in terms))


@dataclass(frozen=True)
class Candidates:
    """`forms` may be added to the open lines of the `known` system, which is fitted to `rows`."""

    known: System
    forms: Sequence[Form]
    rows: int
    # Multiplies every cost, where the errors are worth fewer independent readings than they count.
    thrift: float = 1.0

    @classmethod
    def along(cls, fit: Fit, path: Array, turns: Mapping[str, float]) -> "Candidates":
        """With the forms that suit the values on the `path`."""
        system, rows = fit.system, len(path)
        columns = system.known(path, fit.rows[:, : fit.observer.fixed])
        variables = [
            Variable(name, columns[name], turns.get(name, 0.0))
            for name in (*system.states[: len(system.states) - system.constants], *system.inputs)
            if np.ptp(columns[name]) > 0
        ]
        forms = library(variables)
        values = rows * len(system.states) * len(system.open)
        counts = np.cumsum([len(form.guesses) for form in forms])
        return cls(
            system, forms[: max(int(np.searchsorted(counts, MOST_VALUES / values)), 1)], rows
        )

    @cached_property
    def guesses(self) -> list[tuple[int, tuple[float, ...]]]:
        return [(at, inner) for at, form in enumerate(self.forms) for inner in form.guesses]

    @cached_property
    def _expressions(self) -> list[Expression]:
        return [self.forms[at].at(inner) for at, inner in self.guesses]

    def siblings(self, terms: Sequence[Term]) -> list[Term]:
        """Fitted inner constants in the other forms that take the same, as a complement does."""
        return [
            term._replace(form=at)
            for term in terms
            for at, form in enumerate(self.forms)
            if term.inner and at != term.form and form.guesses == self.forms[term.form].guesses
        ]

    @cached_property
    def _with_inner_one(self) -> dict[Expression, int]:
        single = ((at, form) for at, form in enumerate(self.forms) if len(form.guesses[0]) == 1)
        return {form.at([1.0]): at for at, form in single}

    def freed(self, terms: Sequence[Term]) -> list[Term]:
        """With x/(K + x) at K = 1 for x/(1 + x), and so on, unless its line has that already."""
        present = structure_of(terms)
        twins = (self._with_inner_one.get(self.forms[term.form].expression) for term in terms)
        return [
            term
            if at is None or (term.state, at) in present
            else term._replace(form=at, inner=(1.0,))
            for term, at in zip(terms, twins, strict=True)
        ]

    def values(self, states: Array, fixed: Array, more: Sequence[Term] = ()) -> Array:
        """(points, guesses + `more`). A term that is not finite everywhere is 0."""
        known = self.known.known(states, fixed)
        expressions = [*self._expressions, *(self.forms[t.form].at(t.inner) for t in more)]
        values = np.empty((len(expressions), len(states)))
        for row, expression in zip(values, expressions, strict=True):
            row[:] = evaluate(expression, known)
        values[~(np.abs(values).max(axis=1) < 1e100)] = 0
        return values.T

    @cached_property
    def _naming(self) -> float:
        return 2 * math.log(1 + len(self.known.states) + len(self.known.inputs))

    @cached_property
    def costs(self) -> Array:
        """Of each form, in deviance: twice its length, and log(rows) for each constant."""
        constants = np.array([1 + len(form.guesses[0]) for form in self.forms])
        lengths = np.array([form.length for form in self.forms])
        return self.thrift * (self._naming + 2 * lengths + constants * math.log(self.rows))

    @cached_property
    def rebates(self) -> Array:
        """What each form saves if another line has it already."""
        return self.thrift * np.array(
            [2 * (form.length - REPEATED) * (form.length > 0) for form in self.forms]
        )

    @cached_property
    def monomials(self) -> Array:
        """Marks the forms that are also searched alone, lest the many others crowd them out."""
        return np.array([form.is_monomial for form in self.forms])

    def cost(self, terms: Sequence[Term]) -> float:
        uses = Counter(term.form for term in terms).items()
        return sum(count * self.costs[at] - (count - 1) * self.rebates[at] for at, count in uses)

    def fit(self, terms: Sequence[Term], like: Fit, known: Array) -> Fit:
        """The `known` constants, and then each term's coefficient and inner constants."""
        changes, names = list(self.known.changes), list(self.known.parameters)
        values, lows = list(known), []
        for term in terms:
            own = [f"@{len(names) + at}" for at in range(1 + len(term.inner))]
            written = product(own[0], self.forms[term.form].at(own[1:]))
            changes[term.state] = total(changes[term.state], written)
            names, values = names + own, [*values, term.coefficient, *term.inner]
            lows += [-np.inf] + [0.0] * len(term.inner)
        system = replace(like.system, changes=tuple(changes), parameters=tuple(names))
        bounds = like.bounds[: len(known)] + replace(Bounds.none(len(lows)), low=np.array(lows))
        return replace(like, observer=Observer(system), bounds=bounds, theta=np.array(values))

    def fitted(self, terms: Sequence[Term], fit: Fit) -> list[Term]:
        """The `terms` with the constants of their `fit`."""
        values = iter(fit.theta[len(self.known.parameters) :].tolist())
        return [
            term._replace(coefficient=next(values), inner=tuple(next(values) for _ in term.inner))
            for term in terms
        ]
