from itertools import combinations

import numpy as np
import pytest

from dynsrm.solvers.subsets import SubsetProblem, search_subsets


def test_the_best_subset_is_that_of_trying_them_all():
    rng = np.random.default_rng(0)
    columns = rng.normal(size=(40, 12)) + 2 * rng.normal(size=(40, 1))
    columns /= np.linalg.norm(columns, axis=0)
    target = columns[:, [1, 4, 9]] @ [1, -2, 1] + 0.01 * rng.normal(size=40)
    costs = rng.uniform(4, 9, 12)

    def score(subset):
        squares = np.linalg.lstsq(columns[:, subset], target)[1][0]
        return 40 * np.log(squares) + costs[list(subset)].sum()

    found = search_subsets(SubsetProblem(columns, target, costs, np.arange(12), 40, 0), [()], 20, 5)
    every = (subset for size in range(1, 6) for subset in combinations(range(12), size))
    assert min(found, key=found.get) == min(every, key=score)
    assert all(value == pytest.approx(score(subset)) for subset, value in found.items() if subset)
