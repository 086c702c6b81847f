"""The candidate terms of a sparse model, and its equations in the user's names and units."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import combinations, combinations_with_replacement
from typing import TYPE_CHECKING

import numpy as np

from dynsrm.arrays import Array
from dynsrm.data.samples import Lags
from dynsrm.data.trajectories import Trajectories
from dynsrm.errors import FitError
from dynsrm.families.base import Runner

if TYPE_CHECKING:
    from dynsrm.solvers.expansion import Expansion

MOST_TERMS = 3000
# Only a signal of about this size can be an angle in radians.
ANGLES = (0.02, 20)


def count_monomials(variables: int, degree: int) -> int:
    return math.comb(variables + degree, degree)


def candidate_terms(
    degree: int, centre: Array, spread: Array, angles: Sequence[int]
) -> tuple[Array, Array]:
    """The atoms and terms, simplest first, for variables z = (signal − centre)/spread.

    They are the monomials up to `degree`; and the sine and the cosine of each of the `angles` and
    of their differences, alone and times each variable.
    """
    width = len(centre)
    arguments = [(i, spread[i], i, 0, centre[i]) for i in angles]
    arguments += [
        (i, spread[i], j, -spread[j], centre[i] - centre[j]) for i, j in combinations(angles, 2)
    ]
    count = count_monomials(width, degree) + 2 * len(arguments) * (width + 1)
    if count > MOST_TERMS and degree > 1:
        raise FitError(
            f"it has {count:,} candidate terms, past the limit of {MOST_TERMS:,}. "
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
    longest = max(map(len, terms))
    return np.array(atoms, float), np.array(
        [term + (-1,) * (longest - len(term)) for term in terms]
    )


def expansion_runner(expansion: "Expansion", lags: Lags) -> Runner:
    def run(runs: Trajectories, known: int) -> Array:
        rows = np.flatnonzero(runs.time >= known)
        return expansion.run(runs.states, runs.inputs, lags.history, lags.of_inputs, rows)

    return run


def right_side(
    atoms: Array,
    terms: Array,
    coefficients: Array,
    names: Sequence[str],
    centre: Array,
    spread: Array,
    constant: float = 0,
) -> str:
    """One state's sum of terms, with the scaling of the variables undone."""
    words, sizes = zip(*(_atom(atom, names, centre, spread) for atom in atoms), strict=True)
    parts = {"": constant}
    for term, coefficient in zip(terms, coefficients, strict=True):
        powers = Counter(int(atom) for atom in term if atom >= 0)
        product = "*".join(
            words[a] + (f"^{power}" if power > 1 else "") for a, power in powers.items()
        )
        parts[product] = parts.get(product, 0) + coefficient / math.prod(
            sizes[a] ** p for a, p in powers.items()
        )
    text = " ".join(
        f"{'-' if value < 0 else '+'} "
        + f"{abs(value):.6g}*{product}".rstrip("*").removeprefix("1*")
        for product, value in parts.items()
        if value
    )
    return text.removeprefix("+ ").replace("- ", "-", text.startswith("-")) or "0"


def _atom(atom: Array, names: Sequence[str], centre: Array, spread: Array) -> tuple[str, float]:
    kind, i, j = int(atom[0]), int(atom[1]), int(atom[3])
    if kind:
        return (
            f"{'sin' if kind == 1 else 'cos'}({names[i]}{f' - {names[j]}' if i != j else ''})",
            1.0,
        )
    shifted = f"({names[i]} {'-' if centre[i] > 0 else '+'} {abs(centre[i]):.12g})"
    return shifted if centre[i] else names[i], spread[i]
