"""Choosing the few terms of a map or of a vector field."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from dynsrm.compute.arrays import Array, blocks
from dynsrm.data.samples import Lags
from dynsrm.data.segments import Segments
from dynsrm.families.sparse.expansion import Expansion
from dynsrm.families.sparse.refinement import refine_coefficients, without_idle_terms
from dynsrm.solvers.forward_selection import Criterion, compress, least_squares, select_columns
from dynsrm.solvers.solution import Solution

# A residual below this share of the target is no reason for another term, so that single precision
# or the error of the data's own integrator does not enter the equations.
EXACT = 1e-7
# A model with a smaller mean squared error explains the data.
EXPLAINED = 100 * EXACT**2
# A map of many terms is no equation anyway, and may use all the digits that the data have.
ROUNDING = 1e-13
MOST_PASSES = 12
POLISHED_TERMS, POLISHED_SAMPLES, POLISHED_SUBSTEPS = 90, 150, 8
# Only a field that leaves less than this share of the squared increments may turn out exact.
# Coarse samples, which take more substeps, leave more.
NEAR, COARSELY_NEAR = 3e-3, 0.5
# A term stays if dropping it would multiply the squared error by this.
PRUNING_FACTOR = 1e3
# Boole's rule integrates the terms over each quarter of a field's substeps.
BOOLE = np.array([7, 32, 12, 32, 7]) / 90
MOST_SUBSTEPS = 64
# A field with a larger mean squared error gets more than so many substeps only if they lower it.
ROUGH, ROUGH_SUBSTEPS = 1e-4, 4
# A field that still overflows after so many passes will not recover.
OVERFLOWING_PASSES = 3
FEW_SUBSTEPS, FEW_TERMS = 20, 25


@dataclass(frozen=True)
class Search:
    """The candidate terms, and how many of them a state's equation may take."""

    candidates: Expansion
    criterion: Criterion
    most: int

    def solve(self, values: Callable[[slice], Array], targets: Array, exact: float) -> Expansion:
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
                fitted[:, :size],
                fitted[:, size + state],
                split,
                self.criterion,
                self.most,
                exact,
                others,
            )
            row[chosen] = least_squares(whole[:, chosen], whole[:, size + state])
        return replace(self.candidates, coefficients=coefficients).compact()


def solve_map(search: Search, features: Array, targets: Array) -> Solution[Expansion]:
    def values(rows: slice) -> Array:
        return search.candidates.values(features[rows])

    found = search.solve(values, targets, EXACT)
    if found.size > FEW_TERMS and _error(found, features, targets) < EXPLAINED:
        found = search.solve(values, targets, ROUNDING)
    return Solution(found, _error(found, features, targets), "converged", 1)


def solve_field(
    search: Search, features: Array, targets: Array, bend: Array | float = 1.0
) -> Solution[Expansion]:
    """Select a field's terms. If they explain the data exactly, settle their last digits."""
    steps = _single_steps(features, targets)
    found = _select_field(search, steps, features, targets, bend)
    if found.objective > EXPLAINED or found.value.size > FEW_TERMS:
        return found

    def polished(substeps: int) -> Solution[Expansion]:
        field = refine_coefficients(replace(found.value, substeps=substeps), Lags(), steps)[0].value
        return replace(found, value=field, objective=_error(field, features, targets))

    # Data from a fixed-step simulator are matched best by as many substeps as it took.
    trials = [found, polished(found.value.substeps), polished(FEW_SUBSTEPS)]
    while (last := trials[-1]).value.substeps > 1:
        trials.append(polished(last.value.substeps - 1))
        if trials[-1].objective > 1.1 * last.objective:
            break
    return min(trials, key=lambda trial: trial.objective)


def _polished(field: Expansion, steps: Segments) -> list[Expansion]:
    """Refined on single `steps`; and that without the terms that matter little more than its error.

    Once the true terms are among those chosen, the others only mend that error, and go with it.
    """
    quick = replace(field, substeps=min(field.substeps, POLISHED_SUBSTEPS))
    refined, curvature = refine_coefficients(quick, Lags(), steps)
    threshold = steps.states.size * max(PRUNING_FACTOR * refined.objective, EXACT**2)
    lean = without_idle_terms(refined.value, curvature, threshold)
    if lean.size > FEW_TERMS:
        return [refined.value]
    fine = replace(lean, substeps=max(field.substeps, POLISHED_SUBSTEPS))
    return [refine_coefficients(fine, Lags(), steps)[0].value, refined.value]


def _error(model: Expansion, features: Array, targets: Array) -> float:
    return float(np.nan_to_num(np.mean((model.predictions(features) - targets) ** 2), nan=np.inf))


def _single_steps(features: Array, targets: Array) -> Segments:
    n, some = targets.shape[1], slice(None, None, 1 + len(targets) // POLISHED_SAMPLES)
    count = len(targets[some])
    states = np.stack([features[some, :n], targets[some]], axis=1).reshape(2 * count, n)
    inputs = features[some, n:].repeat(2, axis=0)
    return Segments(states, inputs, np.full(count, 2), firsts=2 * np.arange(count))


def _select_field(
    search: Search, steps: Segments, features: Array, targets: Array, bend: Array | float
) -> Solution[Expansion]:
    """A step's increment is the field's integral along the path between its two samples.

    So regress the increments on the terms' integrals, first along straight lines and then along
    the paths of the field found last, bent to end at the next sample.

    A path that ends at the sample contains that step's process noise, which would cancel the drift.
    So it is bent only by the share `bend` of the residual that is the sensors' noise.
    """
    n = targets.shape[1]
    field = replace(
        search.candidates, coefficients=0 * search.candidates.coefficients, substeps=1
    ).compact()
    best: Solution[Expansion] | None = None
    increments = targets - features[:, :n]
    for count in range(1, MOST_PASSES + 1):
        weights = np.convolve(np.tile([1, 0, 0, 0], field.substeps)[:-3], BOOLE) / field.substeps

        def integrals(rows: slice, field: Expansion = field, weights: Array = weights) -> Array:
            path = _path(field, features[rows], targets[rows], len(weights) - 1, bend)
            means = sum(w * search.candidates.values(x) for w, x in zip(weights, path, strict=True))
            return field.over_step(np.asarray(means), features[rows])

        found = search.solve(integrals, increments, EXACT)
        field, error = _resolved(found, features, targets)
        near = error < (COARSELY_NEAR if field.substeps > 1 else NEAR) * np.mean(increments**2)
        for rival in _polished(field, steps) if near and field.size <= POLISHED_TERMS else ():
            rival, rival_error = _resolved(rival, features, targets)
            if rival_error < EXPLAINED and rival.size <= FEW_TERMS:
                return Solution(rival, rival_error, "converged", count)
            field, error = (rival, rival_error) if rival_error < error / 2 else (field, error)
        judged = np.isfinite(error) or count >= OVERFLOWING_PASSES
        stalled = best and judged and error >= best.objective / 2
        if not best or error < best.objective:
            best = Solution(field, error, "converged", count)
        if stalled:
            return best
    assert best
    return replace(best, status="step limit")


def _path(
    field: Expansion, features: Array, targets: Array, nodes: int, bend: Array | float
) -> Array:
    n = targets.shape[1]
    fine = replace(field, coefficients=field.coefficients / nodes, substeps=1)
    path = np.tile(features, (nodes + 1, 1, 1))
    for node in range(nodes):
        path[node + 1, :, :n] = fine.predictions(path[node])
    lost = ~(np.abs(path[-1]) < 1e6).all(axis=1)
    path[:, lost] = features[lost]
    path[..., :n] += (
        np.linspace(0, 1, nodes + 1)[:, None, None] * bend * (targets - path[-1, :, :n])
    )
    return path


def _resolved(field: Expansion, features: Array, targets: Array) -> tuple[Expansion, float]:
    """With as many substeps as keep RK4's own error well below the model's; and that error."""
    field = replace(field, substeps=1)
    coarse = field.predictions(features)
    while True:
        finer = replace(field, substeps=2 * field.substeps)
        fine = finer.predictions(features)
        error = float(np.nan_to_num(np.mean((fine - targets) ** 2), nan=np.inf))
        # Runs that overflow say nothing of RK4's error.
        sound = np.abs(fine).max(axis=1) < 1e6
        change, miss = (np.sum((fine - other)[sound] ** 2) for other in (coarse, targets))
        helps = np.nan_to_num(np.mean((coarse - targets) ** 2), nan=np.inf) > 1.1 * error
        most = MOST_SUBSTEPS if helps or error < ROUGH else ROUGH_SUBSTEPS
        if finer.substeps > most or change <= 1e-3 * miss + 1e-25 * targets.size:
            return field, error
        field, coarse = finer, fine
