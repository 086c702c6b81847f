"""A linear model as sections of second order, side by side. Its poles cannot leave a disc.

With z = (u, 1), x⁺ = A·x + bᵀ·z and y = C·(x, z). A section of A is radius·[[σ, g], [δ/g, σ]].
Its poles σ ± √δ may turn from real to complex. Their product is cos β and their sum is
(1 + cos β)·cos α, which covers the closed unit disc: undamped modes and integrators are in reach.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.data.segments import Segments
from dynsrm.dynamics.shaped import InputShapes, add_features
from dynsrm.families.linear_state_space.section_runs import run_sections

NO_JACOBIAN = np.empty((0, 0))
# A pole begins at least this far inside the disc, on whose edge the angles have no gradient.
MARGIN = 1e-5


def load_sections() -> None:
    """Load the compiled loop, or compile it if it is not yet in Numba's cache."""
    zeros = np.zeros((2, 1))
    segments = Segments.of(zeros, zeros, np.array([0]), np.array([2]))
    Sections.of(zeros.T, zeros.T, 1.0, False).run(segments, np.empty((2, 0)), zeros.T)


@dataclass(frozen=True)
class Sections:
    """`angles` holds each section's α, then its β. In an odd `order` the last state is idle.

    With `shapes`, each input first gains its features, times its row of `weights`. If those have
    a level, `angles` has two rows, for the levels 0 and 1, and A lies between.
    """

    order: int
    angles: Array
    couplings: Array
    b: Array
    c: Array
    radius: float
    feedthrough: bool
    shapes: InputShapes | None = None
    weights: Array = field(default_factory=lambda: np.empty((0, 0)))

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
        angles = np.arccos(np.clip(np.concatenate(cosines), -1, 1))[None]
        return cls(order, angles, np.append(couplings, [1] * idle), b, c, radius, feedthrough)

    @property
    def size(self) -> int:
        return self.angles.shape[1]

    @property
    def theta(self) -> Array:
        return np.concatenate(
            [self.angles.ravel(), self.b.ravel(), self.c.ravel(), self.weights.ravel()]
        )

    @property
    def free(self) -> Array:
        """Which entries of θ, and then of a start, may change."""
        states = np.arange(self.size) < self.order
        seen = np.r_[states, [self.feedthrough] * (len(self.b) - 1), True]
        return np.r_[
            np.tile(states, len(self.b) + len(self.angles)),
            np.tile(seen, len(self.c)),
            np.ones(self.weights.size, bool),
            states,
        ]

    def with_theta(self, theta: Array) -> "Sections":
        old = (self.angles, self.b, self.c, self.weights)
        parts = np.split(theta, np.cumsum([matrix.size for matrix in old])[:-1])
        angles, b, c, weights = (new.reshape(m.shape) for new, m in zip(parts, old, strict=True))
        return replace(self, angles=angles, b=b, c=c, weights=weights)

    def _blocks(self, angles: Array) -> Array:
        cosine, product = np.cos(angles).reshape(2, -1)
        mean = (1 + product) * cosine / 2
        blocks = np.array([mean, self.couplings, (mean**2 - product) / self.couplings, mean])
        if self.order % 2:
            blocks[:, -1] = cosine[-1], 0, 0, 0
        return self.radius * blocks

    def features(self, segments: Segments) -> Array:
        if not self.shapes:
            return np.empty((len(segments.inputs), 0))
        return np.ascontiguousarray(self.shapes.run(segments.inputs, segments.lengths)[1])

    def run(
        self,
        segments: Segments,
        features: Array,
        starts: Array,
        jacobian: Array = NO_JACOBIAN,
        scale: Array = NO_JACOBIAN,
    ) -> tuple[Array, Array]:
        """The residuals and the states of a free run over each segment."""
        drive, slopes = segments.drive, np.empty((0, 4, 0))
        if self.shapes:
            drive = drive.copy()
            drive[:, :-1] = add_features(segments.inputs, features, self.weights)[
                :, : len(self.weights)
            ]
        if len(jacobian):
            # A complex step gives a derivative that is exact to rounding.
            nudges = 1e-20j * np.eye(2).repeat(self.size // 2, axis=1)
            slopes = 1e20 * np.array(
                [self._blocks(a + n).imag for a in self.angles for n in nudges]
            )
        matrices = np.array(list(map(self._blocks, self.angles))), slopes, self.b, self.c, starts
        given = segments.edges, drive, features, self.weights.shape[1], scale.ravel(), jacobian
        outputs, states = run_sections(*map(np.ascontiguousarray, matrices), *given)
        return outputs - segments.states, states

    @property
    def transitions(self) -> Array:
        """A for each row of `angles`."""
        parts = (map(np.diag, self._blocks(angles)) for angles in self.angles)
        return np.array([np.block([[a, b], [c, d]]) for a, b, c, d in parts])

    @property
    def system(self) -> Array:
        """The matrix of (x⁺, y) in (x, u, 1), at the middle level and without the idle state."""
        whole = np.vstack([np.hstack([self.transitions.mean(axis=0), self.b.T]), self.c])
        idle = np.arange(self.order, self.size)
        return np.delete(np.delete(whole, idle, axis=0), idle, axis=1)

    @property
    def largest_pole(self) -> float:
        return float(np.abs(np.linalg.eigvals(self.transitions)).max())

    @property
    def shift(self) -> Array | None:
        """How A changes from the level 0 to 1, if it does."""
        changes = np.diff(self.transitions, axis=0)[:, : self.order, : self.order]
        return changes[0] if len(changes) else None
