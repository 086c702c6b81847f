"""The confidence terms that turn a Rademacher penalty into a bound on the risk.

`largest` is the loss's range C, for which the paper writes 2LB. `grid` is Q, the number of norms.
"""

import math


def _deviation(largest: float, trajectories: int, odds: float) -> float:
    return largest * math.sqrt(math.log(odds) / (2 * trajectories))


def classification_epsilon(complexity: float, samples: int, failure: float) -> float:
    """Theorem 1: ε for labels ±1 under the 0–1 loss."""
    return complexity + class_term(1.0, samples, failure)


def class_term(largest: float, trajectories: int, failure: float, grid: int = 1) -> float:
    """Theorems 2 to 4: ε − r, two-sided, for one class that was fixed in advance."""
    return 3 * _deviation(largest, trajectories, 4 * grid / failure)


def oracle_term(
    largest: float, trajectories: int, failure: float, classes: int, grid: int = 1
) -> float:
    """ε − r inside the oracle inequality, which spreads the failure over the hierarchy."""
    return class_term(largest, trajectories, 2 * failure / (classes + 1), grid)


def selected_term(
    largest: float, trajectories: int, failure: float, balls: int, random_penalty: bool = True
) -> float:
    """What to add to training error + r for a model picked from any of `balls` = K·Q balls.

    A penalty that depends on the sample costs a second use of McDiarmid's inequality.
    """
    if random_penalty:
        return 3 * _deviation(largest, trajectories, 2 * balls / failure)
    return _deviation(largest, trajectories, balls / failure)
