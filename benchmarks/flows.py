"""Differential equations beyond the built-in ones."""

from typing import ClassVar

import numpy as np

from dynsrm.sources.systems.oscillators import BoxFlow


class Rossler(BoxFlow):
    system: str = "rossler"
    units: ClassVar = dict.fromkeys("xyz", "")
    low, high = (-8, -8, 0), (8, 6, 3)

    def field(self, states):
        x, y, z = states
        return np.array([-y - z, x + 0.2 * y, 0.2 + z * (x - 5.7)])


class WilsonCowan(BoxFlow):
    system: str = "wilson_cowan"
    units: ClassVar = dict.fromkeys("ei", "")
    low, high = (0, 0), (1, 1)

    def field(self, states):
        drives = np.array([[10, -10], [10, 2]]) @ states - np.array([[2], [6]])
        return 3 * (1 / (1 + np.exp(-drives)) - states)


class FoodChain(BoxFlow):
    system: str = "food_chain"
    units: ClassVar = dict.fromkeys("xyz", "")
    low, high = (0.3, 0.1, 7), (1, 0.5, 10)

    def field(self, states):
        x, y, z = states
        grazing, hunting = 5 * x * y / (1 + 3 * x), 0.1 * y * z / (1 + 2 * y)
        return 6 * np.array(
            [x * (1 - x) - grazing, grazing - hunting - 0.4 * y, hunting - 0.01 * z]
        )


class Brusselator(BoxFlow):
    system: str = "brusselator"
    units: ClassVar = dict.fromkeys("xy", "")
    low, high = (0.3, 1), (3, 4.5)

    def field(self, states):
        x, y = states
        return np.array([1 - 4 * x + x * x * y, 3 * x - x * x * y])


class HindmarshRose(BoxFlow):
    system: str = "hindmarsh_rose"
    units: ClassVar = dict.fromkeys("xyz", "")
    low, high = (-1.5, -8, 2.5), (2, 1, 3.5)

    def field(self, states):
        x, y, z = states
        return np.array(
            [y - x**3 + 3 * x * x - z + 3.25, 1 - 5 * x * x - y, 0.02 * (4 * x + 6.4 - z)]
        )


class HenonHeiles(BoxFlow):
    system: str = "henon_heiles"
    units: ClassVar = dict.fromkeys("xypq", "")
    low, high = (-0.25,) * 4, (0.25,) * 4

    def field(self, states):
        x, y, p, q = states
        return 3 * np.array([p, q, -x - 2 * x * y, -y - x * x + y * y])


class Reactor(BoxFlow):
    system: str = "reactor"
    units: ClassVar = dict.fromkeys(("conversion", "temperature"), "")
    low, high = (0.1, 0.5), (0.7, 3)

    def field(self, states):
        conversion, temperature = states
        rate = 0.1 * (1 - conversion) * np.exp(temperature / (1 + temperature / 20))
        return 2 * np.array([rate - conversion, 8 * rate - 1.3 * temperature])


class CartPole(BoxFlow):
    system: str = "cart_pole"
    units: ClassVar = dict.fromkeys(("x", "angle", "speed", "rate"), "")
    low, high = (-1, -1, -1, -1), (1, 1, 1, 1)

    def field(self, states):
        x, angle, speed, rate = states
        sin, cos = np.sin(angle), np.cos(angle)
        push = (0.3 * sin * (rate**2 + 9.81 * cos) - 2 * x - 0.3 * speed) / (1 + 0.3 * sin**2)
        return np.array([speed, rate, push, -push * cos - 9.81 * sin])


class Orbit(BoxFlow):
    system: str = "orbit"
    units: ClassVar = dict.fromkeys(("radius", "speed", "momentum"), "")
    low, high = (0.8, -0.25, 0.9), (1.3, 0.25, 1.1)

    def field(self, states):
        radius, speed, momentum = states
        return 3 * np.array(
            [speed, momentum**2 / radius**3 - 1 / radius**2, -0.01 * momentum / radius]
        )


class Selkov(BoxFlow):
    system: str = "selkov"
    units: ClassVar = dict.fromkeys("xy", "")
    low, high = (0.2, 0.3), (1.5, 2.2)

    def field(self, states):
        x, y = states
        return 3 * np.array([0.08 * y + x * x * y - x, 0.6 - 0.08 * y - x * x * y])


class Chemostat(BoxFlow):
    system: str = "chemostat"
    units: ClassVar = dict.fromkeys(("substrate", "cells", "product"), "")
    low, high = (0.3, 0.2, 0), (3, 1.5, 1)

    def field(self, states):
        substrate, cells, made = states
        growth = cells * substrate / (0.8 + substrate + 0.2 * substrate**2) / (1 + 0.5 * made)
        return 4 * np.array(
            [0.3 * (4 - substrate) - 2 * growth, growth - 0.3 * cells, 0.6 * growth - 0.3 * made]
        )


class Hopfield(BoxFlow):
    system: str = "hopfield"
    units: ClassVar = dict.fromkeys("abc", "")
    low, high = (-1.5,) * 3, (1.5,) * 3

    def field(self, states):
        weights = np.array([[2, -1.2, 0], [1.9, 1.7, 1.15], [-4.75, 0, 1.1]])
        return 2 * (weights @ np.tanh(states) - states)


DEVELOPMENT = [Rossler, WilsonCowan, FoodChain, Brusselator, CartPole, Orbit]
# These played no part in choosing dynsrm's defaults.
UNSEEN = [HindmarshRose, HenonHeiles, Selkov, Reactor, Chemostat, Hopfield]
