"""A sum of terms, as a map or as a vector field."""

from dataclasses import dataclass

import numpy as np

from dynsrm.arrays import Array
from dynsrm.solvers.terms import advance, run, term_values


@dataclass(frozen=True)
class Expansion:
    """(states, terms) `coefficients`. With `substeps` it is a field, in units of one step."""

    atoms: Array
    terms: Array
    coefficients: Array
    substeps: int = 0

    def __call__(self, features: Array) -> Array:
        points = np.array(features, dtype=float, order="C")
        return advance(self.atoms, self.terms, self.coefficients, self.substeps, points)

    def run(
        self, states: Array, inputs: Array, history: int, input_lags: Array, rows: Array
    ) -> Array:
        """`states` with the rising `rows` predicted, each from the rows before it."""
        states, model = states.copy(), (self.atoms, self.terms, self.coefficients, self.substeps)
        run(*model, history, input_lags, states, np.array(inputs), rows)
        return states

    def values(self, points: Array) -> Array:
        return term_values(self.atoms, self.terms, np.array(points, order="C"))

    def compact(self) -> "Expansion":
        """Without unused terms and atoms. The first of each stays, so that no array is empty."""
        used = np.union1d([0], np.flatnonzero(self.coefficients.any(axis=0)))
        atoms, terms = np.unique(np.append([-1, 0], self.terms[used]), return_inverse=True)
        return Expansion(
            self.atoms[atoms[1:]],
            terms[2:].reshape(len(used), -1) - 1,
            np.ascontiguousarray(self.coefficients[:, used]),
            self.substeps,
        )
