"""Free runs that are harder than the training data's, to find a model that blows up."""

import numpy as np

from dynsrm.data.interpolation import interpolated
from dynsrm.data.scaling import Scaling
from dynsrm.data.segments import evenly
from dynsrm.data.trajectories import Trajectories
from dynsrm.dynamics.predictions import free_run
from dynsrm.model.model import Model

# An integrator may drift far under inputs that were never applied, but not by so many ranges.
BLOWN_UP = 1e4
# How much larger, and how much faster, the inputs are.
TRIALS = ((1.0, 1), (1.5, 1), (1.0, 4), (1.5, 4))
# Without inputs, the starts move this much farther from the mean.
FARTHER = 1.1
# Each trial has as many starts as this many steps allow.
MOST_STEPS, MOST_STARTS = 4500, 8


def blows_up(model: Model, train: Trajectories, steps: int) -> bool:
    """Whether a run of `steps` overflows, from other starts or under larger or faster inputs."""
    train = interpolated(train)
    known, n = int(min(model.warmup, model.dynamics.memory)), train.states.shape[1]
    possible, reached = np.flatnonzero(train.age >= known), np.flatnonzero(train.age > 0)
    if not len(possible):
        return False
    steps, centre = min(steps, MOST_STEPS), Scaling.of(train).centre
    starts = min(MOST_STEPS // steps, MOST_STARTS)
    gains, speeds = np.repeat(TRIALS, starts, axis=0).T
    # Each kind of trial starts all over the data, and takes its inputs from elsewhere.
    firsts = np.resize(evenly(possible, len(gains)), (starts, len(TRIALS))).T.ravel()
    past = firsts[:, None] + np.arange(-known, 0)
    times = len(reached) // 3 + firsts[:, None] + speeds.astype(int)[:, None] * np.arange(steps)
    coming = train.inputs[reached[times % len(reached)] - 1] - centre[n:]
    inputs = np.hstack([train.inputs[past], centre[n:] + gains[:, None, None] * coming])
    states = np.zeros((len(firsts), known + steps, n))
    states[:, :known] = train.states[past]
    if not train.signals.inputs:
        states[gains > 1] = centre + FARTHER * (states[gains > 1] - centre)
    runs = free_run(model.dynamics, Trajectories.from_batch(states, inputs, train.signals), known)
    sizes = model.region.sizes[:n]
    free = np.tile(np.arange(known + steps) >= known, len(firsts))
    return bool(
        (np.abs(runs[free] - centre[:n]) > BLOWN_UP * np.where(sizes > 0, sizes, np.inf)).any()
    )
