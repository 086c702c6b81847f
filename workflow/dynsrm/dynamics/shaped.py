"""Nonlinearities in front of any dynamics: each input's curve and hysteresis, and their level."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.compute.programs import Recursion
from dynsrm.compute.symbols import is_traced
from dynsrm.data.trajectories import Trajectories
from dynsrm.dynamics.protocol import Dynamics, Wrapper


@dataclass(frozen=True)
class InputShapes:
    """Features of each input: a smooth step at each of its `knots`, of the given `widths`, and its
    lead over a follower with each amount of `play` (Prandtl–Ishlinskii's operators).

    `knots` and `play` have a row for each input. `level` is empty, or holds a number of rows over
    which the inputs' root mean square is taken, and its values at the levels 0 and 1. Each input
    times that level is then one more feature.
    """

    knots: Array
    widths: Array
    play: Array
    level: Array

    @property
    def size(self) -> int:
        """Of the state: the followers' positions, then the level's two running sums."""
        return self.play.size + 2 * bool(self.level.size)

    @property
    def each(self) -> int:
        """The features of one input."""
        return self.knots.shape[1] + self.play.shape[1] + bool(self.level.size)

    def advance(self, state: Array, inputs: Array) -> tuple[Array, Array]:
        """The next state, and the inputs' features followed by any level. NaN begins afresh."""
        runs, values = len(inputs), inputs[:, :, None]
        distances = (values - self.knots) / self.widths[:, None]
        followers = state[:, : self.play.size].reshape(runs, *self.play.shape)
        followers = np.where(np.isnan(followers), values, followers)
        followers = np.minimum(np.maximum(followers, values - self.play), values + self.play)
        features = [distances / np.sqrt(distances * distances + 1), values - followers]
        sums = level = inputs[:, :0]
        if self.level.size:
            rows, low, high = self.level
            sums = np.where(np.isnan(state[:, -2:-1]), 0, state[:, -2:] * (1 - 1 / rows))
            squares = (inputs * inputs).sum(axis=1, keepdims=True)
            sums = sums + np.hstack([squares, np.ones_like(squares)])
            level = (np.sqrt(sums[:, :1] / sums[:, 1:] + 1e-12) - low) / (high - low)
            level = np.minimum(np.maximum(level, 0), 1)
            features.append(values * level[:, :, None])
        joined = np.concatenate(features, axis=2).reshape(runs, len(self.play) * self.each)
        return np.hstack([followers.reshape(runs, self.play.size), sums]), np.hstack(
            [joined, level]
        )

    @cached_property
    def _recursion(self) -> Recursion:
        outputs = len(self.play) * self.each + bool(self.level.size)
        return Recursion(self.advance, self.size, len(self.play), outputs)

    def run(self, inputs: Array, lengths: Array) -> tuple[Array, Array]:
        """The last states of runs of those `lengths`, and each row's features."""
        if not self.size:
            return np.empty((len(lengths), 0)), self.advance(inputs[:, :0], inputs)[1]
        return self._recursion.run(np.full((len(lengths), self.size), np.nan), inputs, lengths)


def add_features(inputs: Array, features: Array, weights: Array) -> Array:
    """Each input, plus its own features times its row of `weights`. Then comes any level."""
    mix = (np.eye(len(weights))[:, None] * weights[:, :, None]).reshape(weights.size, -1)
    return np.hstack([inputs + features[:, : weights.size] @ mix, features[:, weights.size :]])


class Shaped(Wrapper):
    """`inner` gets the inputs plus their weighted features. The state ends with the shapes'."""

    def __init__(self, inner: Dynamics, shapes: InputShapes, weights: Array) -> None:
        super().__init__(inner)
        self.shapes, self.weights = shapes, weights
        self.size, self.inputs = inner.size + shapes.size, len(weights)

    def _shape(self, own: Array, inputs: Array) -> tuple[Array, Array]:
        own, features = self.shapes.advance(own, inputs)
        return own, add_features(inputs, features, self.weights)

    def output(self, state: Array, inputs: Array) -> Array:
        size = self.inner.size
        return self.inner.output(state[:, :size], self._shape(state[:, size:], inputs)[1])

    def step(self, state: Array, inputs: Array, outputs: Array) -> Array:
        own, shaped = self._shape(state[:, self.inner.size :], inputs)
        return np.hstack([self.inner.step(state[:, : self.inner.size], shaped, outputs), own])

    def start(self, measured: Array, inputs: Array) -> Array:
        runs, length, m = inputs.shape
        if is_traced(inputs):
            own, rows = (
                np.hstack([inputs[:, 0], np.full((runs, self.shapes.size), np.nan)])[:, m:],
                [],
            )
            for time in range(length):
                own, row = self._shape(own, inputs[:, time])
                rows.append(row)
            shaped = np.stack(rows, axis=1)
        else:
            own, features = self.shapes.run(inputs.reshape(-1, m), np.full(runs, length))
            shaped = add_features(inputs.reshape(-1, m), features, self.weights).reshape(
                runs, length, self.inner.inputs
            )
        return np.hstack([self.inner.start(measured, shaped), own])

    def predict(self, data: Trajectories, rows: Array) -> Array:
        features = self.shapes.run(data.inputs, data.lengths)[1]
        shaped = add_features(data.inputs, features, self.weights)
        return self.inner.predict(replace(data, inputs=shaped), rows)

    def per_state(self, per_signal: Array, hidden: float) -> Array:
        return np.full(self.size, hidden)
