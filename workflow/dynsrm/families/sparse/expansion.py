"""A sum of terms, as a map or as a vector field.

An atom is a row (kind, i, a, j, b, c). Kind 0 is the feature z[i]; kinds 1 and 2 are the sine and
the cosine of a·z[i] + b·z[j] + c. A term is a product: a row of atoms' positions, padded with −1.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any

import numpy as np

from dynsrm.compute.arrays import Array, blocks
from dynsrm.compute.integration import runge_kutta
from dynsrm.compute.programs import Program
from dynsrm.compute.symbols import iterate

MOST_PASSES = 10**8


@dataclass(frozen=True)
class Expansion:
    """(states, terms) `coefficients`. With `substeps` it is a field, in units of one period.

    The last feature of a `timed` field is the step's length.
    """

    width: int
    atoms: Array
    terms: Array
    coefficients: Array
    substeps: int = 0
    timed: bool = False

    @property
    def size(self) -> int:
        """The number of nonzero coefficients."""
        return int(np.count_nonzero(self.coefficients))

    @cached_property
    def _factors(self) -> tuple[list[tuple[Any, Array]], Array]:
        """Each wave's matrix on (z, 1); and the terms, as places among (z, 1, sines, cosines)."""
        kinds, i, j = self.atoms[:, [0, 1, 3]].T.astype(int)
        places, waves, taken = np.append(i, self.width), [], self.width + 1
        for kind, wave in ((1, np.sin), (2, np.cos)):
            if count := len(own := np.flatnonzero(kinds == kind)):
                matrix = np.zeros((self.width + 1, count))
                for row, column in ((i[own], 2), (j[own], 4), (-1, 5)):
                    matrix[row, np.arange(count)] += self.atoms[own, column]
                waves.append((wave, matrix))
                places[own], taken = taken + np.arange(count), taken + count
        longest = max(int((self.terms >= 0).sum(axis=1).max()), 1)
        return waves, places[self.terms[:, :longest]]

    def term_values(self, points: Array) -> Array:
        """(points, terms): each term's value."""
        waves, places = self._factors
        padded = np.hstack([points, np.ones_like(points[:, :1])])
        factors = np.hstack([padded, *(wave(padded @ matrix) for wave, matrix in waves)])
        return reduce(np.multiply, (factors[:, column] for column in places.T))

    def predict(self, features: Array) -> Array:
        def sums(points: Array) -> Array:
            return self.term_values(points) @ self.coefficients.T

        parts = blocks(len(features), len(self.terms))
        return np.concatenate([self.follow(sums, features[part]) for part in parts])

    def follow(self, sums: Callable[[Array], Array], features: Array) -> Array:
        """One prediction. With `substeps`, RK4 follows the `sums` as a field for unit time."""
        if not self.substeps:
            return sums(features)
        n, step = len(self.coefficients), 1 / self.substeps

        def substep(states: Array, inputs: Array) -> Array:
            def rates(moved: Array) -> Array:
                return self.over_step(sums(np.hstack([moved, inputs])), inputs)

            return runge_kutta(rates, states, step, step)

        return iterate(substep, features[:, :n], features[:, n:], most=self.substeps)

    def over_step(self, rates: Array, features: Array) -> Array:
        """What `rates` add up to in each sample's step."""
        return rates * features[:, -1:] if self.timed else rates

    def flow(self, features: Array) -> Array:
        """A `timed` field's prediction, in substeps as short as those of a step of one period."""
        n, single = len(self.coefficients), replace(self, substeps=1)

        def onward(carried: Array, inputs: Array) -> Array:
            length = np.minimum(carried[:, n:], 1 / self.substeps)
            states = single.predict(np.hstack([carried[:, :n], inputs, length]))
            return np.hstack([states, carried[:, n:] - length])

        carried = np.hstack([features[:, :n], features[:, -1:]])
        return iterate(onward, carried, features[:, n:-1], most=MOST_PASSES, tolerance=0)[:, :n]

    @cached_property
    def predictions(self) -> Program:
        return Program(self.predict, self.width)

    @cached_property
    def values(self) -> Program:
        return Program(self.term_values, self.width)

    def compact(self) -> "Expansion":
        """Without unused terms and atoms. The first of each stays, so that no array is empty."""
        used = np.union1d([0], np.flatnonzero(self.coefficients.any(axis=0)))
        atoms, terms = np.unique(np.append([-1, 0], self.terms[used]), return_inverse=True)
        return Expansion(
            self.width,
            self.atoms[atoms[1:]],
            terms[2:].reshape(len(used), -1) - 1,
            np.ascontiguousarray(self.coefficients[:, used]),
            self.substeps,
            self.timed,
        )
