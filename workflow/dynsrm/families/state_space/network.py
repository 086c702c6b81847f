"""Training a hidden-state model on the squared error of its free runs."""

from dataclasses import dataclass, replace

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.families.state_space.recurrence import shoot, track
from dynsrm.solvers.levenberg_marquardt import Shooting, solve_shooting
from dynsrm.solvers.solution import Solution

LINEAR_DECAY = 1e-3
SETTLED, PATIENCE = 0.003, 10
START_DECAY = 0.3
PROCESS_NOISES = (1e-4, 1e-3, 1e-2, 1e-1, 1.0)
NO_JACOBIAN = np.empty((0, 0))


@dataclass(frozen=True)
class Recording:
    """Segments, end to end: segment b has the rows from `edges[b]` to `edges[b + 1]`."""

    measured: Array
    inputs: Array
    edges: Array
    limits: Array
    feedthrough: bool
    # Where each segment begins in the data that it was cut from.
    firsts: Array


@dataclass(frozen=True)
class Network:
    """The matrices of `recurrence`, and the first state of each segment."""

    m: Array
    v: Array
    w: Array
    c: Array
    k: Array
    starts: Array
    cubic: int = 0
    # Whether the first state only sums up: nothing but the output depends on it.
    integrator: bool = False

    @classmethod
    def linear(cls, m: Array, c: Array, starts: Array) -> "Network":
        return cls(
            m,
            np.zeros((len(m), 0)),
            np.zeros((0, m.shape[1])),
            c,
            np.zeros((len(m), len(c))),
            starts,
        )

    @property
    def matrices(self) -> tuple[Array, ...]:
        return self.m, self.v, self.w, self.c, self.k

    @property
    def theta(self) -> Array:
        return np.concatenate([matrix.ravel() for matrix in self.matrices])

    def holding(self, theta: Array, starts: Array) -> "Network":
        parts = np.split(theta, np.cumsum([matrix.size for matrix in self.matrices])[:-1])
        m, v, w, c, k = (
            part.reshape(old.shape) for part, old in zip(parts, self.matrices, strict=True)
        )
        return replace(self, m=m, v=v, w=w, c=c, k=k, starts=starts)

    def run(self, record: Recording, jacobian: Array = NO_JACOBIAN) -> tuple[Array, Array]:
        data = (record.edges, record.measured, record.inputs, record.limits)
        return shoot.compiled(
            self.theta, len(self.w), self.cubic, np.ascontiguousarray(self.starts), *data, jacobian
        )

    def whitened(self, record: Recording) -> "Network":
        """The same linear model, in coordinates where its states are white."""
        states = self.run(record)[1]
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

    def with_units(self, units: int, rng: np.random.Generator) -> "Network":
        """With more units, which are random and do nothing yet."""
        width = self.m.shape[1]
        w = rng.standard_normal((units, width)) / np.sqrt(width - 1) * rng.uniform(0.5, 2)
        w[:, -1] = rng.standard_normal(units)
        return replace(self, v=np.pad(self.v, ((0, 0), (0, units))), w=np.vstack([self.w, w]))


def train(
    network: Network,
    record: Recording,
    decay: float,
    observer: float | None,
    most_steps: int,
) -> Solution[Network]:
    """`decay` is the prior precision of the units' weights, and `observer` that of the gain K."""
    order = len(network.m)
    free_outputs = np.ones(network.c.shape, bool)
    free_outputs[:, order:-1] = record.feedthrough
    # The units add to the states' increments, so their weights are judged by those.
    increments = np.diff(network.run(record)[1], axis=0)
    pace = np.clip(np.nan_to_num(np.median((increments**2).mean(axis=1))), 1e-6, 1)
    held = (np.arange(network.m.shape[1]) == 0) & network.integrator
    precisions: list[Array | float] = [
        np.where(held, np.inf, LINEAR_DECAY),
        decay / pace,
        np.where(held, np.inf, decay),
        np.where(free_outputs, LINEAR_DECAY, np.inf),
        observer or np.inf,
    ]
    decays = np.concatenate(
        [
            np.broadcast_to(p, m.shape).ravel()
            for p, m in zip(precisions, network.matrices, strict=True)
        ]
    )
    fixed = np.flatnonzero(np.isinf(decays))
    buffer = np.empty((record.measured.size, len(decays) + order))
    data = (record.edges, record.measured, record.inputs, record.limits)

    def residuals(theta: Array, starts: Array, jacobian: Array = NO_JACOBIAN) -> Array:
        return shoot.compiled(theta, len(network.w), network.cubic, starts, *data, jacobian)[0]

    def jacobian(theta: Array, starts: Array) -> Array:
        residuals(theta, starts, buffer)
        buffer[:, fixed] = 0
        return buffer

    problem = Shooting(
        residuals,
        jacobian,
        record.edges * record.measured.shape[1],
        np.where(np.isinf(decays), 0, decays),
        START_DECAY,
    )
    theta = np.where(np.isinf(decays), 0, network.theta)
    if network.integrator:
        theta[0] = 1
    solution = solve_shooting(
        problem, theta, np.ascontiguousarray(network.starts), most_steps, SETTLED, PATIENCE
    )
    return solution.holding(network.holding(solution.value.theta, solution.value.starts))


def tune_filter(network: Network, record: Recording) -> tuple[Array, Array]:
    """The prior and the noise of `track`: the training states' Gaussian, and the best of a grid."""
    residuals, states = network.run(record)
    covariance = np.atleast_2d(np.cov(states.T))
    prior = np.vstack([states.mean(axis=0), covariance + 1e-9 * np.eye(len(covariance))])
    sensors = np.mean(residuals.reshape(record.measured.shape) ** 2, axis=0) + 1e-14
    ages = np.arange(len(states)) - np.repeat(record.edges[:-1], np.diff(record.edges))
    settled = ages >= min(10, ages.max())

    def error(noise: Array) -> float:
        data = (record.limits, record.measured, record.inputs, ages, len(ages))
        errors = (
            track.compiled(network.theta, len(network.w), network.cubic, prior, noise, *data)
            - record.measured
        )
        return float(np.nan_to_num(np.mean(errors[settled] ** 2), nan=np.inf))

    noises = [np.append(share * sensors.mean(), sensors) for share in PROCESS_NOISES]
    errors = np.array([error(noise) for noise in noises])
    # Less process noise leaves a better start for a free run, so it wins unless clearly worse.
    return prior, noises[int(np.argmax(errors <= 1.2 * errors.min()))]
