"""First-order plants whose trials break, or keep, the assumptions of the claims."""

import numpy as np

GAIN, NOISE = 0.5, 0.02


def trials(rng, gains, inputs=None, rows=30):
    """A trial of x⁺ = 0.8x + gain·u + noise for each of the `gains`, and its inputs."""
    shape = (len(gains), rows, 1)
    inputs = rng.normal(size=shape) if inputs is None else np.broadcast_to(inputs, shape)
    states = rng.normal(size=shape)
    for time in range(1, rows):
        forced = 0.8 * states[:, time - 1] + np.asarray(gains)[:, None] * inputs[:, time - 1]
        states[:, time] = forced + NOISE * states[:, time]
    return states, inputs


def blocks_of_gains(rng, blocks, count=200):
    """Gains that vary by 10% between blocks of neighbouring trials, such as subjects or days."""
    return np.repeat(GAIN * (1 + 0.1 * rng.normal(size=blocks)), count // blocks)


def closed_loop(rng, controller, count=1, rows=1000, load=0.0):
    """x⁺ = 0.9x + 0.5u + noise + a load that is constant in each trial.

    `controller` maps the (trials, rows so far) states to the latest inputs.
    """
    states, inputs = 0.1 * rng.normal(size=(count, rows)), np.zeros((count, rows))
    loads = load * rng.normal(size=count)
    for time in range(rows):
        if time:
            states[:, time] += 0.9 * states[:, time - 1] + 0.5 * inputs[:, time - 1] + loads
        inputs[:, time] = controller(states[:, : time + 1])
    return states[..., None], inputs[..., None]
