"""A linear model as sections of second order, side by side. Its poles cannot leave a disc.

With z = (u, 1), x⁺ = A·x + bᵀ·z and y = C·(x, z). A section of A is radius·[[σ, g], [δ/g, σ]].
Its poles σ ± √δ may turn from real to complex. Their product is cos β and their sum is
(1 + cos β)·cos α, which covers the closed unit disc: undamped modes and integrators are in reach.
"""

from dataclasses import dataclass, replace

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.data.segments import Segments
from dynsrm.families.linear_state_space.section_runs import run_sections

NO_JACOBIAN = np.empty((0, 0))
# A pole begins at least this far inside the disc, on whose edge the angles have no gradient.
MARGIN = 1e-5


@dataclass(frozen=True)
class Sections:
    """`angles` holds each section's α, then its β. In an odd `order` the last state is idle."""

    order: int
    angles: Array
    couplings: Array
    b: Array
    c: Array
    radius: float
    feedthrough: bool

    @classmethod
    def of(cls, transition: Array, readout: Array, radius: float, feedthrough: bool) -> "Sections":
        """From [A B] and [C D] of white states. Poles outside the disc are mirrored into it."""
        order = len(transition)
        poles, modes = np.linalg.eig(transition[:, :order] / radius)
        sizes = np.maximum(np.abs(poles), 1e-100)
        poles = poles / sizes * np.minimum(np.minimum(sizes, 1 / sizes), 1 - MARGIN)
        turning, real = np.flatnonzero(poles.imag > 0), np.flatnonzero(poles.imag == 0)
        real = real[np.argsort(-poles[real].real)]
        # Neighbours share a section, since it is they that may merge.
        upper, lower, single = real[:-1:2], real[1::2], real[len(real) // 2 * 2 :]
        firsts = [modes[:, turning].real, modes[:, upper] - modes[:, lower], modes[:, single]]
        seconds = [modes[:, turning].imag, modes[:, upper] + modes[:, lower]]
        axes = np.hstack([*firsts, *seconds]).real
        inverse = np.linalg.pinv(axes, rcond=1e-13)
        spreads = np.linalg.norm(inverse, axis=1) + 1e-100
        axes, inverse = axes * spreads, inverse / spreads[:, None]

        one, other = poles[np.r_[turning, upper]], np.r_[poles[turning].conj(), poles[lower]]
        pairs, product = len(one), (one * other).real
        couplings = np.maximum(np.abs(one - other) / 2, 1e-9)
        couplings *= spreads[order - pairs :] / spreads[:pairs]
        cosines = [(one + other).real / (1 + product), poles[single].real, product, 0 * single]
        idle = order % 2
        b = np.pad((inverse @ transition[:, order:]).T, ((0, 1), (0, idle)))
        seen = [readout[:, :order] @ axes, np.zeros((len(readout), idle)), readout[:, order:]]
        c = np.pad(np.hstack(seen), ((0, 0), (0, 1)))
        angles = np.arccos(np.clip(np.concatenate(cosines), -1, 1))
        return cls(order, angles, np.append(couplings, [1] * idle), b, c, radius, feedthrough)

    @property
    def size(self) -> int:
        return len(self.angles)

    @property
    def theta(self) -> Array:
        return np.concatenate([self.angles, self.b.ravel(), self.c.ravel()])

    @property
    def free(self) -> Array:
        """Which entries of θ, and then of a start, may change."""
        states = np.arange(self.size) < self.order
        seen = np.r_[states, [self.feedthrough] * (len(self.b) - 1), True]
        return np.r_[np.tile(states, len(self.b) + 1), np.tile(seen, len(self.c)), states]

    def with_theta(self, theta: Array) -> "Sections":
        angles, b, c = np.split(theta, [self.size, self.size + self.b.size])
        return replace(self, angles=angles, b=b.reshape(self.b.shape), c=c.reshape(self.c.shape))

    def _blocks(self, angles: Array) -> Array:
        cosine, product = np.cos(angles).reshape(2, -1)
        mean = (1 + product) * cosine / 2
        blocks = np.array([mean, self.couplings, (mean**2 - product) / self.couplings, mean])
        if self.order % 2:
            blocks[:, -1] = cosine[-1], 0, 0, 0
        return self.radius * blocks

    def run(
        self,
        segments: Segments,
        starts: Array,
        jacobian: Array = NO_JACOBIAN,
        scale: Array = NO_JACOBIAN,
    ) -> tuple[Array, Array]:
        """The residuals and the states of a free run over each segment."""
        slopes = np.empty((2, 4, 0))
        if len(jacobian):
            # A complex step gives a derivative that is exact to rounding.
            nudges = 1e-20j * np.eye(2).repeat(self.size // 2, axis=1)
            slopes = np.array([self._blocks(self.angles + step).imag * 1e20 for step in nudges])
        matrices = self._blocks(self.angles), slopes, self.b, self.c, starts
        outputs, states = run_sections(
            *map(np.ascontiguousarray, matrices),
            segments.edges,
            segments.drive,
            scale.ravel(),
            jacobian,
        )
        return outputs - segments.states, states

    @property
    def system(self) -> Array:
        """The matrix of (x⁺, y) in (x, u, 1), without the idle state."""
        a, b, c, d = map(np.diag, self._blocks(self.angles))
        whole = np.vstack([np.hstack([np.block([[a, b], [c, d]]), self.b.T]), self.c])
        idle = np.arange(self.order, self.size)
        return np.delete(np.delete(whole, idle, axis=0), idle, axis=1)
