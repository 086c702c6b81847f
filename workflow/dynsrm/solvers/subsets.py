"""The few columns that best describe a target, by adding, dropping and swapping them."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from dynsrm.compute.arrays import Array

Subset = tuple[int, ...]
# How many additions and swaps of a subset are kept as worth a look.
BRANCHES = 5
# Sizes this far from the best subset's are still explored.
BELOW, ABOVE = 2, 2


@dataclass(frozen=True)
class SubsetProblem:
    """Minimise `count`·log(squared error + `least`) + the chosen columns' `costs`.

    The `columns` have unit length, or none. A subset has at most one column of each of the `slots`.
    """

    columns: Array
    target: Array
    costs: Array
    slots: Array
    count: float
    least: float

    def _score(self, squares: Array, costs: Array | float) -> Array:
        return self.count * np.log(np.maximum(squares, 0) + self.least) + costs

    def neighbours(self, subset: Subset) -> Iterator[tuple[float, Subset]]:
        """Itself, each subset with one column fewer, and the best with one more or one swapped."""
        chosen, size = list(subset), len(subset)
        basis, triangle = np.linalg.qr(self.columns[:, chosen])
        if size and np.abs(triangle.diagonal()).min() < 1e-9:
            yield from ((np.inf, subset[:at] + subset[at + 1 :]) for at in range(size))
            return
        explained = basis.T @ self.target
        error = self.target - basis @ explained
        squares, cost = error @ error, self.costs[chosen].sum()
        # Each chosen column's own direction, which dropping it gives back; then none, to add one.
        own = np.vstack([np.linalg.inv(triangle), np.zeros(size)])
        own[:size] /= np.linalg.norm(own[:size], axis=1, keepdims=True)
        shared, lost = basis.T @ self.columns, own @ explained
        regained = own @ shared
        lengths = 1 - np.einsum("ij,ij->j", shared, shared) + regained**2
        gains = (error @ self.columns + lost[:, None] * regained) ** 2 / np.maximum(lengths, 1e-13)
        kept_squares, kept_costs = squares + lost**2, cost - np.append(self.costs[chosen], 0)
        scores = self._score(kept_squares[:, None] - gains, kept_costs[:, None] + self.costs)
        same = self.slots[chosen, None] == self.slots
        scores[(same.sum(axis=0) > np.vstack([same, 0 * self.slots])) | (lengths < 1e-12)] = np.inf
        scores[:, chosen] = np.inf
        for at, score in enumerate(self._score(kept_squares, kept_costs).tolist()):
            yield score, subset[:at] + subset[at + 1 :]
        for first, block in ((0, scores[:size].ravel()), (size, scores[size])):
            wanted = min(BRANCHES, len(block) - 1)
            for place in np.argpartition(block, wanted)[:wanted].tolist() if wanted > 0 else ():
                at, new = first + place // len(self.costs), place % len(self.costs)
                if block[place] < np.inf:
                    yield block[place], tuple(sorted((*subset[:at], *subset[at + 1 :], new)))


def search_subsets(
    problem: SubsetProblem, starts: Iterable[Subset], visits: int, largest: int
) -> dict[Subset, float]:
    """The scores of all the subsets met. Sizes take turns, so that none crowds out another."""
    scores: dict[Subset, float] = {}
    queues: dict[int, list[tuple[float, Subset]]] = defaultdict(list)
    visited: set[frozenset[int]] = set()
    for start in starts:
        queues[len(start)].append((-np.inf, start))
    best, sizes = (np.inf, 0), sorted(queues)
    while visits > 0:
        before = visits
        for size in sizes:
            while queues[size]:
                subset = heapq.heappop(queues[size])[1]
                if (slots := frozenset(problem.slots[list(subset)].tolist())) not in visited:
                    break
            else:
                continue
            visited.add(slots)
            visits -= 1
            for score, other in problem.neighbours(subset):
                if other not in scores and len(other) <= largest:
                    scores[other], best = score, min(best, (score, len(other)))
                    heapq.heappush(queues[len(other)], (score, other))
        if visits == before:
            break
        sizes = list(range(max(best[1] - BELOW, 0), best[1] + ABOVE + 1))
    return scores
