"""The candidate terms of a sparse model."""

import math
from collections.abc import Mapping, Sequence
from itertools import combinations, combinations_with_replacement

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.errors import FitError

MOST_CANDIDATES = 3000


def count_monomials(variables: int, degree: int) -> int:
    return math.comb(variables + degree, degree)


def candidate_terms(
    degree: int, centre: Array, spread: Array, angles: Sequence[int], turns: Mapping[int, float]
) -> tuple[Array, Array]:
    """The atoms and terms, simplest first, for variables z = (signal − centre)/spread.

    They are the monomials up to `degree`; and the sine and the cosine of each of the `angles` and
    of their differences, alone and times each variable. The variables that wrap, after their
    `turns`, enter through those waves only.
    """
    width = len(centre)
    radians = np.array([2 * math.pi / turns.get(i, 2 * math.pi) for i in range(width)])
    centre, spread = centre * radians, spread * radians
    arguments = [(i, spread[i], i, 0, centre[i]) for i in angles]
    arguments += [
        (i, spread[i], j, -spread[j], centre[i] - centre[j]) for i, j in combinations(angles, 2)
    ]
    count = count_monomials(width, degree) + 2 * len(arguments) * (width + 1)
    if count > MOST_CANDIDATES and degree > 1:
        raise FitError(
            f"it has {count:,} candidate terms, past the limit of {MOST_CANDIDATES:,}. "
            "Lower `degree` or `history`."
        )
    atoms = [(0, i, 1, i, 0, 0) for i in range(width)] + [
        (kind, *a) for a in arguments for kind in (1, 2)
    ]
    terms = [
        t for power in range(degree + 1) for t in combinations_with_replacement(range(width), power)
    ]
    terms += [(wave,) for wave in range(width, len(atoms))]
    terms += [(i, wave) for wave in range(width, len(atoms)) for i in range(width)]
    terms = [term for term in terms if turns.keys().isdisjoint(term)]
    longest = max(map(len, terms))
    return np.array(atoms, float), np.array(
        [term + (-1,) * (longest - len(term)) for term in terms]
    )
