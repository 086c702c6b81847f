"""A sum of terms as readable text, in the user's names and units."""

import math
from collections import Counter
from collections.abc import Sequence

from dynsrm.compute.arrays import Array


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
    return f"-{text[2:]}" if text.startswith("-") else text[2:] or "0"


def _atom(atom: Array, names: Sequence[str], centre: Array, spread: Array) -> tuple[str, float]:
    kind, i, j = int(atom[0]), int(atom[1]), int(atom[3])
    if kind:
        first, second = (
            names[at] + "*pi/180" * bool(abs(factor) < spread[at] / 2)
            for at, factor in ((i, atom[2]), (j, atom[4]))
        )
        return f"{'sin' if kind == 1 else 'cos'}({first}{f' - {second}' if i != j else ''})", 1.0
    shifted = f"({names[i]} {'-' if centre[i] > 0 else '+'} {abs(centre[i]):.12g})"
    return shifted if centre[i] else names[i], spread[i]
