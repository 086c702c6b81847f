"""Simulated recordings with the faults of real ones. Each gives its outputs and its inputs."""

import numpy as np
from scipy.signal import butter, lfilter


def _steps(rng, rows: int, hold: int, size: float) -> np.ndarray:
    return rng.uniform(-size, size, -(-rows // hold)).repeat(hold)[:rows]


def _smooth(rng, rows: int, band: float) -> np.ndarray:
    signal = lfilter(*butter(3, band), rng.standard_normal(rows + 500))[500:]
    return signal / signal.std()


def _driven(step, state, inputs) -> np.ndarray:
    states = [np.array(state, float)]
    for u in inputs[:-1]:
        states.append(step(states[-1], u))
    return np.array(states)


def _measured(rng, outputs, inputs, noise: float = 0.01) -> tuple[np.ndarray, np.ndarray]:
    noisy = outputs + noise * outputs.std() * rng.standard_normal(len(outputs))
    return noisy[:, None], inputs[:, None]


def friction(rng):
    def step(x, u):
        return x + 0.1 * np.array([x[1], u - x[0] - 0.4 * np.tanh(20 * x[1]) - 0.3 * x[1]])

    u = _steps(rng, 1000, 8, 1.5)
    return _measured(rng, _driven(step, [0, 0], u)[:, 0], u)


def integrator(rng):
    def step(x, u):
        return x + np.array([0.1 * x[1], 0.3 * (np.tanh(u) - x[1])])

    u = _steps(rng, 1000, 8, 1.5)
    return _measured(rng, _driven(step, [0, 0], u)[:, 0], u)


def lost_sign(rng):
    u = _steps(rng, 1000, 8, 1.5)
    return _measured(rng, np.abs(lfilter([0, 0.2], [1, -1.5, 0.7], u)), u)


def belt(rng):
    """A resonant drive with a disturbance, whose speed is rectified and then filtered."""
    u = rng.choice([-1.0, 1.5], 80).repeat(5) * rng.uniform(0, 1, 80).repeat(5)
    poles = np.convolve([1, -0.9], [1, -1.55, 0.85])
    speed = lfilter([0, 0.02, 0.04], poles, u + 0.03 * rng.standard_normal(400))
    return _measured(rng, lfilter([0.6], [1, -0.4], np.abs(speed)), u, 0.03)


def carriage(rng):
    """A mass with dry and viscous friction, under position control. The input is the force."""
    state, outputs, forces = np.zeros(2), [], []
    for wanted in _smooth(rng, 6000, 0.002):
        outputs.append(state[0])
        forces.append(np.clip(60 * (wanted - state[0]) - 14 * state[1], -8, 8))
        drag = 0.5 * np.tanh(100 * state[1]) + 2 * state[1] + 0.05
        state = state + 0.005 * np.array([state[1], forces[-1] - drag])
    return _measured(rng, np.array(outputs), np.array(forces), 1e-5)


def valve(rng):
    """A dead zone before a delayed lag, with a slow disturbance."""
    u = _steps(rng, 600, 6, 1.0)
    flow = lfilter([0, 0, 0, 0.1, 0.05], [1, -1.2, 0.35], u - np.clip(u, -0.25, 0.25))
    return _measured(rng, flow + 0.01 * _smooth(rng, 600, 0.05), u, 0.03)


def stiction(rng):
    """A motor's speed, with friction that is largest at rest, behind a lagging amplifier."""

    def step(x, u):
        drag = (0.2 + 0.2 * np.exp(-((x[0] / 0.2) ** 2))) * np.tanh(15 * x[0]) + 0.5 * x[0]
        return x + np.array([0.15 * (x[1] - drag), 0.4 * (u - x[1])])

    u = _smooth(rng, 700, 0.08)
    return _measured(rng, _driven(step, [0, 0], u)[:, 0], u, 0.02)


def reservoir(rng):
    """A level that sums the flow through a delayed valve with a curved characteristic."""
    u = _steps(rng, 800, 15, 1.0)
    flow = lfilter([0, 0, 0.25], [1, -0.75], u * (1 + 0.5 * np.abs(u)))
    return _measured(rng, 0.02 * np.cumsum(flow + 0.02 * rng.standard_normal(800)), u, 0.005)


def power_meter(rng):
    """The square of a damped oscillation, read with a lag."""
    u = _smooth(rng, 500, 0.25) + 0.3
    amplitude = lfilter([0, 0.15, 0.1], [1, -1.4, 0.65], u)
    return _measured(rng, lfilter([0.7], [1, -0.3], amplitude**2), u, 0.02)


def backlash(rng):
    """A gear with play, which drives a lag."""

    def step(x, u):
        return np.array([0.8 * x[0] + 0.2 * x[1], np.clip(x[1], u - 0.3, u + 0.3)])

    u = _smooth(rng, 600, 0.1)
    return _measured(rng, _driven(step, [0, 0], u)[:, 0], u, 0.02)


DEVELOPMENT = [friction, integrator, lost_sign, belt, carriage, valve]
# These played no part in choosing dynsrm's defaults.
UNSEEN = [stiction, reservoir, power_meter, backlash]
