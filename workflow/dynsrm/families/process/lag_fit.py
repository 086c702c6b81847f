"""One output as a sum of lags in series, one chain for each input.

Only the time constants and the delays are searched for. The gains, the offset and each run's
start then follow by least squares (variable projection).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.compute.compilation import CompiledLoop
from dynsrm.data.segments import Segments

MOST_ROWS, MOST_EVALUATIONS, TOLERANCE = 2500, 25, 3e-4
# In rows. Each time constant is at most this share of the one before, so that modes stay apart.
FASTEST, CLOSEST = 0.1, 0.97
NUDGE = 1e-5
# A time constant beyond half a run must lower the squared error to this share.
LASTING = 0.5


@CompiledLoop
def run_lags(inputs: Array, edges: Array, poles: Array, delays: Array) -> Array:
    """(rows, inputs, lags): each input through each of its lags alone, from rest at 0.

    An input that is delayed by part of a row is interpolated.
    """
    modes = np.zeros((len(inputs), *poles.shape))
    for segment in range(len(edges) - 1):
        first = edges[segment]
        for j in range(len(poles)):
            whole = int(delays[j])
            for t in range(first + whole, edges[segment + 1] - 1):
                later, earlier = (
                    inputs[t - whole, j],
                    inputs[t - whole - 1, j] * (t - whole > first),
                )
                value = later + (delays[j] - whole) * (earlier - later) + 1e-100
                for k in range(poles.shape[1]):
                    modes[t + 1, j, k] = value + poles[j, k] * (modes[t, j, k] - value)
    return modes


def residues(constants: Array) -> Array:
    """The weights of single lags whose sum is the chain. Sampling a held input keeps them."""
    gaps = constants[:, :, None] - constants[:, None]
    alone = np.eye(constants.shape[1], dtype=bool)
    return np.where(alone, 1, constants[:, :, None] / np.where(alone, 1, gaps)).prod(axis=2)


@dataclass(frozen=True)
class Chains:
    """`constants` is (inputs, lags), in rows. `linear` holds gains, direct terms and the offset.

    `starts` has a row for each run: each mode's share of the output, or else the run's own offset.
    """

    constants: Array
    delays: Array
    linear: Array
    starts: Array
    residuals: Array

    @property
    def variance(self) -> float:
        return float(np.mean(self.residuals**2)) + 1e-14


@dataclass(frozen=True)
class Response:
    """The `output` of `segments`, whose runs begin at `rest` under those inputs, or anywhere."""

    segments: Segments
    output: int
    rest: Array | None
    feedthrough: bool
    # The rows of each run that do not count.
    skipped: int = 0

    @cached_property
    def rows(self) -> Array:
        time = self.segments.time - self.skipped
        return np.flatnonzero((time >= 0) & (time % (1 + len(time) // MOST_ROWS) == 0))

    @cached_property
    def _owner(self) -> Array:
        return np.repeat(np.arange(len(self.segments.lengths)), self.segments.lengths)

    @cached_property
    def _before(self) -> tuple[Array, Array]:
        """For each row, the inputs before its run, and their change since."""
        inputs = self.segments.inputs
        before = (
            inputs[self.segments.edges[self._owner]]
            if self.rest is None
            else 0 * inputs + self.rest
        )
        return before, np.ascontiguousarray(inputs - before)

    def _modes(self, constants: Array, delays: Array, rows: Array | slice) -> Array:
        before, change = self._before
        modes = run_lags(change, self.segments.edges, np.exp(-1 / constants), delays)[rows]
        return (modes + before[rows, :, None]) * residues(constants)

    def _transients(self, constants: Array, rows: Array | slice) -> Array:
        time = np.maximum(self.segments.time[rows, None] - self.skipped, 0)
        return (
            np.exp(np.maximum(-time / constants.ravel(), -60))
            if self.rest is None
            else 0.0 * time + 1
        )

    def states(self, chains: Chains) -> tuple[Array, Array]:
        """Each mode's share of the output in each row, and the residuals, offsets left in."""
        m, everywhere = len(chains.constants), slice(None)
        modes = self._modes(chains.constants, chains.delays, everywhere) * chains.linear[:m, None]
        modes = modes.reshape(len(modes), -1)
        if self.rest is None:
            modes += self._transients(chains.constants, everywhere) * chains.starts[self._owner]
        direct = self.segments.drive @ chains.linear[m:]
        return modes, modes.sum(axis=1) + direct - self.segments.states[:, self.output]

    def solve(self, constants: Array, delays: Array, *more: Array) -> tuple[Chains, Array]:
        """The best linear parameters, and what they cannot explain of the columns in `more`."""
        rows, owner = self.rows, self._owner[self.rows]
        direct = self.segments.drive[rows] * np.r_[[self.feedthrough] * len(constants), 1]
        design = [self._modes(constants, delays, rows).sum(axis=2), direct]
        width = sum(part.shape[1] for part in design)
        columns = np.column_stack([*design, self.segments.states[rows, self.output], *more])
        own, firsts = self._transients(constants, rows), np.flatnonzero(np.diff(owner, prepend=-1))
        if len(firsts) < 20:
            parts = zip(
                np.split(own, firsts[1:]),
                np.split(np.hstack([own, columns]), firsts[1:]),
                strict=True,
            )
            sums = np.array([a.T @ b for a, b in parts])
        else:
            sums = np.add.reduceat(own[:, :, None] * np.hstack([own, columns])[:, None], firsts)
        gram, cross = np.split(sums, [own.shape[1]], axis=2)
        # The ridge leaves to the common offset what all runs share.
        starts = np.zeros((len(self.segments.lengths), *cross.shape[1:]))
        starts[owner[firsts]] = np.linalg.solve(gram + 1e-5 * np.eye(own.shape[1]), cross)
        left = columns - np.einsum("rk,rkc->rc", own, starts[owner])
        moments = left[:, :width].T @ left + 1e-5 * np.einsum(
            "bki,bkc->ic", starts[..., :width], starts
        )
        linear = np.linalg.solve(moments[:, :width] + 1e-9 * np.eye(width), moments[:, width:])
        left = left[:, width:] - left[:, :width] @ linear
        found = starts[..., width] - starts[..., :width] @ linear[:, 0]
        return Chains(constants, delays, linear[:, 0], found, left[:, 0]), left[:, 1:]

    def _slopes(self, chains: Chains, constants: Array, delays: Array) -> Array:
        """(rows, inputs): each chain's output at other values, with the same linear parameters."""
        m = len(constants)
        shares = self._modes(constants, delays, self.rows) * chains.linear[:m, None]
        if self.rest is None:
            fading = self._transients(constants, self.rows) * chains.starts[self._owner[self.rows]]
            shares += fading.reshape(shares.shape)
        return shares.sum(axis=2)

    def refine(self, constants: Array, delays: Array, find_delays: bool) -> Chains:
        """From those first guesses. A lag that outlasts the runs often just follows a drift."""
        longest = float(self.segments.lengths.max())
        fading = self._search(constants, delays, find_delays, longest / 2)
        if fading.constants.max() < 0.9 * longest / 2:
            return fading
        lasting = self._search(fading.constants, fading.delays, find_delays, 100 * longest)
        return lasting if lasting.variance < LASTING * fading.variance else fading

    def _search(self, constants: Array, delays: Array, find_delays: bool, slowest: float) -> Chains:
        """Over the logarithms of the constants' ratios."""
        from scipy.optimize import least_squares

        (m, lags), longest = constants.shape, float(self.segments.lengths.max())
        # A delay is searched for in units of its chain's slowest lag.
        unit, last = np.minimum(constants[:, 0], longest) / 4 + 1, {}

        def unpack(point: Array) -> tuple[Array, Array]:
            point = point.reshape(-1, m)
            return np.exp(point[:lags].cumsum(axis=0).T, order="C"), point[
                -1
            ] * unit if find_delays else delays

        def residuals(point: Array) -> Array:
            last["chains"] = self.solve(*unpack(point))[0]
            return last["chains"].residuals

        def jacobian(point: Array) -> Array:
            nudged = point + NUDGE * np.eye(len(point) // m).repeat(m, axis=1)
            here, *there = (self._slopes(last["chains"], *unpack(p)) for p in (point, *nudged))
            return -self.solve(*unpack(point), *((each - here) / NUDGE for each in there))[1]

        limits = [(np.log(FASTEST), np.log(slowest))] + [(-9, np.log(CLOSEST))] * (lags - 1)
        first = np.diff(np.log(constants), prepend=0).T.ravel()
        low, high = np.repeat(limits, m, axis=0).T
        if find_delays:
            first, low = np.append(first, (delays + 0.3) / unit), np.append(low, np.zeros(m))
            high = np.append(high, longest / 3 / unit)
        found = least_squares(
            residuals,
            np.clip(first, low, high),
            jacobian,
            (low, high),
            ftol=TOLERANCE,
            gtol=1e-12,
            max_nfev=MOST_EVALUATIONS,
        )
        return self.solve(*unpack(found.x))[0]
