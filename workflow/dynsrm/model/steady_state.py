"""The state at which a model rests under constant inputs."""

from contextlib import suppress

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.compute.programs import prefer_compiled
from dynsrm.errors import InputError
from dynsrm.model.model_file import Contents

SETTLING_STEPS, NEWTON_STEPS, HALVINGS = 2000, 60, 20
# As shares of each signal's range: what one more step may move, and what one more of Newton's may.
# The second refuses a point far out, where a drift has merely faded.
RESIDUAL, CORRECTION = 1e-10, 1e-6


class NoSteadyState(InputError):
    """The search found no state that `step` leaves as it is."""


@np.errstate(all="ignore")
def steady_state(model: Contents, inputs: Array, near: Array | None = None) -> Array:
    """A state z with step(z, `inputs`) = z. It may be unstable.

    Newton's method starts from the state `near`. Without one it starts from where a free run
    settles, and then from the middle of the training data; a result within those data wins.
    """
    guesses = _guesses(model, inputs) if near is None else [near]
    found = [state for guess in guesses if (state := _solve(model, guess, inputs)) is not None]
    if not found:
        held = ", ".join(f"{n} = {v:g}" for n, v in zip(model.signals.inputs, inputs, strict=True))
        raise NoSteadyState(
            f"No steady state was found{' for ' * bool(held)}{held}. A plant that integrates rests "
            "at one input only, and one that depends on the time never does. If you know of a "
            "steady state, give a state close to it as `near`."
        )
    return min(found, key=lambda state: is_outside(model, state, inputs))


def is_outside(model: Contents, state: Array, inputs: Array) -> bool:
    """Whether this operating point lies outside the region that training covered."""
    outputs = model.dynamics.output(state[None], inputs[None])
    outputs = model.region.with_constants(outputs, np.ones(1, bool))
    return bool(model.region.excludes(outputs, inputs[None])[0])


@np.errstate(all="ignore")
def typical_state(model: Contents) -> tuple[Array, Array]:
    """A state, steady if the training data cover one, and the middle of the inputs' ranges."""
    region = model.region
    inputs = (region.low + region.high)[region.axes.shape[1] :] / 2
    with suppress(NoSteadyState):
        if not is_outside(model, state := steady_state(model, inputs), inputs):
            return state, inputs
    return _guesses(model, inputs)[-1], inputs


def _guesses(model: Contents, inputs: Array) -> list[Array]:
    dynamics, region = model.dynamics, model.region
    rows = int(min(dynamics.memory, max(model.warmup, model.lags.history)))
    middle = (region.low + region.high)[: dynamics.outputs] / 2
    with prefer_compiled():
        first = dynamics.start(np.tile(middle, (1, rows, 1)), np.tile(inputs, (1, rows, 1)))
        held = np.tile(inputs, (SETTLING_STEPS, 1))
        return [dynamics.recursion.run(first, held, np.array([SETTLING_STEPS]))[0][0], first[0]]


def _solve(model: Contents, state: Array, inputs: Array) -> Array | None:
    """Newton's method on step(z) − z. Least squares keeps what an integrator leaves free."""
    dynamics = model.dynamics
    scale, size = dynamics.per_state(model.region.sizes, 1), dynamics.size
    names = model.signals.states + model.signals.inputs
    turns = dynamics.per_state(
        np.array([np.ptp(model.signals.angles.get(n, 0.0)) for n in names]), 0
    )

    def drift(states: Array) -> Array:
        held = np.tile(inputs, (len(states), 1))
        with prefer_compiled():
            following = dynamics.recursion.run(states, held, np.ones(len(states), int))[0]
        moves = following - states
        return (moves - turns * np.round(moves / np.where(turns, turns, np.inf))) / scale

    for _ in range(NEWTON_STEPS):
        residual = drift(state[None])[0]
        slopes = dynamics.recursion.jacobian(np.append(state, inputs)[None], size)[0, :size]
        slopes = (slopes - np.eye(size)) * scale / scale[:, None]
        if not np.isfinite(residual).all():
            return None
        if not np.isfinite(slopes).all():  # Such as a square root's, in an empty tank.
            return None if residual.any() else state
        correction = np.linalg.lstsq(slopes, -residual, rcond=RESIDUAL)[0]
        rounding = 10 * np.finfo(float).eps * np.abs(state / scale).max()
        if np.abs(residual).max() <= RESIDUAL + rounding and np.abs(correction).max() <= CORRECTION:
            return state + correction * scale
        tried = state + 0.5 ** np.arange(HALVINGS)[:, None] * correction * scale
        better = np.linalg.norm(drift(tried), axis=1) < np.linalg.norm(residual)
        if not better.any():
            return None
        state = tried[better.argmax()]
    return None
