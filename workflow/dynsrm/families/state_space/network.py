"""A linear model with hidden states, plus a small smooth network. With z = (x, u, 1):

    x⁺ = M·z + V·φ(W·z) + K·(y − C·z),    ŷ = C·z

The first `cubic` units have φ(a) = a³/30, and the others φ(a) = √(1 + a²) − 1. The gain K serves
in training only.
"""

from dataclasses import dataclass, replace

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.data.segments import Segments
from dynsrm.families.state_space.recurrence import shoot

NO_JACOBIAN = np.empty((0, 0))


@dataclass(frozen=True)
class Sensors:
    """Their (2, n) lower and upper `limits`, and whether they see the inputs of their own row."""

    limits: Array
    feedthrough: bool


@dataclass(frozen=True)
class Network:
    """The matrices, and the first state of each segment that the network is trained on."""

    m: Array
    v: Array
    w: Array
    c: Array
    k: Array
    starts: Array
    sensors: Sensors
    cubic: int = 0
    # Whether the first state only sums up: nothing but the output depends on it.
    integrator: bool = False
    # Levenberg–Marquardt's, where its last steps left off. At 0 it begins anew.
    damping: float = 0.0

    @classmethod
    def linear(cls, m: Array, c: Array, starts: Array, sensors: Sensors) -> "Network":
        order, width = m.shape
        v, w, k = np.zeros((order, 0)), np.zeros((0, width)), np.zeros((order, len(c)))
        return cls(m, v, w, c, k, starts, sensors)

    @property
    def readout(self) -> Array:
        return self.c

    @property
    def limits(self) -> Array:
        return self.sensors.limits

    def _units(self, state: Array, inputs: Array) -> tuple[Array, Array, Array, Array]:
        """z; the arguments of the cubic units and of the smooth ones; and the latter's roots."""
        z = np.hstack([state, inputs, np.ones_like(state[:, :1])])
        drives = z @ self.w.T
        cubic, smooth = drives[:, : self.cubic], drives[:, self.cubic :]
        return z, cubic, smooth, np.sqrt(smooth * smooth + 1)

    def transition(self, state: Array, inputs: Array) -> Array:
        z, cubic, _, roots = self._units(state, inputs)
        return np.hstack([z, cubic * cubic * cubic / 30, roots - 1]) @ np.hstack([self.m, self.v]).T

    def jacobian(self, state: Array, inputs: Array) -> Array:
        _, cubic, smooth, roots = self._units(state, inputs)
        order, slopes = len(self.m), np.hstack([cubic * cubic / 10, smooth / roots])
        by_unit = (self.v.T[:, :, None] * self.w[:, None, :order]).reshape(len(self.w), order**2)
        return (slopes @ by_unit).reshape(len(state), order, order) + self.m[:, :order]

    @property
    def matrices(self) -> tuple[Array, ...]:
        return self.m, self.v, self.w, self.c, self.k

    @property
    def theta(self) -> Array:
        return np.concatenate([matrix.ravel() for matrix in self.matrices])

    def with_theta(self, theta: Array, starts: Array) -> "Network":
        parts = np.split(theta, np.cumsum([matrix.size for matrix in self.matrices])[:-1])
        m, v, w, c, k = (
            part.reshape(old.shape) for part, old in zip(parts, self.matrices, strict=True)
        )
        return replace(self, m=m, v=v, w=w, c=c, k=k, starts=starts)

    def run(self, segments: Segments, jacobian: Array = NO_JACOBIAN) -> tuple[Array, Array]:
        """The residuals and the hidden states of a free run over each segment."""
        return self.run_with(self.theta, np.ascontiguousarray(self.starts), segments, jacobian)

    def run_with(
        self,
        theta: Array,
        starts: Array,
        segments: Segments,
        jacobian: Array = NO_JACOBIAN,
        columns: Array | None = None,
    ) -> tuple[Array, Array]:
        assert len(starts) == len(segments.lengths), "the compiled loop checks no bounds"
        columns = np.arange(jacobian.shape[1]) if columns is None else columns
        data = (segments.edges, segments.states, segments.inputs, self.limits)
        return shoot(theta, len(self.w), self.cubic, starts, *data, jacobian, columns)

    def whitened(self, segments: Segments) -> "Network":
        """The same linear model, in coordinates where its states are white."""
        states = self.run(segments)[1]
        variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(states.T)))
        root = axes * np.sqrt(np.maximum(variances, 1e-12 * variances[-1] + 1e-30))
        return self._in_coordinates(root, states.mean(axis=0))

    def integrating(self) -> "Network":
        """The linear model with its pole nearest to 1 moved there, and onto the first state."""
        order = len(self.m)
        poles, modes = np.linalg.eig(self.m[:, :order])
        slowest = modes[:, [np.abs(poles - 1).argmin()]].real
        turned = self._in_coordinates(np.linalg.qr(slowest, "complete")[0], np.zeros(order))
        turned.m[:, 0] = np.eye(order)[0]
        return replace(turned, integrator=True)

    def _in_coordinates(self, axes: Array, origin: Array) -> "Network":
        """The same linear model, for the states z with x = axes·z + origin."""
        order, inverse = len(self.m), np.linalg.inv(axes)
        change = np.eye(self.m.shape[1])
        change[:order, :order], change[:order, -1] = axes, origin
        m = self.m @ change
        m[:, -1] -= origin
        starts = (self.starts - origin) @ inverse.T
        return replace(self, m=inverse @ m, c=self.c @ change, k=inverse @ self.k, starts=starts)

    def padded(self, order: int) -> "Network":
        """With idle states up to that `order`."""
        at = np.full(order - len(self.m), len(self.m))
        m, w, c, starts = (
            np.insert(a, at, 0, axis=1) for a in (self.m, self.w, self.c, self.starts)
        )
        m, v, k = (np.insert(a, at, 0, axis=0) for a in (m, self.v, self.k))
        return replace(self, m=m, v=v, w=w, c=c, k=k, starts=starts)

    def widened(self, units: int) -> "Network":
        """With idle units up to that number."""
        more = (0, units - len(self.w))
        return replace(self, v=np.pad(self.v, ((0, 0), more)), w=np.pad(self.w, (more, (0, 0))))

    def with_units(self, units: int, rng: np.random.Generator) -> "Network":
        """With more units, which are random and do nothing yet."""
        width = self.m.shape[1]
        w = rng.standard_normal((units, width)) / np.sqrt(width - 1) * rng.uniform(0.5, 2)
        w[:, -1] = rng.standard_normal(units)
        return replace(
            self, v=np.pad(self.v, ((0, 0), (0, units))), w=np.vstack([self.w, w]), damping=0.0
        )
