"""Any dynamics on trajectories: one step ahead, and in free runs. An overflow is infinite."""

import numpy as np

from dynsrm.compute.arrays import Array, complete
from dynsrm.data.samples import Samples
from dynsrm.data.trajectories import Trajectories, as_slice
from dynsrm.dynamics.protocol import Dynamics
from dynsrm.losses import Loss


@np.errstate(all="ignore")
def one_step(dynamics: Dynamics, data: Trajectories, rows: Array) -> Array:
    """Each of the `rows`, predicted from the measured rows before it."""
    predictions = dynamics.predict(data, rows)
    predictions[~complete(predictions)] = np.inf
    return predictions


@np.errstate(all="ignore")
def step_errors(dynamics: Dynamics, samples: Samples) -> Array:
    """The one-step error of each sample."""
    data, rows = samples.data, samples.rows
    return data.errors(one_step(dynamics, data, rows), as_slice(rows))


@np.errstate(all="ignore")
def step_losses(dynamics: Dynamics, samples: Samples, loss: Loss) -> Array:
    """The one-step loss of each sample."""
    values = loss(step_errors(dynamics, samples))
    return np.where(np.isnan(values), np.inf, values)


@np.errstate(all="ignore")
def free_run(dynamics: Dynamics, runs: Trajectories, known: int) -> Array:
    """`runs.states`, with all but each run's first `known` rows predicted from predictions."""
    dynamics, runs = dynamics.on(runs)
    states, going, free = runs.states.copy(), runs.lengths > known, runs.time >= known
    if not going.any():
        return states
    window = runs.starts[going, None] + np.arange(int(max(known - dynamics.memory, 0)), known)
    first = dynamics.start(states[window], runs.inputs[window])
    predicted = dynamics.recursion.run(first, runs.inputs[free], runs.lengths[going] - known)[1]
    states[free] = predicted
    if not np.isfinite(predicted).all():
        lost = np.cumsum(~complete(states) & free)
        states[lost > lost[runs.starts][runs.owner]] = np.inf
    return states
