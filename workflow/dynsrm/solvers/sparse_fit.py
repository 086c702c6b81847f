"""A model with few terms: as a map, as a vector field, and refined on free runs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from dynsrm.arrays import Array, blocks
from dynsrm.solvers.forward_selection import (
    EXACT,
    Criterion,
    compress,
    least_squares,
    price,
    select_columns,
)
from dynsrm.solvers.multiple_shooting import Map, Segments, refine
from dynsrm.solvers.solution import Solution
from dynsrm.solvers.terms import advance, library, run

MOST_PASSES = 12
POLISHED_TERMS, POLISHED_SAMPLES = 60, 150
# Boole's rule integrates the terms over each quarter of a field's substeps.
BOOLE = np.array([7, 32, 12, 32, 7]) / 90
MOST_SUBSTEPS = 64
PRUNING_ROUNDS = 2


@dataclass(frozen=True)
class Expansion:
    """(states, terms) `coefficients`. With `substeps` it is a field, in units of one step."""

    atoms: Array
    terms: Array
    coefficients: Array
    substeps: int = 0

    def __call__(self, features: Array, history: int = 1) -> Array:
        points = np.array(features, dtype=float, order="C")
        return advance(self.atoms, self.terms, self.coefficients, self.substeps, history, points)

    def run(
        self, states: Array, inputs: Array, history: int, input_lags: Array, rows: Array
    ) -> Array:
        """`states` with the rising `rows` predicted, each from the rows before it."""
        states, model = states.copy(), (self.atoms, self.terms, self.coefficients, self.substeps)
        run(*model, history, input_lags, states, np.array(inputs), rows)
        return states

    def values(self, points: Array) -> Array:
        return library(self.atoms, self.terms, np.array(points, order="C"))

    def compact(self) -> "Expansion":
        """Without unused terms and atoms. The first of each stays, so that no array is empty."""
        used = np.union1d([0], np.flatnonzero(self.coefficients.any(axis=0)))
        atoms, terms = np.unique(np.append([-1, 0], self.terms[used]), return_inverse=True)
        return Expansion(
            self.atoms[atoms[1:]],
            terms[2:].reshape(len(used), -1) - 1,
            np.ascontiguousarray(self.coefficients[:, used]),
            self.substeps,
        )


@dataclass(frozen=True)
class Search:
    """The candidate terms, and how many of them a state's equation may take."""

    candidates: Expansion
    criterion: Criterion
    most: int

    def solve(self, values: Callable[[slice], Array], targets: Array) -> Expansion:
        """Select and fit, from the candidates' `values` on any slice of the samples."""
        count, size = len(targets), len(self.candidates.terms)

        def compressed(start: int, end: int) -> Array:
            parts = (
                slice(start + p.start, start + p.stop) for p in blocks(end - start, size, 2**22)
            )
            return compress(np.hstack([values(part), targets[part]]) for part in parts)

        split = count - count // 4 if self.criterion == "validation" and count >= 8 else count
        fitted = compressed(0, split)
        held = compressed(split, count) if split < count else None
        whole = fitted if held is None else compress([fitted, held])
        coefficients = np.zeros((targets.shape[1], size))
        for state, row in enumerate(coefficients):
            others = None if held is None else (held[:, :size], held[:, size + state])
            chosen = select_columns(
                fitted[:, :size], fitted[:, size + state], split, self.criterion, self.most, others
            )
            row[chosen] = least_squares(whole[:, chosen], whole[:, size + state])
        return replace(self.candidates, coefficients=coefficients).compact()


def solve_map(search: Search, features: Array, targets: Array) -> Solution[Expansion]:
    found = search.solve(lambda rows: search.candidates.values(features[rows]), targets)
    return Solution(found, float(np.mean((found(features) - targets) ** 2)), "converged", 1)


def solve_field(search: Search, features: Array, targets: Array) -> Solution[Expansion]:
    """A step's increment is the field's integral along the path between its two samples.

    So regress the increments on the terms' integrals, first along straight lines and then along
    the paths of the field found last, bent to end at the next sample.
    """
    n = targets.shape[1]
    field = replace(
        search.candidates, coefficients=0 * search.candidates.coefficients, substeps=1
    ).compact()
    best: Solution[Expansion] | None = None
    some = slice(None, None, 1 + len(targets) // POLISHED_SAMPLES)
    steps = Segments(
        np.stack([features[some, :n], targets[some]], axis=1), features[some, None, n:]
    )
    for count in range(1, MOST_PASSES + 1):
        weights = np.convolve(np.tile([1, 0, 0, 0], field.substeps)[:-3], BOOLE) / field.substeps

        def integrals(rows: slice, field: Expansion = field, weights: Array = weights) -> Array:
            path = _path(field, features[rows], targets[rows], len(weights) - 1)
            return np.asarray(
                sum(w * search.candidates.values(x) for w, x in zip(weights, path, strict=True))
            )

        found = search.solve(integrals, targets - features[:, :n])
        field, error = _resolved(found, features, targets)
        # The passes converge only linearly. Once the true terms are among those chosen, Newton's
        # method on their coefficients jumps to the answer.
        if error > EXACT**2 and np.count_nonzero(field.coefficients) <= POLISHED_TERMS:
            polished = _resolved(_refined(field, steps)[0].value, features, targets)
            field, error = polished if polished[1] < error / 2 else (field, error)
        size = np.count_nonzero(field.coefficients)
        if best and error >= best.objective / 2:
            simpler = size < np.count_nonzero(best.value.coefficients) and error < EXACT**2
            best = (
                Solution(field, error, "converged", count)
                if simpler or error < best.objective
                else best
            )
            if not (simpler or np.isinf(error)):
                return best
        else:
            best = Solution(field, error, "converged", count)
    assert best
    return replace(best, status="step limit")


def _path(field: Expansion, features: Array, targets: Array, nodes: int) -> Array:
    n = targets.shape[1]
    fine = replace(field, coefficients=field.coefficients / nodes, substeps=1)
    path = np.tile(features, (nodes + 1, 1, 1))
    for node in range(nodes):
        path[node + 1, :, :n] = fine(path[node])
    lost = ~(np.abs(path[-1]) < 1e6).all(axis=1)
    path[:, lost] = features[lost]
    path[..., :n] += np.linspace(0, 1, nodes + 1)[:, None, None] * (targets - path[-1, :, :n])
    return path


def _resolved(field: Expansion, features: Array, targets: Array) -> tuple[Expansion, float]:
    """With as many substeps as keep RK4's own error well below the model's; and that error."""
    field = replace(field, substeps=1)
    coarse = field(features)
    while True:
        finer = replace(field, substeps=2 * field.substeps)
        fine = finer(features)
        error = float(np.nan_to_num(np.mean((fine - targets) ** 2), nan=np.inf))
        # Runs that overflow say nothing of RK4's error.
        sound = np.abs(fine).max(axis=1) < 1e6
        change, miss = (np.sum((fine - other)[sound] ** 2) for other in (coarse, targets))
        if finer.substeps > MOST_SUBSTEPS or change <= 1e-3 * miss + 1e-22 * targets.size:
            return field, error
        field, coarse = finer, fine


def refine_on_free_runs(
    model: Expansion, segments: Sequence[Segments], criterion: Criterion
) -> Solution[Expansion]:
    """Refine on each of the ever longer `segments`, then drop terms that only noise supported."""
    for stage in segments:
        solution, curvature = _refined(model, stage)
        model = solution.value
    cost = price(criterion, segments[-1].states.size)
    for _ in range(PRUNING_ROUNDS):
        pruned = _pruned(solution.value, curvature, solution.objective * cost)
        if np.count_nonzero(pruned.coefficients) == np.count_nonzero(solution.value.coefficients):
            break
        trial, curvature = _refined(pruned, segments[-1])
        if not trial.objective < 1.05 * solution.objective:
            break
        solution = trial
    return solution


def _refined(model: Expansion, segments: Segments) -> tuple[Solution[Expansion], Array]:
    states, terms = np.nonzero(model.coefficients)

    def holding(theta: Array) -> Expansion:
        coefficients = np.zeros_like(model.coefficients)
        coefficients[states, terms] = theta
        return replace(model, coefficients=coefficients)

    def slopes(theta: Array, features: Array) -> Array:
        if model.substeps:
            base = holding(theta)(features)
            return np.stack(
                [(holding(theta + n)(features) - base) * 1e7 for n in 1e-7 * np.eye(len(theta))],
                axis=2,
            )
        values = np.zeros((len(features), len(model.coefficients), len(theta)))
        values[:, states, np.arange(len(theta))] = model.values(features)[:, terms]
        return values

    if not len(terms):
        return Solution(model, np.inf, "converged", 0), np.empty((0, 0))
    step = Map(lambda theta, features: holding(theta)(features), slopes)
    solution = refine(step, segments, model.coefficients[states, terms])
    return solution.holding(holding(solution.value.theta)), solution.value.curvature


def _pruned(model: Expansion, curvature: Array, threshold: float) -> Expansion:
    """Drop, one by one, the terms whose loss raises the squared error by less than `threshold`."""
    places = np.nonzero(model.coefficients)
    theta, kept = model.coefficients[places], np.ones(len(curvature), bool)
    if not len(theta) or not np.isfinite(threshold):
        return model
    covariance = np.linalg.pinv(curvature, rcond=1e-14, hermitian=True)
    while kept.sum() > 1:
        rises = np.where(kept, theta**2 / np.maximum(covariance.diagonal(), 1e-300), np.inf)
        if rises.min() >= threshold:
            break
        worst = int(rises.argmin())
        column = covariance[worst] / covariance[worst, worst]
        theta, covariance = (
            theta - theta[worst] * column,
            covariance - np.outer(column, covariance[worst]),
        )
        kept[worst] = False
    coefficients = np.zeros_like(model.coefficients)
    coefficients[places] = theta * kept
    return replace(model, coefficients=coefficients).compact()
