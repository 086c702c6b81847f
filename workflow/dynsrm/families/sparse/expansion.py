"""A sum of terms, as a map or as a vector field."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dynsrm.compute.arrays import Array, blocks
from dynsrm.compute.compilation import may_interpret
from dynsrm.families.sparse.terms import advance, advance_one, run, term_values

# NumPy does an operation on this many samples in the time that Python does one.
SAMPLES_PER_OPERATION = 500


@dataclass(frozen=True)
class Expansion:
    """(states, terms) `coefficients`. With `substeps` it is a field, in units of one step."""

    atoms: Array
    terms: Array
    coefficients: Array
    substeps: int = 0

    @property
    def size(self) -> int:
        """The number of nonzero coefficients."""
        return int(np.count_nonzero(self.coefficients))

    @cached_property
    def _arrays(self) -> tuple[Array, Array, Array, int]:
        return self.atoms, self.terms, self.coefficients.T.copy(), self.substeps

    @cached_property
    def _operations(self) -> int:
        """Roughly those of one prediction."""
        once = 2 * self.atoms.size + 3 * self.terms.size + 3 * self.coefficients.size
        return once * max(4 * self.substeps, 1)

    def __call__(self, features: Array) -> Array:
        if not may_interpret(self._operations * (2 + len(features) / SAMPLES_PER_OPERATION)):
            return advance.compiled(*self._arrays, np.array(features, dtype=float, order="C"))
        out = np.empty((len(self.coefficients), len(features)))
        widest = max(len(self.atoms), len(self.terms), features.shape[1])
        for part in blocks(len(features), widest, cells=2**18):
            work = np.empty((5, widest, part.stop - part.start))
            advance_one(*self._arrays, features[part].T.copy(), work, out[:, part])
        return out.T

    def run(
        self, states: Array, inputs: Array, history: int, input_lags: Array, rows: Array
    ) -> Array:
        """`states` with the rising `rows` predicted, each from the rows before it."""
        states, loop = states.copy(), run.suiting(self._operations * len(rows))
        loop(*self._arrays, history, input_lags, states, np.array(inputs), rows)
        return states

    def values(self, points: Array) -> Array:
        """(points, terms): each term's value."""
        return term_values.compiled(self.atoms, self.terms, np.array(points, order="C"))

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
