"""A few polynomial and trigonometric terms, as a map or as a vector field."""

import functools
from dataclasses import replace
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from dynsrm.compute.arrays import Array
from dynsrm.compute.programs import load_interpreter, prefer_compiled
from dynsrm.data.circle import Circles
from dynsrm.data.samples import Lags, Samples
from dynsrm.data.scaling import Centring
from dynsrm.data.segments import evenly
from dynsrm.dynamics.lagged import Lagged
from dynsrm.errors import FitError
from dynsrm.families.base import (
    Cost,
    Fitted,
    FreeRunSteps,
    ModelClass,
    Parameters,
    Problem,
)
from dynsrm.families.situation import FEW_TRANSITIONS, Proposals, Situation
from dynsrm.families.sparse import standard_errors, term_search
from dynsrm.families.sparse.expansion import Expansion
from dynsrm.families.sparse.noise import measurement_shares
from dynsrm.families.sparse.refinement import refine_on_free_runs
from dynsrm.families.sparse.term_library import (
    MOST_CANDIDATES,
    candidate_terms,
    count_monomials,
)
from dynsrm.families.sparse.timed_steps import between_whole_rows, with_lengths
from dynsrm.families.sparse.written_terms import written_terms
from dynsrm.families.symbolic.estimates import Estimates
from dynsrm.families.symbolic.expressions import Expression, combination
from dynsrm.families.symbolic.formulas import Formula, as_text, at_lag, clock_name, feature_names
from dynsrm.settings import Count
from dynsrm.solvers.forward_selection import Criterion
from dynsrm.solvers.solution import Solution

# The most terms in an equation, by default and where data are too few to judge a flexible model.
MOST_TERMS, FEWEST_TERMS = 150, 3
# Selection costs samples × candidates², so it sees at most this many samples.
MAP_SAMPLES, FIELD_SAMPLES = 30_000, 4000
# A draft sees this many times fewer.
DRAFT_THRIFT = 6
# In radians: the least spread of an angle, and the most that it turns in a field's step.
SMALLEST_ANGLE, LARGEST_TURN = 0.02, 2 * np.pi


def _subsample(samples: Samples, most: int) -> tuple[Array, Array]:
    data, rows = samples.data, evenly(samples.rows, most)
    return samples.lags.features(data.states, data.inputs, rows), data.states[rows]


def _expansion(parameters: Parameters, width: int, timed: bool) -> Expansion:
    terms, substeps = parameters["terms"].astype(int), int(parameters["substeps"][0])
    return Expansion(width, parameters["atoms"], terms, parameters["coefficients"], substeps, timed)


class Sparse(ModelClass):
    """`criterion` decides how many terms each state's equation takes, up to `terms`."""

    family: Literal["sparse"] = "sparse"
    degree: Annotated[Count, Field(le=12)] = 3
    """The highest degree of the polynomial terms that it chooses from."""
    trigonometric: bool = False
    """Add sines and cosines of the states and of their differences."""
    form: Literal["map", "field"] = "map"
    """The next state, or the time derivative."""
    criterion: Criterion = "bic"
    """What decides the number of terms."""
    terms: Count | None = None
    """The most terms in an equation. Default: 150."""
    free_run_steps: FreeRunSteps = None
    """Refine the fit on free runs of this length."""

    # Centring would turn one product into many.
    centring: ClassVar[Centring] = "offsets"
    unlabelled: ClassVar[tuple[str, ...]] = ("trigonometric", "criterion")

    @classmethod
    def defaults(cls, situation: Situation) -> Proposals:
        if situation.sizes.bridged:
            # The linear model that is left where maps stand aside.
            steps = {"free_run_steps": situation.steps} if situation.trains_on_free_runs else {}
            yield {"form": "field", "degree": 1} | steps
        if situation.needs_penalty:
            return
        sizes, most = situation.sizes, situation.by_effort(300, 700, 2000)

        def degree(history: int, highest: int, most_terms: int) -> int:
            counts = (count_monomials(situation.features(history), d + 1) for d in range(highest))
            return sum(count <= most_terms for count in counts)

        refined = {"free_run_steps": situation.steps} if situation.trains_on_free_runs else {}
        fields = sizes.bridged or not (situation.feedthrough and sizes.inputs)
        if not situation.can_choose:
            if degree(1, 2, sizes.transitions) == 2:
                simple = {"degree": 2, "terms": FEWEST_TERMS}
                yield simple | ({"form": "field"} | refined if fields else {})
            return
        searched = situation.can_search and sizes.transitions <= FEW_TRANSITIONS
        # In so few signals, the search for equations tries all the terms that a field here has.
        outdone = searched and sizes.states + sizes.inputs <= 2 and situation.effort != "thorough"
        if fields and not outdone and (power := degree(1, 3, most // 2)):
            # Beside as many inputs as states, a lagged class or hidden states win.
            ruled = sizes.states > sizes.inputs or situation.effort == "thorough"
            field, waves = {"form": "field", "degree": power}, sizes.states <= 4
            if ruled or not refined or sizes.bridged:
                yield field | {"trigonometric": waves}
            # In noisy data a richer term can stand in for a product, so fewer also compete alone.
            noisy = field | refined | {"history": situation.averaged}
            if refined and (ruled or sizes.states == 1):
                yield noisy
            if refined and sizes.states > 1 and not searched:
                yield noisy | {"degree": min(power, 2)}
                if waves and ruled and situation.effort != "quick":
                    yield noisy | {"trigonometric": True}
        wanted = situation.by_effort([1, 2, 4], [1, 2, 4], [1, 2, 3, 5, 8]) if refined else [1]
        for history in situation.histories(wanted, 100):
            if (power := degree(history, 3 if history > 1 else 7, most)) > 1:
                yield {"degree": power, "history": history} | (refined if history > 1 else {})

    @property
    def map_history(self) -> int:
        return 1 if self.form == "field" else self.history

    @property
    def continuous(self) -> bool:
        return self.form == "field"

    def cost(self, samples: int, features: int, states: int) -> Cost:
        terms = min(count_monomials(features, self.degree), MOST_CANDIDATES)
        return Cost(10 * min(samples, MAP_SAMPLES) * terms**2 + 1e10 * states, 5e7)

    def import_solver(self, samples: Samples) -> None:
        load_interpreter()

    @property
    def is_linear(self) -> bool:
        return self.degree == 1 and not self.trigonometric

    @prefer_compiled()
    def fit(self, problem: Problem) -> Solution[Parameters]:
        samples = problem.samples
        data, n, timed = samples.data, samples.outputs, samples.data.signals.bridged
        if self.form == "field" and samples.lags.feedthrough and data.signals.inputs and not timed:
            raise FitError("a vector field has no `feedthrough`. Use `form: map`.")
        centre, spread = (
            self._lags(samples.lags).spread_out(values, n)
            for values in (problem.scaling.centre, problem.scaling.spread)
        )
        steps, filled = functools.partial(_subsample, samples), timed and not data.measured.all()
        if timed:
            samples = with_lengths(data)
            steps = functools.partial(between_whole_rows, data, samples)
        circles = Circles.of(data.signals)
        turns = dict(zip(circles.columns.tolist(), circles.turn, strict=True))
        waves = {*self._angles(samples, spread), *(() if self.is_linear else turns)}
        atoms, terms = candidate_terms(self.degree, centre, spread, sorted(waves), turns)
        candidates = Expansion(samples.width, atoms, terms, np.zeros((n, len(terms))), 0, timed)
        search = term_search.Search(candidates, self.criterion, self.terms or MOST_TERMS)
        diffuses, thrift = False, DRAFT_THRIFT if problem.draft else 1
        if self.form == "map":
            solution = term_search.solve_map(search, *steps(MAP_SAMPLES // thrift))
        else:
            solution = term_search.solve_field(search, *steps(FIELD_SAMPLES // thrift))
            shares = np.ones(n) if filled else measurement_shares(solution, samples)
            if shares.min() < 1:
                solution = term_search.solve_field(search, *steps(MAP_SAMPLES // thrift), shares)
            diffuses = shares.mean() < 0.5
        # Free runs of a diffusion follow the mean of many paths, whose drift is weaker than each's.
        if refined := self.free_run_steps and not diffuses:
            segments = replace(problem, samples=samples).segments(
                self.free_run_steps, solution.value.size
            )
            segments = [stage.as_read_in(data) for stage in segments] if filled else segments
            solution = refine_on_free_runs(solution.value, samples.lags, segments, self.criterion)
        found, doubts = solution.value, {}
        if found.size and refined:
            doubts = standard_errors.of_free_runs(found, samples.lags, segments[-1]).arrays()
        elif found.size:
            doubts = standard_errors.of_one_step(found, samples.lags, *steps(MAP_SAMPLES)).arrays()
        return solution.with_value(
            doubts
            | {
                "atoms": found.atoms,
                "terms": found.terms,
                "coefficients": found.coefficients,
                "substeps": np.array([found.substeps]),
            }
        )

    def _angles(self, samples: Samples, spread: Array) -> list[int]:
        """The states whose sines can be told from their powers, and that a field can follow."""
        features, targets = _subsample(samples, FIELD_SAMPLES)
        n = samples.outputs
        steps = np.median(np.abs(targets - features[:, :n]), axis=0) * spread[:n]
        usable = features[:, :n].std(axis=0) * spread[:n] > SMALLEST_ANGLE
        usable &= (steps < LARGEST_TURN) | (self.form == "map")
        return np.flatnonzero(usable & self.trigonometric).tolist()

    def _lags(self, lags: Lags) -> Lags:
        """A field's inputs act on the rows after them only."""
        return Lags() if self.form == "field" else lags

    def dynamics(self, parameters: Parameters, lags: Lags, states: int, inputs: int) -> Lagged:
        lags = self._lags(lags)
        expansion = _expansion(parameters, lags.count(states, inputs), timed=False)
        return Lagged(expansion.predict, lags, states, inputs)

    def timed_dynamics(
        self, parameters: Parameters, lags: Lags, states: int, inputs: int
    ) -> Lagged:
        field = _expansion(parameters, states + inputs - 1, timed=True)
        return Lagged(lambda features: field.flow(features[:, :-1]), Lags(), states, inputs)

    def _written(self, fitted: Fitted) -> tuple[list[Formula], list[Expression], Array, Array]:
        """The left sides and the terms; then each term's coefficients, and their scale factors."""
        signals, scaling, late = fitted.signals, fitted.scaling, fitted.dead_times
        lags, n = self._lags(fitted.map_lags), len(signals.states)
        centre, spread = (lags.spread_out(values, n) for values in (scaling.centre, scaling.spread))
        if self.form == "field":
            inputs = (at_lag(name, rows) if rows else name for name, rows in late.items())
            names, period = [*signals.states, *inputs], signals.period or 1
            left = [Formula(name, 0.0, clock_name(signals)) for name in signals.states]
        else:
            names, period = feature_names(signals.states, late, lags), 1
            left = [Formula(at_lag(name, 0), 0.0) for name in signals.states]
        arrays = fitted.arrays
        terms, sizes = written_terms(arrays["atoms"], arrays["terms"], names, centre, spread)
        factors = spread[:n, None] / period / sizes
        values = arrays["coefficients"] * factors
        # The first term is always the constant.
        values[:, 0] += scaling.centre[:n] * (self.form == "map")
        return left, terms, values, factors

    def formulas(self, fitted: Fitted) -> list[Formula]:
        left, terms, values, _ = self._written(fitted)
        return [
            Formula(side.name, combination(row, terms), side.clock)
            for side, row in zip(left, values, strict=True)
        ]

    def estimates(self, fitted: Fitted) -> Estimates:
        left, terms, values, factors = self._written(fitted)
        places = np.nonzero(fitted.arrays["coefficients"])
        names = [f"{left[i].left}: {as_text(terms[j])}" for i, j in zip(*places, strict=True)]
        # A file of format 1 has no errors.
        errors, freedom = (fitted.arrays.get(key, np.nan) for key in ("errors", "freedom"))
        return Estimates(names, values[places], errors * factors[places], np.asarray(freedom))
