"""ReLU networks, with a cap on each layer's Frobenius norm."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from dynsrm.arrays import Array
from dynsrm.bounds.rademacher import NetworkBall
from dynsrm.data.samples import Samples
from dynsrm.families.base import ModelClass, Parameters, Predictor, Problem
from dynsrm.settings import Count, Positive
from dynsrm.solvers.solution import Solution

# Second-order steps cost samples × (first layer's weights)². Past these, Adam is the quicker.
SECOND_ORDER_WEIGHTS = 2500
SECOND_ORDER_WORK = 2e10


class ReluNet(ModelClass):
    """`depth` weight matrices, each with a bias, and hidden layers of `width` units."""

    family: Literal["relu_net"] = "relu_net"
    scale: bool = False
    depth: Annotated[Count, Field(le=20)] = 2
    width: Annotated[Count, Field(le=4096)] = 32
    norm: Positive = 100.0

    def import_solver(self, samples: Samples) -> None:
        self._solver(samples)

    def _solver(self, samples: Samples) -> Callable[..., Solution[list[Array]]]:
        weights = self.width * (samples.width + 1)
        work = len(samples.rows) * weights**2
        if self.depth == 2 and weights <= SECOND_ORDER_WEIGHTS and work <= SECOND_ORDER_WORK:
            from dynsrm.solvers.two_layer import solve_two_layer

            return partial(solve_two_layer, width=self.width)
        from dynsrm.solvers.first_order import solve_first_order

        return partial(solve_first_order, widths=[self.width] * (self.depth - 1))

    def fit(self, problem: Problem) -> Solution[Parameters]:
        samples = problem.samples
        data = (samples.features, samples.targets, samples.weights, problem.loss)
        solution = self._solver(samples)(*data, cap=self.norm, rng=problem.rng)
        return solution.holding({f"layer{i}": layer for i, layer in enumerate(solution.value)})

    def _layers(self, parameters: Parameters) -> list[Array]:
        return [parameters[f"layer{index}"] for index in range(self.depth)]

    def predictor(self, parameters: Parameters) -> Predictor:
        layers = [(layer[:, :-1].T.copy(), layer[:, -1]) for layer in self._layers(parameters)]

        def predict(values: Array) -> Array:
            for index, (weights, bias) in enumerate(layers):
                values = (np.maximum(values, 0) if index else values) @ weights + bias
            return values

        return predict

    def ball(self, parameters: Parameters) -> NetworkBall:
        layers = self._layers(parameters)
        return NetworkBall(np.array([np.linalg.norm(layer) for layer in layers]), len(layers[-1]))
