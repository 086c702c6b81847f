"""Systems that played no part in choosing dynsrm's defaults."""

from typing import ClassVar

import numpy as np

from dynsrm.systems.oscillators import BoxFlow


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


def _friction(state, u):
    drag = 0.4 * np.tanh(20 * state[1]) + 0.3 * state[1]
    return state + 0.1 * np.array([state[1], u - state[0] - drag])


def _integrator(state, u):
    return state + np.array([0.1 * state[1], 0.3 * (np.tanh(u) - state[1])])


def _belt(state, u):
    return np.array([1.5 * state[0] - 0.7 * state[1] + 0.2 * u, state[0]])


RECORDS = {
    "friction": (_friction, lambda state: state[0]),
    "integrator": (_integrator, lambda state: state[0]),
    "lost sign": (_belt, lambda state: abs(state[0])),
}


def short_record(name: str, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """1,000 rows of outputs, with 1% noise, and of stepwise inputs."""
    (step, sensor), rng = RECORDS[name], np.random.default_rng(seed)
    inputs, state, outputs = rng.uniform(-1.5, 1.5, 125).repeat(8), np.zeros(2), []
    for u in inputs:
        outputs.append(sensor(state))
        state = step(state, u)
    return (outputs + 0.01 * np.std(outputs) * rng.standard_normal(1000))[:, None], inputs[:, None]
