"""Where a search begins: the smoothed path, the candidates along it, and the first models."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.families.equations.candidates import Candidates, Term
from dynsrm.families.equations.prediction_error import NEGLIGIBLE, Fit, Weighting
from dynsrm.families.equations.proposals import from_path
from dynsrm.families.equations.search import Found, Search
from dynsrm.solvers.smoothing import smooth

NUDGING = 0.3
# A row is abrupt if its fourth difference is this many times the usual one, and few rows are.
ABRUPT, MOST_ABRUPT = 100, 0.1


def _smoothed(known: Fit, readings: Array) -> tuple[Array, Array]:
    """The states along the `readings`, and the size of each reading's noise."""
    system, record = known.system, known.record
    times, edges = record.segments.inputs[:, -1], record.segments.edges
    smoothed = [smooth(column, times, edges) for column in readings.T]
    levels, noise = (np.column_stack(part) for part in zip(*smoothed, strict=True))
    noise = np.maximum(noise, 100 * NEGLIGIBLE * record.spread)
    path: Array = known.states + known.corrections
    for signal, state in system.direct.items():
        rough = system.is_map or noise[:, signal].mean() > 0.3 * record.spread[signal]
        filled = np.where(np.isnan(readings[:, signal]), levels[:, signal], readings[:, signal])
        # Smoothing must not take a signal across 0, where its logarithm would end.
        path[:, state] = filled if rough else levels[:, signal].clip(filled.min(), filled.max())
    return path, noise


def _abrupt_rows(known: Fit) -> Array:
    """Marks the few rows, if any, that are too far apart for a transient in them."""
    segments = known.record.segments
    marked, ends = np.zeros(len(segments.time), bool), np.flatnonzero(segments.time >= 4)
    if len(ends) and known.record.seen.all():
        sizes = np.abs(np.diff(segments.states, 4, axis=0))[ends - 4]
        large = sizes > ABRUPT * np.median(sizes, axis=0) + NEGLIGIBLE * known.record.spread
        large &= large.mean(axis=0) < MOST_ABRUPT
        marked[ends[large.any(axis=1), None] - np.arange(5)] = True
    return marked


def search_terms(
    known: Fit, turns: Mapping[str, float], budget: int, may_give_up: bool
) -> tuple[Candidates, list[Found]]:
    """Complete the open lines of the `known` fit."""
    system, record = known.system, known.record
    path, noise = _smoothed(known, record.segments.states)
    candidates = Candidates.along(known, path, turns)
    share = 1.0 if system.is_map else NUDGING
    first = replace(known, weighting=Weighting.nudging(record, system.direct, share, noise))
    proposals: list[list[Term]] = [[]]
    blank = all(change == 0.0 for change in system.changes) and len(system.direct) == len(path.T)
    if blank and not system.is_map:
        signals = sorted(system.direct, key=system.direct.__getitem__)
        proposals += from_path(candidates, first, path, noise[:, signals])
        if (abrupt := _abrupt_rows(known)[:, None]).any():
            # No smooth path follows such rows, and they would decide the regression.
            path, noise = _smoothed(known, np.where(abrupt, np.nan, record.segments.states))
            proposals += from_path(
                candidates, first, path, np.where(abrupt, np.inf, noise)[:, signals]
            )
    first = first.tuned(tolerance=1e-4, most_steps=40) if blank else first
    return candidates, Search(candidates, budget).run(first, proposals, may_give_up)
