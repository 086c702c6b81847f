"""A plant with two measured states and one input, and a model of one recording of it."""

from functools import cache

import numpy as np
from scipy.signal import lfilter

import dynsrm
from tests.examples import LINEAR


def plant(rows, seed, gain=1.0, noise=None):
    """Only the second state feels `gain`, which may change from row to row."""
    rng = np.random.default_rng(seed)
    inputs = rng.normal(size=(rows, 1))
    pushes = 0.05 * (rng.normal(size=(rows, 2)) if noise is None else noise)
    pushes += inputs * np.column_stack([np.ones(rows), np.broadcast_to(gain, rows)])
    columns = [
        lfilter([0, 1], [1, -pole], push) for pole, push in zip((0.8, 0.5), pushes.T, strict=True)
    ]
    return np.column_stack(columns), inputs


@cache
def recorded(**settings):
    return dynsrm.identify(*plant(6000, 0), classes=LINEAR, **settings)
