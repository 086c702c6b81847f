"""The model linearised where it typically works: poles, step responses and frequency response."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import schur, solve_triangular

from dynsrm.compute.arrays import Array, complete
from dynsrm.data.angles import on_arcs
from dynsrm.data.interpolation import interpolated
from dynsrm.data.segments import evenly
from dynsrm.data.trajectories import Trajectories
from dynsrm.model.model import Model
from dynsrm.model.steady_state import NoSteadyState, is_outside, steady_state

MOST_CANDIDATES = 5000
# A step response runs for this many of the slowest time constants, or until it has grown as much.
TIME_CONSTANTS, FEWEST_STEPS, MOST_POINTS = 6, 12, 1000
SETTLED = 0.01
FREQUENCIES = 150
# How far from the unit circle rounding may leave the pole of an integrator.
ROUNDING = 1e-9


@dataclass(frozen=True)
class Mode:
    """A pole, or a conjugate pair. Times are in the data's unit; a growing mode's is negative."""

    pole: complex
    time_constant: float | None
    period: float | None
    damping: float | None


@dataclass(frozen=True)
class Response:
    """z⁺ = Az + Bu and y = Cz + Du, for small changes about `inputs` and `outputs`.

    That point is a steady state, unless `why_unsteady` says why a measured one took its place.
    No response is followed for more than `longest` rows.
    """

    matrices: tuple[Array, Array, Array, Array]
    inputs: Array
    outputs: Array
    period: float
    longest: int
    why_unsteady: str = ""

    @cached_property
    def poles(self) -> Array:
        """The slowest first."""
        poles = np.linalg.eigvals(self.matrices[0]).astype(complex)
        return poles[np.argsort(-np.abs(poles), kind="stable")]

    @property
    def unstable(self) -> bool:
        return bool(np.abs(self.poles[0]) > 1 + ROUNDING)

    @property
    def modes(self) -> list[Mode]:
        """Less those that are gone within a fifth of a row, as a delay's are."""
        modes = []
        for pole in self.poles[(self.poles.imag >= 0) & (np.abs(self.poles) > np.exp(-5))]:
            rate = np.log(pole) / self.period
            constant = None if abs(abs(pole) - 1) <= ROUNDING else -1 / rate.real
            swing = (
                (2 * np.pi / abs(rate.imag), -rate.real / abs(rate)) if rate.imag else (None,) * 2
            )
            modes.append(Mode(complex(pole), constant, *swing))
        return modes

    @cached_property
    def _rows(self) -> int:
        """How long the slowest mode takes to fade or to grow, and all delays to pass."""
        rate = abs(np.log(max(np.abs(self.poles[0]), 1e-300)))
        rows = TIME_CONSTANTS / max(rate, TIME_CONSTANTS / self.longest)
        return int(max(rows + len(self.poles) * (not self.unstable), FEWEST_STEPS))

    @np.errstate(all="ignore")
    def steps(self) -> tuple[Array, Array]:
        """Times, and the (times, states, inputs) responses to unit steps at time 0."""
        a, b, c, d = self.matrices
        size, stride = len(a), -(-self._rows // MOST_POINTS)
        held = np.block([[a, b], [np.zeros_like(b.T), np.eye(b.shape[1])]])
        leap = np.linalg.matrix_power(held, stride)[:size]
        states = [np.zeros_like(b)]
        for _ in range(self._rows // stride):
            states.append(leap[:, :size] @ states[-1] + leap[:, size:])
        responses = c @ np.array(states) + d
        # The slowest mode may be one that no input stirs.
        moving = np.abs(responses - responses[-1]) > SETTLED * np.abs(responses).max(axis=0)
        kept = max(int(1.5 * np.flatnonzero(moving.any(axis=(1, 2))).max(initial=0)), FEWEST_STEPS)
        return (self.period * stride * np.arange(len(responses)))[:kept], responses[:kept]

    def frequencies(self) -> tuple[Array, Array]:
        """Radians per unit of time up to Nyquist's, and the (frequencies, states, inputs) gains."""
        a, b, c, d = self.matrices
        lowest = min(0.3 / self._rows, 0.01)
        # A delay turns the phase evenly, and a resonance peaks at its pole's angle.
        even, peaks = np.linspace(0, np.pi, 2 * len(a) + 1), np.abs(np.angle(self.poles))
        peaks = peaks[np.abs(np.abs(self.poles) - 1) > ROUNDING]
        angles = np.unique(np.concatenate([np.geomspace(lowest, np.pi, FREQUENCIES), even, peaks]))
        angles = angles[(angles >= lowest) & (angles < np.pi)]
        triangle, basis = schur(a, output="complex")
        left, right, unit = c @ basis, basis.conj().T @ b, np.eye(len(a))
        gains = [
            left @ solve_triangular(point * unit - triangle, right, check_finite=False) + d
            for point in np.exp(1j * angles)
        ]
        return angles / self.period, np.array(gains)


def typical_response(model: Model, data: Trajectories) -> Response | None:
    """At the steady state under the median inputs, or else at the most central measured row.

    It is None where the model has no finite slopes there.
    """
    data = interpolated(data)
    rows = np.flatnonzero((data.age >= model.warmup) & complete(data.inputs))
    if not len(rows):
        return None
    rows = evenly(rows, MOST_CANDIDATES)
    points = np.hstack([on_arcs(data).states[rows], data.inputs[rows]])
    middle = np.median(points, axis=0)
    inputs, reason = middle[len(model.signals.states) :], ""
    try:
        state = steady_state(model, inputs)
        if is_outside(model, state, inputs):
            reason = "The model's steady state lies outside the region that training covered."
    except NoSteadyState:
        reason = "No steady state of the model was found."
    if reason:
        row = rows[np.linalg.norm((points - middle) / model.region.sizes, axis=1).argmin()]
        past = slice(row - model.warmup, row)
        state, inputs = model.initial_state(data.states[past], data.inputs[past]), data.inputs[row]
    with np.errstate(all="ignore"):
        matrices, outputs = model.state_space(state, inputs), model.output(state, inputs)
    if not all(np.isfinite(values).all() for values in (*matrices, outputs)):
        return None
    longest = max(4 * data.typical_length, 200)
    return Response(matrices, inputs, outputs, model.signals.period or 1, longest, reason)
