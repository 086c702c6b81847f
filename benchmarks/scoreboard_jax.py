"""jax-sysid on one problem. It runs in jax-sysid's environment, which has no dynsrm.

Usage: python scoreboard_jax.py JOB.json RUNS.json

A linear model and one with 8 more tanh units, at orders n + 1 and n + 3, each by 500 L-BFGS
steps. The best validation free run picks one, which is refitted. Signals come standardised.
"""

import json
import sys
import time
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jax_sysid.models import Model
from scipy.optimize import least_squares

jax.config.update("jax_enable_x64", True)
UNITS, STEPS, PENALTY = 8, 500, 1e-4


def next_state(x, u, params):
    a, b, _, _, *network = params
    following = x @ a + u @ b
    if not network:
        return following
    from_state, from_input, bias, weights, offset = network
    return following + jnp.tanh(x @ from_state + u @ from_input + bias) @ weights + offset


def output(x, u, params):
    """Without feedthrough, `d` has no rows."""
    c, d = params[2:4]
    return x @ c + u[..., : len(d)] @ d


@jax.jit
def response(x, inputs, params):
    return jax.lax.scan(lambda x, u: (next_state(x, u, params), output(x, u, params)), x, inputs)[1]


@jax.jit
def start_misfit(x, start, inputs, params):
    misses = (response(x, inputs, params) - start).ravel() / len(start) ** 0.5
    return jnp.nan_to_num(jnp.append(misses, PENALTY**0.5 * x)).clip(-1e6, 1e6)


start_jacobian = jax.jit(jax.jacfwd(start_misfit))


def initial_state(start, inputs, params):
    """The objective of `Model.learn_x0`, which would compile anew for every recording."""
    given = (start, inputs[: len(start)], params)
    jacobian = lambda x, *given: np.nan_to_num(start_jacobian(x, *given))  # noqa: E731
    return least_squares(start_misfit, np.zeros(len(params[0])), jacobian, args=given).x


def stacked(arrays):
    """(time, recordings, signals), with zeros after a recording's end."""
    rows = max(map(len, arrays))
    return np.stack([np.pad(a, ((0, rows - len(a)), (0, 0))) for a in arrays], axis=1)


def free_runs(recordings, warmup, params):
    states = np.array([initial_state(y[:warmup], u, params) for y, u in recordings])
    runs = np.asarray(response(states, stacked([u for _, u in recordings]), params))
    return [runs[: len(u), i] for i, (_, u) in enumerate(recordings)]


def fit(recordings, params, states):
    """The recordings run side by side as one system, since each would be compiled on its own."""
    y, u = (stacked(part) for part in zip(*recordings, strict=True))
    measured = stacked([np.ones_like(outputs) for outputs, _ in recordings]).reshape(len(y), -1)
    count, rows = len(recordings), sum(len(outputs) for outputs, _ in recordings)

    def side_by_side(function):
        return lambda x, u, p: function(x.reshape(count, -1), u.reshape(count, -1), p).ravel()

    model = Model(states.size, y[0].size, u[0].size, side_by_side(next_state), side_by_side(output))
    model.init(params=params, x0=states.ravel())
    model.loss(lambda run, y: jnp.sum((measured * (run - y)) ** 2) / rows, PENALTY / count, PENALTY)
    model.optimization(adam_epochs=0, lbfgs_epochs=STEPS, iprint=-1)
    model.fit(y.reshape(len(y), -1), u.reshape(len(u), -1))
    return model.params, np.reshape(model.x0, states.shape)


def identify(part, held, whole, warmup, feedthrough, rng):
    outputs, inputs = (signals.shape[1] for signals in part[0])

    def small(*shape):
        return 0.1 * rng.normal(size=shape)

    def validation_error(params):
        pairs = zip(free_runs(held, warmup, params), held, strict=True)
        misses = np.vstack([(run - y)[warmup:] for run, (y, _) in pairs])
        return np.nan_to_num(np.mean(misses**2), nan=np.inf)

    candidates = []
    for order in (outputs + 1, outputs + 3):
        direct = np.zeros((inputs * feedthrough, outputs))
        guess = [0.5 * np.eye(order), small(inputs, order), small(order, outputs), direct]
        linear, states = fit(part, guess, small(len(part), order))
        hidden = [3 * small(order, UNITS), 3 * small(inputs, UNITS), small(UNITS)]
        network = [*hidden, np.zeros((UNITS, order)), np.zeros(order)]
        candidates += [linear, fit(part, [*linear, *network], states)[0]]
    best = min(candidates, key=validation_error)
    return fit(whole, best, np.array([initial_state(y[:warmup], u, best) for y, u in whole]))[0]


if __name__ == "__main__":
    job = json.loads(Path(sys.argv[1]).read_text())
    part, held, whole, test = (
        [(np.array(y), np.array(u)) for y, u in job[key]]
        for key in ("part", "held", "whole", "test")
    )
    rng, began = np.random.default_rng(job["seed"]), time.process_time()
    params = identify(part, held, whole, job["warmup"], job["feedthrough"], rng)
    seconds = time.process_time() - began
    runs = [run.tolist() for run in free_runs(test, job["warmup"], params)]
    Path(sys.argv[2]).write_text(json.dumps({"runs": runs, "seconds": seconds}))
