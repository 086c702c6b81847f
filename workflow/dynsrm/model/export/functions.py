"""The functions of a model that are exported, as listings."""

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.compute.listing import Listing
from dynsrm.compute.programs import Program
from dynsrm.dynamics.clocked import Clocked
from dynsrm.families.base import Fitted
from dynsrm.model.model_file import Contents


def step(model: Fitted) -> Listing:
    """Of (z, u)."""
    dynamics = model.dynamics
    program = Program(lambda z, u: dynamics.advance(z, u)[0], dynamics.size, dynamics.inputs)
    return Listing.of(program)


def output(model: Fitted) -> Listing:
    """Of (z, u)."""
    dynamics = model.dynamics
    return Listing.of(Program(dynamics.output, dynamics.size, dynamics.inputs))


def timed_step(model: Fitted) -> Listing:
    """Of (z, u, dt), for a model that follows time."""
    assert isinstance(model.dynamics, Clocked)
    timed, period = model.dynamics.timed, model.signals.period or 1

    def advance(state: Array, inputs: Array, dt: Array) -> Array:
        return timed.advance(state, np.hstack([inputs, dt / period, np.zeros_like(dt)]))[0]

    return Listing.of(Program(advance, timed.size, model.dynamics.inputs, 1))


def measured_step(model: Fitted) -> Listing:
    """Of (z, u, y): a step that remembers the measured y in place of its own prediction."""
    dynamics = model.dynamics
    return Listing.of(Program(dynamics.step, dynamics.size, dynamics.inputs, dynamics.outputs))


def start_rows(model: Contents) -> int:
    """As many as decide the start of the free runs that the tube describes."""
    return int(min(model.warmup, model.dynamics.memory))


def start(model: Contents) -> Listing:
    """Of the latest `start_rows` rows of measured signals, and of as many rows of inputs."""
    dynamics, rows = model.dynamics, start_rows(model)

    def from_rows(measured: Array, inputs: Array) -> Array:
        shaped = inputs.reshape(1, rows, dynamics.inputs)
        return dynamics.start(measured.reshape(1, rows, dynamics.outputs), shaped)

    return Listing.of(Program(from_rows, rows * dynamics.outputs, rows * dynamics.inputs))
