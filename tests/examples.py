"""Small sets of data, and a small class of each family."""

from pathlib import Path

import numpy as np

from dynsrm.sources.systems import SYSTEMS

TANK = Path(__file__).parents[1] / "examples" / "tank.csv"
LINEAR = [{"family": "linear"}]
CLASSES = {
    "linear": {"history": 2},
    "linear_state_space": {"order": 2},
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
