"""ReLU networks, with a cap on each layer's Frobenius norm."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from dynsrm.bounds.rademacher import NetworkBall
from dynsrm.compute.arrays import Array, blocks
from dynsrm.data.samples import Samples
from dynsrm.families.base import Cost, ModelClass, Parameters, Predictor, Problem
from dynsrm.settings import Count, Positive
from dynsrm.solvers.solution import Solution

# Second-order steps cost samples × (first layer's weights)². Past these, Adam is the quicker.
SECOND_ORDER_WEIGHTS = 2500
SECOND_ORDER_WORK = 2e10
GPU_OPERATIONS = 3e11


class ReluNet(ModelClass):
    """`depth` weight matrices, each with a bias, and hidden layers of `width` units."""

    family: Literal["relu_net"] = "relu_net"
    scale: bool = False
    depth: Annotated[Count, Field(le=20)] = 2
    """How many weight matrices the network has: one more than its hidden layers."""
    width: Annotated[Count, Field(le=4096)] = 32
    """How many units each hidden layer has."""
    norm: Positive = 100.0
    """The [cap on the weights' norm](method.md). A smaller one gives a smoother model."""

    def _second_order(self, samples: int, features: int) -> bool:
        weights = self.width * (features + 1)
        small = weights <= SECOND_ORDER_WEIGHTS and samples * weights**2 <= SECOND_ORDER_WORK
        return self.depth == 2 and small

    def cost(self, samples: int, features: int, states: int) -> Cost:
        weights = self.width * (features + states + self.width * max(self.depth - 2, 0))
        if self._second_order(samples, features):
            return Cost(50 * samples * weights**2, 4 * weights**2 + 6 * samples * self.width)
        operations = 6 * weights * max(4000 * min(samples, 1024), 20 * samples) + 1e4 * samples
        return Cost(
            operations, 10 * weights + 2 * samples * features, gpu=operations >= GPU_OPERATIONS
        )

    def import_solver(self, samples: Samples) -> None:
        if self._second_order(len(samples.rows), samples.width):
            import dynsrm.families.relu_net.two_layer
        else:
            import dynsrm.families.relu_net.adam  # noqa: F401

    def fit(self, problem: Problem) -> Solution[Parameters]:
        samples = problem.samples
        data = (samples.features, samples.targets, samples.weights, problem.loss)
        if self._second_order(*samples.features.shape):
            from dynsrm.families.relu_net.two_layer import solve_two_layer

            solution = solve_two_layer(*data, self.width, self.norm, problem.rng)
        else:
            from dynsrm.families.relu_net.adam import solve_first_order

            hidden = [self.width] * (self.depth - 1)
            solution = solve_first_order(*data, hidden, self.norm, problem.rng, problem.device)
        return solution.with_value({f"layer{i}": layer for i, layer in enumerate(solution.value)})

    def _layers(self, parameters: Parameters) -> list[Array]:
        return [parameters[f"layer{index}"] for index in range(self.depth)]

    def predictor(self, parameters: Parameters) -> Predictor:
        layers = [(layer[:, :-1].T.copy(), layer[:, -1]) for layer in self._layers(parameters)]

        def predict(values: Array) -> Array:
            for index, (weights, bias) in enumerate(layers):
                values = (np.maximum(values, 0) if index else values) @ weights + bias
            return values

        return lambda features: np.concatenate(
            [predict(features[p]) for p in blocks(len(features), self.width)]
        )

    def ball(self, parameters: Parameters) -> NetworkBall:
        layers = self._layers(parameters)
        return NetworkBall(np.array([np.linalg.norm(layer) for layer in layers]), len(layers[-1]))
