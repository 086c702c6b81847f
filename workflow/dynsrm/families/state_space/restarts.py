"""The restarts of a `state_space` class: how each begins, and which ones are kept."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.data.anchors import resolution
from dynsrm.data.segments import Segments
from dynsrm.data.trajectories import Trajectories, stretches
from dynsrm.errors import FitError
from dynsrm.families.state_space.network import Network, Sensors
from dynsrm.families.state_space.network_training import train
from dynsrm.families.state_space.subspace import solve_subspace
from dynsrm.solvers.solution import Solution

# A sensor saturates if this share of its readings ran into the largest, or the smallest.
SATURATED = 0.01
LINEAR_STEPS, TRIAL_STEPS, UNOBSERVED_STEPS = 40, 20, 10
# Cubic units are kept if they alone come within this factor of the squared error with all units.
CUBIC_TOLERANCE = 2
# A restart whose squared error grows this much on all the data is replaced by a spare one.
OVERFIT_FACTOR, SPARE_RESTARTS = 10, 3
# A restart with this many times the squared error of the best quarter has missed the system.
# The best few all stay: the very best is often the most overfitted.
OUTLIER_FACTOR, FEWEST_MEMBERS = 3, 3

# The precisions of the units' weights and of the observer's gain.
Priors = tuple[float, float | None]


@dataclass(frozen=True)
class Recipe:
    """The class's settings of the same names."""

    order: int
    width: int
    cubic: int
    integrator: bool
    decay: float
    observer: float | None
    restarts: int
    tries: int
    iterations: int


@dataclass(frozen=True)
class _Start:
    """A briefly trained network, and a function from rows to the states of its linear ancestor."""

    trial: Solution[Network]
    states: Callable[[Array], Array]


def solve_ensemble(
    recipe: Recipe,
    data: Trajectories,
    sensors: Sensors,
    search: Segments,
    whole: Segments,
    rng: np.random.Generator,
) -> list[Solution[Network]]:
    """The members, the best first. Each is trained on `search`, and then polished on `whole`."""
    members: list[Solution[Network]] = []
    sound = 0
    while sound < recipe.restarts and len(members) < recipe.restarts + SPARE_RESTARTS:
        member, searched = _restart(recipe, data, sensors, search, whole, rng)
        members.append(member)
        sound += member.objective < OVERFIT_FACTOR * searched
    members = sorted(members, key=lambda member: member.objective)[: recipe.restarts]
    limit = OUTLIER_FACTOR * members[: max(FEWEST_MEMBERS, len(members) // 4)][-1].objective
    return [m for m in members if m.objective <= limit and np.isfinite(m.objective)]


def _restart(
    recipe: Recipe,
    data: Trajectories,
    sensors: Sensors,
    search: Segments,
    whole: Segments,
    rng: np.random.Generator,
) -> tuple[Solution[Network], float]:
    """A member, and its error on `search`. Its decays vary, so that the members' errors differ."""
    decay, factor = recipe.decay * 10 ** rng.uniform(-0.5, 0.5), 10 ** rng.uniform(-0.5, 0.5)
    priors = (decay, recipe.observer and recipe.observer * factor)
    tries = [_starts(recipe, data, sensors, search, priors, rng) for _ in range(recipe.tries)]
    start, solution = _trained(tries, search, priors, recipe.iterations)
    if recipe.observer and np.isfinite(solution.objective):
        # The gain hides a slow drift, which a few steps without it remove.
        priors = (decay, None)
        solution = train(solution.value, search, *priors, UNOBSERVED_STEPS)
    if np.isinf(solution.objective) or np.array_equal(whole.edges, search.edges):
        return solution, solution.objective
    network = replace(solution.value, starts=_carried_over(solution.value, start, search, whole))
    polished = train(network, whole, *priors, max(recipe.iterations // 12, 5))
    # Only data that the search did not see can show that it strayed.
    saw_all = len(whole.states) <= len(search.states)
    return polished, polished.objective if saw_all else solution.objective


def _carried_over(network: Network, start: _Start, search: Segments, whole: Segments) -> Array:
    """The starts of `whole`: as the search found them, or else from the linear model's states."""
    seen, found = stretches(search.firsts, search.lengths), network.run(search)[1]
    rows = np.append(seen, whole.firsts)
    design = np.column_stack([start.states(rows), np.ones(len(rows))])
    starts = design[len(seen) :] @ np.linalg.lstsq(design[: len(seen)], found, rcond=1e-8)[0]
    _, in_whole, in_search = np.intersect1d(whole.firsts, seen, return_indices=True)
    starts[in_whole] = found[in_search]
    return starts


def _trained(
    tries: list[list[_Start]], search: Segments, priors: Priors, steps: int
) -> tuple[_Start, Solution[Network]]:
    """The most promising start, trained. A polynomial one wins if smooth units add little to it."""
    smooth, *cubic = (
        min(kind, key=lambda s: s.trial.objective) for kind in zip(*tries, strict=True)
    )
    for start in cubic:
        if start.trial.objective <= CUBIC_TOLERANCE * smooth.trial.objective:
            solution = train(start.trial.value, search, *priors, steps)
            if start.trial.objective <= CUBIC_TOLERANCE * solution.objective:
                return start, solution
    return smooth, train(smooth.trial.value, search, *priors, steps)


def _starts(
    recipe: Recipe,
    data: Trajectories,
    sensors: Sensors,
    search: Segments,
    priors: Priors,
    rng: np.random.Generator,
) -> list[_Start]:
    """A start with smooth units, and then one with cubic units if the recipe has any."""
    n, m = data.states.shape[1], data.inputs.shape[1]
    longest = min((data.typical_length - 1) // 4, data.transitions // (8 * (n + 2 * m)))
    if longest < 1:
        raise FitError("the trajectories are too short to reveal hidden states.")
    window = min(round(max(3 * recipe.order / n, 6) * 2 ** rng.uniform(-0.5, 1.5)), longest)
    transition, output, states = solve_subspace(
        data.states, np.nan_to_num(data.inputs), data.age, recipe.order, window, sensors.feedthrough
    )
    linear = Network.linear(transition, output, states(search.firsts), sensors)
    trial = train(linear, search, *priors, LINEAR_STEPS)
    if np.isinf(trial.objective):
        return [_Start(trial, states)] * (2 if recipe.cubic else 1)
    linear = trial.value.whitened(search)
    if recipe.integrator:
        linear = train(linear.integrating(), search, *priors, LINEAR_STEPS).value
    cubic = replace(linear.with_units(recipe.cubic, rng), cubic=recipe.cubic)
    # A unit without weights has no gradient, so it stays idle.
    smooth = replace(cubic, w=0 * cubic.w).with_units(recipe.width, rng)
    trial = train(smooth, search, *priors, TRIAL_STEPS if recipe.tries > 1 or recipe.cubic else 0)
    if not recipe.cubic:
        return [_Start(trial, states)]
    polynomial = train(cubic, search, *priors, 3 * TRIAL_STEPS)
    widened = polynomial.with_value(polynomial.value.with_units(recipe.width, rng))
    return [_Start(trial, states), _Start(widened, states)]


def find_sensors(data: Trajectories, feedthrough: bool) -> Sensors:
    """A signal runs into a limit. One that starts at an extreme, or creeps there, is at rest."""
    limits = np.array([np.nanmin(data.states, axis=0), np.nanmax(data.states, axis=0)])
    rows, steps = (
        np.arange(len(data.states))[:, None],
        np.abs(np.diff(data.states, axis=0, prepend=0)),
    )
    abrupt = (steps > 1.5 * resolution(data.states)) & (data.age > 0)[:, None]
    # The row on which each reading first took its value.
    arrivals = np.maximum.accumulate(rows * ((steps > 0) | (data.age == 0)[:, None]))
    counts = ((data.states == limits[:, None]) & np.take_along_axis(abrupt, arrivals, 0)).sum(
        axis=1
    )
    saturated = counts > max(SATURATED * len(data.states), 3)
    return Sensors(np.where(saturated, limits, [[-np.inf], [np.inf]]), feedthrough)
