"""An expansion's terms in the user's names and units."""

import math
from collections import Counter
from collections.abc import Sequence

from dynsrm.compute.arrays import Array
from dynsrm.families.symbolic.expressions import Expression, in_radians, power, product


def written_terms(
    atoms: Array, terms: Array, names: Sequence[str], centre: Array, spread: Array
) -> tuple[list[Expression], list[float]]:
    """Each term, and by how much the scaling of its variables has divided it."""
    factors, sizes = zip(*(_atom(atom, names, centre, spread) for atom in atoms), strict=True)
    powers = [Counter(int(atom) for atom in term if atom >= 0).items() for term in terms]
    return (
        [product(*(power(factors[a], p) for a, p in term)) for term in powers],
        [math.prod(sizes[a] ** p for a, p in term) for term in powers],
    )


def _atom(
    atom: Array, names: Sequence[str], centre: Array, spread: Array
) -> tuple[Expression, float]:
    kind, i, j = int(atom[0]), int(atom[1]), int(atom[3])
    if kind:
        first, second = (
            in_radians(names[at], degrees=abs(factor) < spread[at] / 2)
            for at, factor in ((i, atom[2]), (j, atom[4]))
        )
        angle = ("+", first, ("neg", second)) if i != j else first
        return ("sin" if kind == 1 else "cos", angle), 1.0
    return ("+", names[i], ("exact", -float(centre[i]))) if centre[i] else names[i], spread[i]
