"""Frictionless chains of uniform rods, with angles from the downward vertical."""

from typing import ClassVar, Literal

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.settings import Positive
from dynsrm.sources.systems.system import Flow

MASS, LENGTH, GRAVITY = 0.5, 1.0, 9.81
INERTIA = MASS * LENGTH**2


class DoublePendulum(Flow):
    """Hamilton's equations in two angles and two momenta, started uniformly in [−0.5, 0.5]⁴."""

    system: Literal["double_pendulum"] = "double_pendulum"

    units: ClassVar = {"theta1": "rad", "theta2": "rad", "p1": "kg m²/s", "p2": "kg m²/s"}

    def field(self, states: Array) -> Array:
        theta1, theta2, p1, p2 = states
        cos = np.cos(theta1 - theta2)
        factor = 6 / (INERTIA * (16 - 9 * cos**2))
        rate1 = factor * (2 * p1 - 3 * p2 * cos)
        rate2 = factor * (8 * p2 - 3 * p1 * cos)
        coupling = rate1 * rate2 * np.sin(theta1 - theta2)
        torque1 = -INERTIA / 2 * (coupling + 3 * GRAVITY / LENGTH * np.sin(theta1))
        torque2 = -INERTIA / 2 * (-coupling + GRAVITY / LENGTH * np.sin(theta2))
        return np.array([rate1, rate2, torque1, torque2])

    def starts(self, rng: np.random.Generator) -> Array:
        return rng.uniform(-0.5, 0.5, (self.trajectories, 4))


class TriplePendulum(Flow):
    """Three angles and their rates, started from a Gaussian cut at π/4 rad and 0.5 rad/s."""

    system: Literal["triple_pendulum"] = "triple_pendulum"
    start_std: Positive = 0.1
    """The standard deviation of the starts' Gaussian, before it is cut."""

    units: ClassVar = {f"theta{i}": "rad" for i in "123"} | {f"omega{i}": "rad/s" for i in "123"}

    def field(self, states: Array) -> Array:
        angles, rates = states[:3], states[3:]
        sin, cos = np.sin(angles), np.cos(angles)
        pairs = [(0, 1, 3 / 2), (0, 2, 1 / 2), (1, 2, 1 / 2)]
        m01, m02, m12 = (a * (cos[i] * cos[j] + sin[i] * sin[j]) for i, j, a in pairs)
        s01, s02, s12 = (a * (sin[i] * cos[j] - cos[i] * sin[j]) for i, j, a in pairs)
        w0, w1, w2 = rates**2
        f0 = -s01 * w1 - s02 * w2 - GRAVITY / LENGTH * 5 / 2 * sin[0]
        f1 = s01 * w0 - s12 * w2 - GRAVITY / LENGTH * 3 / 2 * sin[1]
        f2 = s02 * w0 + s12 * w1 - GRAVITY / LENGTH * 1 / 2 * sin[2]
        # Gaussian elimination on the mass matrix, whose diagonal is (7/3, 4/3, 1/3).
        a, b, c = 7 / 3 - 3 * m02**2, m01 - 3 * m02 * m12, 4 / 3 - 3 * m12**2
        g0, g1 = f0 - 3 * m02 * f2, f1 - 3 * m12 * f2
        alpha0, alpha1 = (c * g0 - b * g1) / (a * c - b**2), (a * g1 - b * g0) / (a * c - b**2)
        return np.array([*rates, alpha0, alpha1, 3 * (f2 - m02 * alpha0 - m12 * alpha1)])

    def starts(self, rng: np.random.Generator) -> Array:
        from scipy.special import erf, erfinv

        scale = np.sqrt(2) * self.start_std
        reach = erf(np.repeat([np.pi / 4, 0.5], 3) / scale)
        return scale * erfinv(reach * rng.uniform(-1, 1, (self.trajectories, 6)))
