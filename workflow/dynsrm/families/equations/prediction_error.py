"""Fitting a system by its errors in predicting each row.

After each row an observer corrects the state by fixed gains. With none it is a free run. With a
Kalman filter's, the fit allows for process noise. With a constant share it is nudging, which keeps
a chaotic run on course, as multiple shooting does, and lets a poor guess see past its mistakes.
"""

from collections.abc import Mapping
from dataclasses import astuple, dataclass, replace
from functools import cached_property

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.compute.programs import Recursion
from dynsrm.data.scaling import moments
from dynsrm.data.segments import Segments
from dynsrm.families.equations.system import Accuracy, System
from dynsrm.solvers.bounded import Bounds
from dynsrm.solvers.levenberg_marquardt import Shooting, solve_shooting
from dynsrm.solvers.sensitivities import carry_along_lags
from dynsrm.solvers.uncertainty import column_norms, without_starts

# An error below this share of a signal's spread is rounding, and tells no model from another.
NEGLIGIBLE = 1e-5
# The prior of a start has this many times its `reach` as its standard deviation.
LOOSE = 10


@dataclass(frozen=True)
class Record:
    """Runs to fit. A row's inputs end with the time to the next row, and with the time.

    The runs' starts are expected within about `reach` of `centre`, in the free coordinates of
    `bounds`. Both are (runs, states), and a start with no reach is known.
    """

    segments: Segments
    centre: Array
    reach: Array
    bounds: Bounds

    @cached_property
    def seen(self) -> Array:
        return ~np.isnan(self.segments.states)

    @cached_property
    def count(self) -> int:
        return int(self.seen.sum())

    @cached_property
    def readings(self) -> Array:
        return np.nan_to_num(self.segments.states)

    @cached_property
    def spread(self) -> Array:
        mean, deviation = moments(self.segments.states)
        return np.where(deviation > 0, deviation, np.where(mean != 0, np.abs(mean), 1))

    @cached_property
    def later(self) -> Array:
        """The rows that begin no run."""
        return np.flatnonzero(self.segments.time)

    def starts(self, offsets: Array) -> Array:
        return self.bounds.values(self.centre + self.reach * offsets)


@dataclass(frozen=True, eq=False)
class Weighting:
    """(rows, states, signals) `gains`, and the (rows, signals, signals) `whitening` of errors."""

    gains: Array
    whitening: Array
    # The share of a signal's spread below which an error does not count.
    negligible: float = NEGLIGIBLE

    @classmethod
    def nudging(
        cls, record: Record, direct: Mapping[int, int], share: float, deviations: Array
    ) -> "Weighting":
        """Each state that is read directly moves by that `share` of its error."""
        rows, signals = record.seen.shape
        gains = np.zeros((rows, record.centre.shape[1], signals))
        for signal, state in direct.items():
            gains[:, state, signal] = share * record.seen[:, signal]
        return cls(gains, (record.seen / deviations)[:, :, None] * np.eye(signals))

    @cached_property
    def volume(self) -> float:
        """The sum of the logarithms of the errors' variances."""
        weights = self.whitening.diagonal(axis1=1, axis2=2)
        return -2 * float(np.log(weights[weights > 0]).sum())

    def least(self, record: Record) -> float:
        """The mean square of whitened errors that are negligible."""
        weights = self.whitening.diagonal(axis1=1, axis2=2) * (self.negligible * record.spread)
        return float(np.vdot(weights, weights)) / record.count


class Observer:
    """The traced step of a `system`, from the state before a row's readings to the next such."""

    def __init__(self, system: System) -> None:
        self.system, self.size, self.signals = system, len(system.states), len(system.outputs)
        self.fixed = len(system.parameters) + len(system.inputs) + 2
        width = self.fixed + self.signals * (1 + self.size)
        self.program = Recursion(self._step, self.size, width, self.signals + self.size)

    def _step(self, state: Array, row: Array) -> tuple[Array, Array]:
        fixed, readings = row[:, : self.fixed], row[:, self.fixed : self.fixed + self.signals]
        gains = row[:, self.fixed + self.signals :].reshape(-1, self.size, self.signals)
        predicted = self.system.read(state, fixed)
        corrected = state + (gains @ (readings - predicted)[:, :, None])[:, :, 0]
        return self.system.advance(corrected, fixed), np.hstack([predicted, state])

    def integrating(self, accuracy: Accuracy) -> "Observer":
        """Itself, if that saves tracing again."""
        own = self.system.accuracy
        same = own.sizes is accuracy.sizes and astuple(own)[1:] == astuple(accuracy)[1:]
        return self if same else Observer(replace(self.system, accuracy=accuracy))

    def _unread(self, fixed: Array) -> Array:
        return np.hstack([fixed, np.zeros((len(fixed), self.signals * (1 + self.size)))])

    def advanced(self, states: Array, fixed: Array) -> Array:
        """The next states, with no correction."""
        return self.program.run(states, self._unread(fixed), np.ones(len(fixed), int))[0]

    def slopes(self, states: Array, fixed: Array, parameters: int = 0) -> tuple[Array, Array]:
        """Their derivatives, and the predictions', in the `states` and the first `parameters`."""
        points = np.hstack([states, self._unread(fixed)])
        both = self.program.jacobian(points, self.size + parameters)
        return both[:, : self.size], both[:, self.size : self.size + self.signals]


@dataclass(frozen=True, eq=False)
class Fit:
    """Parameters `theta` within `bounds`, and each run's start as `offsets` of the record's."""

    observer: Observer
    record: Record
    weighting: Weighting
    bounds: Bounds
    theta: Array
    offsets: Array

    @property
    def system(self) -> System:
        return self.observer.system

    def tuned(self, **accuracy: object) -> "Fit":
        return replace(
            self, observer=self.observer.integrating(self.system.tuned(**accuracy).accuracy)
        )

    @cached_property
    def rows(self) -> Array:
        record, count = self.record, len(self.record.readings)
        theta = np.broadcast_to(self.theta, (count, len(self.theta)))
        gains = self.weighting.gains.reshape(count, -1)
        return np.concatenate([theta, record.segments.inputs, record.readings, gains], axis=1)

    @cached_property
    def _run(self) -> Array:
        starts, lengths = self.record.starts(self.offsets), self.record.segments.lengths
        return self.observer.program.run(starts, self.rows, lengths)[1]

    @property
    def predicted(self) -> Array:
        return self._run[:, : self.observer.signals]

    @property
    def states(self) -> Array:
        """Before each row's readings."""
        return self._run[:, self.observer.signals :]

    @cached_property
    def errors(self) -> Array:
        """The readings less their predictions, with 0 where there is none."""
        return np.where(self.record.seen, self.record.readings - self.predicted, 0)

    @property
    def unexplained(self) -> Array:
        """Each signal's root-mean-square error, as a share of its spread."""
        squares = (self.errors**2).sum(axis=0) / np.maximum(self.record.seen.sum(axis=0), 1)
        return np.nan_to_num(np.sqrt(squares) / self.record.spread, nan=np.inf)

    @property
    def start_slopes(self) -> Array:
        """The starts' derivatives in their `offsets`."""
        return self.record.reach * self.record.bounds.slopes(self.record.starts(self.offsets))

    @cached_property
    def corrections(self) -> Array:
        return np.einsum("tij,tj->ti", self.weighting.gains, self.errors)

    @cached_property
    def residuals(self) -> Array:
        return -np.einsum("tij,tj->ti", self.weighting.whitening, self.errors).ravel()

    @cached_property
    def mean_square(self) -> float:
        value = float(self.residuals @ self.residuals) / self.record.count
        return value if value < np.inf else np.inf

    @cached_property
    def deviance(self) -> float:
        """−2·log likelihood, up to a constant, with the noise's common size estimated."""
        square = self.mean_square + self.weighting.least(self.record)
        return self.record.count * float(np.log(square)) + self.weighting.volume

    @cached_property
    def _derivatives(self) -> Array:
        points = np.hstack([self.states, self.rows])
        return self.observer.program.jacobian(points, self.observer.size + len(self.theta))

    def sensitivities(self, pushes: Array) -> Array:
        """The residuals' derivatives in what adds (rows, states, ·) `pushes` to the next states.

        Further columns follow, for the run's start.
        """
        size, later, record = self.observer.size, self.record.later, self.record
        count = pushes.shape[2]
        moves = np.zeros((len(pushes), size, count + size))
        moves[later, :, :count] = pushes[later - 1]
        moves[record.segments.edges[:-1], :, count:] = self.start_slopes[:, None] * np.eye(size)
        transitions = self._derivatives[later - 1, :size, :size]
        carry_along_lags(np.ascontiguousarray(transitions), later, moves.reshape(-1, count + size))
        sensors = self._derivatives[:, size : size + self.observer.signals, :size]
        return ((self.weighting.whitening @ sensors) @ moves).reshape(-1, count + size)

    @cached_property
    def jacobian(self) -> Array:
        """Of the residuals: in θ, then in the offsets of their own run."""
        size, count = self.observer.size, len(self.theta)
        jacobian = self.sensitivities(self._derivatives[:, :size, size:])
        direct = self._derivatives[:, size : size + self.observer.signals, size:]
        jacobian[:, :count] += (self.weighting.whitening @ direct).reshape(len(jacobian), count)
        return jacobian

    @property
    def edges(self) -> Array:
        return self.record.segments.edges * self.observer.signals

    def _whitened(self) -> Array:
        """Directions in which the error curves alike. A factor of e is the longest curved one."""
        count = len(self.theta)
        columns = self.jacobian[:, :count] * self.bounds.slopes(self.theta)
        reduced = without_starts(columns, self.jacobian[:, count:], self.edges)
        stacked = np.vstack([reduced, np.diag(self.bounds.curved * np.sqrt(self.mean_square))])
        norms = column_norms(stacked)
        _, sizes, axes = np.linalg.svd(stacked / norms, full_matrices=False)
        return (axes / (sizes[:, None] + 1e-8) / norms).T

    def improved(self, most_steps: int, gain: float = 0.01, near: bool = True) -> "Fit":
        """Until a step lowers the deviance by under `gain`. It is bolder `near` the optimum."""
        count = len(self.theta)
        if not 0 < self.mean_square < np.inf or not np.isfinite(self.jacobian).all():
            return self
        basis = self._whitened() if near and count else np.eye(count, max(count, 1))
        origin, latest = self.bounds.free(self.theta), [(np.zeros(basis.shape[1]), self)]

        def at(step: Array, offsets: Array) -> Fit:
            known, fit = latest[0]
            if step is not known or offsets is not fit.offsets:
                theta = self.bounds.values(origin + basis @ step)
                latest[0] = step, replace(self, theta=theta, offsets=offsets)
            return latest[0][1]

        def jacobian(step: Array, offsets: Array) -> Array:
            fit = at(step, offsets)
            turned = fit.jacobian[:, :count] @ (self.bounds.slopes(fit.theta)[:, None] * basis)
            return np.hstack([turned, fit.jacobian[:, count:]])

        # Far from the optimum, a weak prior keeps what has no effect yet from running away.
        decay = np.full(basis.shape[1], 0.0 if near else 1e-3)
        problem = Shooting(lambda *x: at(*x).residuals, jacobian, self.edges, decay, LOOSE**-2)
        tolerance, patience = gain / self.record.count, 1 if near else 3
        found = solve_shooting(problem, latest[0][0], self.offsets, most_steps, tolerance, patience)
        return at(found.value.theta, found.value.starts)
