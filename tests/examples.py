"""Small sets of data, and a small class of each family."""

from pathlib import Path

import numpy as np
from scipy.signal import lfilter

from dynsrm.data.signals import numbered
from dynsrm.data.trajectories import Trajectories
from dynsrm.sources.systems import SYSTEMS

TANK = Path(__file__).parents[1] / "examples" / "tank.csv"
LINEAR = [{"family": "linear"}]
CLASSES = {
    "equations": {"search_fits": 10},
    "linear": {"history": 2},
    "linear_state_space": {"order": 2},
    "hammerstein": {"order": 1, "hysteresis": True, "knots": 2},
    "process": {"lags": 1},
    "gaussian_kernel": {"gamma": 0.1, "centres": 20, "scale": True},
    "polynomial_kernel": {"degree": 2, "history": 2},
    "relu_net": {"width": 5},
    "glm": {"link": "leaky_relu"},
    "adaptive_kernel": {"midpoint": True, "search_samples": 60},
    "sparse": {"form": "field", "history": 3},
    "state_space": {"order": 2, "width": 2, "restarts": 2, "iterations": 15},
}


def driven(trajectories=20, steps=12, seed=0):
    """One state and two inputs."""
    rng = np.random.default_rng(seed)
    inputs, states = (
        rng.normal(size=(trajectories, steps, 2)),
        rng.normal(size=(trajectories, steps, 1)),
    )
    for time in range(1, steps):
        states[:, time, 0] = 0.7 * np.sin(states[:, time - 1, 0]) + inputs[:, time - 1] @ [
            0.4,
            -0.2,
        ]
    return states + 0.01 * rng.normal(size=states.shape), inputs


def as_trajectories(states, inputs):
    """One run, from (time, ·) or flat arrays."""
    states, inputs = (np.reshape(values, (1, len(states), -1)) for values in (states, inputs))
    return Trajectories.from_batch(states, inputs, numbered(states.shape[2], inputs.shape[2]))


def held_steps(rng, rows, hold):
    return rng.uniform(-1, 1, rows // hold + 1).repeat(hold)[:rows]


def lag(inputs, constant, delay=0):
    """The exact samples of 1/(1 + constant·s) under held inputs, from rest."""
    pole = np.exp(-1 / constant)
    return lfilter([0] * (delay + 1) + [1 - pole], [1, -pole], inputs, axis=0)


def derivatives(function, point, step=1e-3):
    """The Jacobian by central differences of order six."""
    weights = {1: 45 / 60, 2: -9 / 60, 3: 1 / 60}
    columns = [
        sum(
            w * (function(point + k * nudge) - function(point - k * nudge))
            for k, w in weights.items()
        )
        for nudge in step * np.eye(len(point))
    ]
    return np.array(columns).T / step


def recording(name, steps, **settings):
    return SYSTEMS[name](trajectories=1, steps=steps, **settings).load(0, "").states


def tank():
    """The levels and the pump's voltages of the tutorial's 60 trials."""
    table = np.loadtxt(TANK, delimiter=",", skiprows=1).reshape(60, 25, 4)
    return table[..., 3:].copy(), table[..., 2:3].copy()
