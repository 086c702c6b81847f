"""The widths of bands about a free run, beyond those of the plain tube."""

from dataclasses import dataclass
from functools import reduce
from itertools import combinations_with_replacement

import numpy as np

from dynsrm.compute.arrays import Array, blocks
from dynsrm.data.circle import Circles
from dynsrm.data.trajectories import Trajectories

# The very centre of the data is no easier than its surroundings.
CENTRAL = 0.25


def extended(widths: Array, steps: int) -> Array:
    """For that many steps. Past their end they grow in proportion."""
    growth = np.arange(len(widths) + 1, steps + 1)[:, None] / len(widths)
    return np.concatenate([widths[:steps], widths[-1] * growth])


@dataclass(frozen=True)
class Band:
    """Where a live band starts: `factors[k]` times `shape` held 95% of runs of k + 1 steps."""

    shape: Array
    factors: Array


def uncalibrated_band(sizes: Array, steps: int) -> Band:
    """Without errors to go by: a hundredth of the states' `sizes` for each step."""
    return Band(extended(0.01 * sizes[None], steps), np.ones(steps))


def monomials(points: Array, degree: int) -> Array:
    """All products of up to `degree` of the columns."""
    padded = np.column_stack([np.ones(len(points)), points])
    terms = np.array(list(combinations_with_replacement(range(padded.shape[1]), degree)))
    return reduce(np.multiply, (padded[:, factor] for factor in terms.T))


@dataclass(frozen=True)
class Novelty:
    """How unusual a run has been so far. It holds moments of the training rows, and no row.

    A row of states and inputs times `whitening`, less `origin`, has unit covariance in training.
    So have its monomials of that `degree`, times `leverage`. `pace` is the states' spread.
    """

    origin: Array
    whitening: Array
    degree: Array
    leverage: Array
    pace: Array

    @np.errstate(all="ignore")
    def __call__(self, runs: Trajectories, known: int) -> Array:
        """For each predicted row, the logarithms of three means over the run up to it.

        They are the squared distance from the data's centre, the leverage, and the squared step.
        """
        rows = np.flatnonzero(runs.time >= known)
        measures, circles = np.empty((len(rows), 3)), Circles.of(runs.signals)
        for part in blocks(len(rows), len(self.leverage), 2**18):
            before, after = runs.states[rows[part] - 1], runs.states[rows[part]]
            before = circles.wrap(np.where(np.isnan(before), after, before))
            white = np.hstack([before, runs.inputs[rows[part] - 1]]) @ self.whitening - self.origin
            leverage = monomials(white, int(self.degree[0])) @ self.leverage
            vectors = (white, leverage, circles.shortest(after - before) / self.pace)
            measures[part] = np.column_stack([(v * v).mean(axis=1) for v in vectors])
        measures = np.nan_to_num(measures, nan=np.inf).clip(1e-12, 1e100)
        measures[:, 0] += CENTRAL
        # Each run is summed on its own: a total over all would let a wild one drown the others.
        leads = runs.time[rows] - known
        for at in np.split(np.argsort(leads, kind="stable"), np.bincount(leads).cumsum())[1:-1]:
            measures[at] += measures[at - 1]
        return np.log(measures / (leads[:, None] + 1))


@dataclass(frozen=True)
class Difficulty(Novelty):
    """A tube of `widths` times exp(novelty·`weights` − `offsets`), clipped to exp(`limits`)."""

    weights: Array
    offsets: Array
    limits: Array
    widths: Array

    def factors(self, runs: Trajectories, known: int) -> Array:
        """For each predicted row of `runs`, which hold the predictions and not the measurements."""
        leads = runs.time[runs.time >= known] - known
        return np.exp(np.clip(self(runs, known) @ self.weights - self.offsets[leads], *self.limits))
