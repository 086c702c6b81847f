"""Classic nonlinear systems, each started uniformly in a box."""

from typing import ClassVar, Literal

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.sources.systems.system import Flow


class BoxFlow(Flow):
    low: ClassVar[tuple[float, ...]]
    high: ClassVar[tuple[float, ...]]

    def starts(self, rng: np.random.Generator) -> Array:
        return rng.uniform(self.low, self.high, (self.trajectories, len(self.low)))


class VanDerPol(BoxFlow):
    """ẍ = 2(1 − x²)ẋ − x."""

    system: Literal["van_der_pol"] = "van_der_pol"
    units: ClassVar = {"x": "", "v": ""}
    low, high = (-2.5, -3.0), (2.5, 3.0)

    def field(self, states: Array) -> Array:
        x, v = states
        return np.array([v, 2 * (1 - x * x) * v - x])


class Duffing(BoxFlow):
    """ẍ = x − x³ − 0.2ẋ: a damped double well."""

    system: Literal["duffing"] = "duffing"
    units: ClassVar = {"x": "", "v": ""}
    low, high = (-2.0, -2.0), (2.0, 2.0)

    def field(self, states: Array) -> Array:
        x, v = states
        return np.array([v, x - x * x * x - 0.2 * v])


class Lorenz(BoxFlow):
    """The chaotic system with σ = 10, ρ = 28 and β = 8/3."""

    system: Literal["lorenz"] = "lorenz"
    units: ClassVar = {"x": "", "y": "", "z": ""}
    low, high = (-15.0, -20.0, 5.0), (15.0, 20.0, 40.0)
    longest_step = 0.001

    def field(self, states: Array) -> Array:
        x, y, z = states
        return np.array([10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z])


class LotkaVolterra(BoxFlow):
    """Prey and predators: ẋ = 1.5x − xy, ẏ = xy − 3y."""

    system: Literal["lotka_volterra"] = "lotka_volterra"
    units: ClassVar = {"prey": "", "predators": ""}
    low, high = (1.0, 0.5), (6.0, 3.5)

    def field(self, states: Array) -> Array:
        x, y = states
        return np.array([x * (1.5 - y), y * (x - 3)])


class DampedPendulum(BoxFlow):
    """θ̈ = −9.81·sin θ − 0.3θ̇, with swings up to nearly upright."""

    system: Literal["damped_pendulum"] = "damped_pendulum"
    units: ClassVar = {"theta": "rad", "omega": "rad/s"}
    low, high = (-2.5, -2.0), (2.5, 2.0)

    def field(self, states: Array) -> Array:
        theta, omega = states
        return np.array([omega, -9.81 * np.sin(theta) - 0.3 * omega])


class ToggleSwitch(BoxFlow):
    """Two genes that repress each other: ȧ = 4/(1 + b²) − a, and likewise for b."""

    system: Literal["toggle_switch"] = "toggle_switch"
    units: ClassVar = {"a": "", "b": ""}
    low, high = (0.0, 0.0), (4.0, 4.0)

    def field(self, states: Array) -> Array:
        return 4 / (1 + states[::-1] ** 2) - states
