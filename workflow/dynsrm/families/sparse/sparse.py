"""A few polynomial and trigonometric terms, as a map or as a vector field."""

from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from dynsrm.data.samples import Lags, Samples
from dynsrm.data.scaling import Centring, Scaling
from dynsrm.data.segments import evenly, lengthening_segments
from dynsrm.data.signals import Signals
from dynsrm.errors import FitError
from dynsrm.families.base import (
    Cost,
    FreeRunSteps,
    ModelClass,
    Parameters,
    Predictor,
    Problem,
    Runner,
)
from dynsrm.families.sparse import term_search
from dynsrm.families.sparse.equation_text import right_side
from dynsrm.families.sparse.expansion import Expansion
from dynsrm.families.sparse.refinement import refine_on_free_runs
from dynsrm.families.sparse.term_library import (
    ANGLES,
    MOST_CANDIDATES,
    candidate_terms,
    count_monomials,
    expansion_runner,
)
from dynsrm.settings import Count
from dynsrm.solvers.forward_selection import Criterion
from dynsrm.solvers.solution import Solution

MOST_TERMS = 150
# Selection costs samples × candidates², so it sees at most this many samples.
MAP_SAMPLES, FIELD_SAMPLES = 30_000, 4000


class Sparse(ModelClass):
    """`criterion` decides how many terms each state's equation takes, up to `terms`."""

    family: Literal["sparse"] = "sparse"
    degree: Annotated[Count, Field(le=12)] = 3
    """The highest power."""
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
    quiet: ClassVar[tuple[str, ...]] = ("trigonometric", "criterion")

    @property
    def averages(self) -> bool:
        return self.form == "field"

    def cost(self, samples: int, features: int, states: int) -> Cost:
        terms = min(count_monomials(features, self.degree), MOST_CANDIDATES)
        return Cost(10 * min(samples, MAP_SAMPLES) * terms**2 + 1e10 * states, 5e7)

    def import_solver(self, samples: Samples) -> None:
        empty = Expansion(np.zeros((1, 6)), np.full((1, 1), -1), np.zeros((1, 1)))
        empty(empty.values(np.zeros((1, 1))))

    def fit(self, problem: Problem) -> Solution[Parameters]:
        samples = problem.samples
        data, n = samples.data, samples.outputs
        if self.form == "field" and samples.lags.feedthrough and data.signals.inputs:
            raise FitError("a vector field has no `feedthrough`. Use `form: map`.")
        centre, spread = (
            samples.lags.spread_out(v, n) for v in (problem.scaling.centre, problem.scaling.spread)
        )
        rows = evenly(samples.rows, FIELD_SAMPLES if self.form == "field" else MAP_SAMPLES)
        features, targets = samples.lags.features(data.states, data.inputs, rows), data.states[rows]
        sizes = features.std(axis=0) * spread
        angles = [i for i in range(n) if self.trigonometric and ANGLES[0] < sizes[i] < ANGLES[1]]
        atoms, terms = candidate_terms(self.degree, centre, spread, angles)
        candidates = Expansion(atoms, terms, np.zeros((n, len(terms))))
        search = term_search.Search(candidates, self.criterion, self.terms or MOST_TERMS)
        solve = term_search.solve_field if self.form == "field" else term_search.solve_map
        solution = solve(search, features, targets)
        if self.free_run_steps:
            segments = lengthening_segments(samples, self.free_run_steps, solution.value.size)
            solution = refine_on_free_runs(solution.value, segments, self.criterion)
        found = solution.value
        return solution.holding(
            {
                "atoms": found.atoms,
                "terms": found.terms,
                "coefficients": found.coefficients,
                "substeps": np.array([found.substeps]),
            }
        )

    def _expansion(self, parameters: Parameters) -> Expansion:
        atoms, terms = parameters["atoms"], parameters["terms"].astype(np.int64)
        return Expansion(atoms, terms, parameters["coefficients"], int(parameters["substeps"][0]))

    def predictor(self, parameters: Parameters) -> Predictor:
        return self._expansion(parameters)

    def runner(self, parameters: Parameters, lags: Lags) -> Runner:
        return expansion_runner(self._expansion(parameters), lags)

    def equations(
        self, parameters: Parameters, signals: Signals, lags: Lags, scaling: Scaling
    ) -> list[str]:
        n = len(signals.states)
        centre, spread = (lags.spread_out(values, n) for values in (scaling.centre, scaling.spread))
        if self.form == "field":
            names, period = [*signals.states, *signals.inputs], signals.period or 1
            left = [f"d{name}/d{'t' if signals.period else 'step'}" for name in signals.states]
        else:
            groups = ((lags.of_states, signals.states), (lags.of_inputs, signals.inputs))
            names = [
                f"{name}[t-{lag}]" if lag else f"{name}[t]"
                for steps, group in groups
                for lag in steps
                for name in group
            ]
            left, period = [f"{name}[t]" for name in signals.states], 1
        offsets = scaling.centre if self.form == "map" else np.zeros(n)
        atoms, terms = parameters["atoms"], parameters["terms"]
        rows = parameters["coefficients"] * spread[:n, None] / period
        return [
            f"{name} = {right_side(atoms, terms, row, names, centre, spread, offset)}"
            for name, row, offset in zip(left, rows, offsets[:n], strict=True)
        ]
