"""Free runs under conditions that the training data did not have, made from those data."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.data.interpolation import interpolated
from dynsrm.data.scaling import Scaling
from dynsrm.data.segments import evenly
from dynsrm.data.trajectories import Trajectories
from dynsrm.dynamics.predictions import free_run
from dynsrm.model.model import Model


class Trial(NamedTuple):
    """How much larger and faster the inputs are; and whether each is from another time."""

    gain: float
    speed: float
    shifted: bool


HARDER = (Trial(1, 1, True), Trial(1.5, 1, True), Trial(1, 4, False), Trial(1.5, 4, True))
OTHER_SPEEDS = (Trial(1, 4, False), Trial(1, 1 / 4, False), Trial(1, 1 / 16, False))
# An integrator may drift far under inputs that were never applied, but not by so many ranges.
BLOWN_UP = 1e4
# Without inputs, the starts move this much farther from the mean in place of a gain.
FARTHER = 1.1
# Each trial has as many starts as this many steps allow.
MOST_STEPS, MOST_STARTS = 4000, 8


def blows_up(model: Model, train: Trajectories, steps: int) -> bool:
    """Whether a run of `steps` overflows, from other starts or under larger or faster inputs."""
    sizes = model.region.sizes[: model.dynamics.outputs]
    runs = trial_runs(model, train, HARDER, steps, model.warmup)
    strays = np.abs(runs - np.nanmean(train.states, axis=0))
    return bool((strays > BLOWN_UP * np.where(sizes > 0, sizes, np.inf)).any())


def trial_runs(
    model: Model, train: Trajectories, trials: Sequence[Trial], steps: int, skipped: int
) -> Array:
    """(rows, states) predictions. Runs start `skipped` or more rows into a piece."""
    train = interpolated(train)
    known, n = int(min(model.warmup, model.dynamics.memory)), train.states.shape[1]
    possible, reached = np.flatnonzero(train.age >= skipped), np.flatnonzero(train.age > 0)
    if not len(possible):
        return np.empty((0, n))
    steps, centre = min(steps, MOST_STEPS), Scaling.of(train).centre
    starts = min(MOST_STEPS // steps, MOST_STARTS)
    gains, speeds, shifted = np.repeat(trials, starts, axis=0).T[..., None, None]
    # Each trial starts all over the data.
    firsts = np.resize(evenly(possible, len(gains)), (starts, len(trials))).T.ravel()
    past, columns = firsts[:, None] + np.arange(-known, 0), np.arange(train.inputs.shape[1])
    shifts = shifted * len(reached) * (columns + 1) / (len(columns) + 2)
    times = (
        np.searchsorted(reached, firsts)[:, None, None]
        + shifts
        + speeds * np.arange(steps)[:, None]
    )
    coming = train.inputs[reached[times.astype(int) % len(reached)] - 1, columns] - centre[n:]
    inputs = np.hstack([train.inputs[past], centre[n:] + gains * coming])
    states = np.zeros((len(firsts), known + steps, n))
    states[:, :known] = train.states[past]
    if not train.signals.inputs:
        states = centre + np.minimum(gains, FARTHER) * (states - centre)
    runs = free_run(model.dynamics, Trajectories.from_batch(states, inputs, train.signals), known)
    return runs.reshape(states.shape)[:, known:].reshape(-1, n)
