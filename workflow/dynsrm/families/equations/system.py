"""Equations in state-space form, and their traceable functions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.compute.integrators import Integrator
from dynsrm.families.symbolic.expressions import Expression, evaluate, names, substitute
from dynsrm.families.symbolic.formulas import split_lag

# No user's name has an @.
TIME, STEP = "@time", "@step"
# The share of a state's size below which its error counts as absolute.
FLOOR = 0.01


@dataclass(frozen=True)
class Accuracy:
    """How a field is integrated. `sizes` has each state's usual magnitude."""

    sizes: Array
    tolerance: float = 1e-6
    stiff: bool = False
    most_steps: int = 200


@dataclass(frozen=True)
class System:
    """`changes` has each state's slope or, in a map, its next value. `outputs` has the signals'.

    Functions take (runs, ·) states, and `fixed`: the parameters, the inputs, the time to the next
    row, and the time.
    """

    states: tuple[str, ...]
    changes: tuple[Expression, ...]
    outputs: tuple[Expression, ...]
    inputs: tuple[str, ...]
    parameters: tuple[str, ...]
    is_map: bool
    # For each signal that reads one state directly, that state's position.
    direct: Mapping[int, int]
    # The positions of the states that noise may drive.
    driven: tuple[int, ...]
    # For each line with `...`, its state's position.
    open: Mapping[str, int]
    accuracy: Accuracy
    # How many of the last states are constants, with a value for each run.
    constants: int = 0

    @cached_property
    def reads_time(self) -> bool:
        return TIME in names(*self.changes, *self.outputs)

    @property
    def noisy(self) -> list[int]:
        """The `driven` states, less those whose line only names a hidden one, as dx/dt = v does."""
        hidden = [name for at, name in enumerate(self.states) if at not in self.direct.values()]
        return [at for at in self.driven if self.changes[at] not in hidden] or list(self.driven)

    def tuned(self, **changes: Any) -> "System":
        return replace(self, accuracy=replace(self.accuracy, **changes))

    def at(self, values: Sequence[float]) -> "System":
        """With numbers in the parameters' places."""
        numbers = dict(zip(self.parameters, map(float, values), strict=True))
        return replace(
            self,
            changes=tuple(substitute(change, numbers) for change in self.changes),
            outputs=tuple(substitute(output, numbers) for output in self.outputs),
            parameters=(),
        )

    def with_states(self, constants: Sequence[str]) -> "System":
        """With those parameters as further states, which never change."""
        return replace(
            self,
            states=(*self.states, *constants),
            changes=(*self.changes, *(name if self.is_map else 0.0 for name in constants)),
            parameters=tuple(name for name in self.parameters if name not in constants),
            constants=self.constants + len(constants),
        )

    def rows_of(self, state: int) -> Array:
        """Marks that state and, in a map, its earlier rows."""
        stems = np.array([split_lag(name)[0].lstrip("@") for name in self.states])
        return np.asarray(stems == stems[state])

    def is_periodic(self, state: int, turn: float) -> bool:
        """Whether a whole `turn` of that state leaves the others' course as it was."""
        rng, shift = np.random.default_rng(0), turn * self.rows_of(state)
        states = rng.uniform(0.1, 1, (5, len(self.states)))
        fixed = rng.uniform(0.1, 1, (5, len(self.parameters) + len(self.inputs) + 2))
        moved = self.changed(states + shift, fixed) - shift * self.is_map
        return np.allclose(moved, self.changed(states, fixed), equal_nan=True)

    def known(self, states: Array, fixed: Array) -> dict[Expression, Any]:
        """Each name's column."""
        given = (self.states, states), ((*self.parameters, *self.inputs, STEP, TIME), fixed)
        return {name: rows[:, at] for group, rows in given for at, name in enumerate(group)}

    def read(self, states: Array, fixed: Array) -> Array:
        return _columns(self.outputs, self.known(states, fixed), states)

    def changed(self, states: Array, fixed: Array) -> Array:
        return _columns(self.changes, self.known(states, fixed), states)

    def advance(self, states: Array, fixed: Array) -> Array:
        """The states at the next row."""
        if self.is_map:
            return self.changed(states, fixed)
        how, size = self.accuracy, len(self.states)
        floor = np.append(FLOOR * how.sizes, np.ones(int(self.reads_time)))
        integrate = Integrator(self._slopes, how.stiff, how.tolerance, floor, how.most_steps)
        if self.reads_time:
            states = np.hstack([states, fixed[:, -1:]])
        return integrate(states, fixed, fixed[:, -2:-1])[:, :size]

    def _slopes(self, states: Array, fixed: Array) -> Array:
        """Where the equations read the time, it is the last state."""
        known = self.known(states, fixed)
        if self.reads_time:
            return _columns((*self.changes, 1.0), known | {TIME: states[:, -1]}, states)
        return _columns(self.changes, known, states)


def _columns(expressions: Sequence[Expression], known: dict[Expression, Any], like: Array) -> Array:
    values = [evaluate(expression, known) for expression in expressions]
    columns = [v if getattr(v, "ndim", 0) else v * np.ones_like(like[:, 0]) for v in values]
    return np.stack(columns, axis=1)
