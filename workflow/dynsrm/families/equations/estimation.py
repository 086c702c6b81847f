"""From first guesses to the likeliest constants."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.compute.programs import Program
from dynsrm.data.segments import Segments, evenly
from dynsrm.errors import FitError
from dynsrm.families.equations.noise import looks_white, running_freely
from dynsrm.families.equations.prediction_error import LOOSE, Fit, Observer, Record, Weighting
from dynsrm.families.equations.process_noise import PROCESS_COST, Linearised
from dynsrm.families.equations.records import magnitudes, record_for
from dynsrm.families.equations.system import System
from dynsrm.solvers.bounded import Bounds

# The shares of its error by which a run is nudged towards each reading, stage by stage.
NUDGING = (0.7, 0.1)
# Two attempts have found the same optimum if their deviances differ by this much for each reading.
SAME = 5e-3
# A nudged stage only prepares the next, and ends at this gain for each reading.
ROUGH = 0.03
# Each further attempt starts from the best of so many guesses, within one of these factors.
DRAWS, FAR, NEAR = 8, 20, 4
# An optimum that is this factor from the user's guess is not trusted for recurring.
RUNAWAY = 300
# An error of this share of the signals' spread leaves another attempt nothing to gain.
EXACT = 1e-4
# Past this many of its fastest time constants in a row, a field is integrated implicitly.
STIFF = 25
# A run that magnifies an error this many times cannot be fitted without an observer.
CHAOTIC = 1e3
# A free run that misses by this share of the signals' spread has lost the data.
LOST = 0.7
# The last fit ends when a step gains this little deviance: it moved by a tenth of a standard error.
GAIN = 0.01


def nudged(fit: Fit, share: float) -> Fit:
    weighting = Weighting.nudging(fit.record, fit.system.direct, share, fit.record.spread)
    return replace(fit, weighting=weighting)


def first_fit(system: System, record: Record, bounds: Bounds, theta: Array) -> Fit:
    weighting = Weighting.nudging(record, system.direct, NUDGING[0], record.spread)
    return Fit(Observer(system), record, weighting, bounds, theta, 0 * record.centre)


def with_integrator(fit: Fit) -> Fit:
    """Explicit or implicit, whichever suits the field's fastest rates along the run."""
    system = fit.system
    if system.is_map:
        return fit
    rows = evenly(np.flatnonzero(np.isfinite(fit.states).all(axis=1)), 50)
    fixed, size = fit.rows[rows, : fit.observer.fixed], fit.observer.size
    slopes = Program(system.changed, size, fixed.shape[1])
    jacobians = np.nan_to_num(slopes.jacobian(np.hstack([fit.states[rows], fixed]), size))
    rates = np.abs(np.linalg.eigvals(jacobians.clip(-1e100, 1e100))).max(axis=1) * fixed[:, -2]
    stiff = bool(np.quantile(rates, 0.75) > STIFF)
    chosen = fit if stiff == system.accuracy.stiff else fit.tuned(stiff=stiff)
    if chosen.mean_square < np.inf:
        return chosen
    return fit.tuned(stiff=not stiff) if chosen is fit else fit


def _resized(fit: Fit) -> Fit:
    """Knowing how large the hidden states become."""
    system, record = fit.system, fit.record
    hidden = ~np.isin(np.arange(len(system.states)), list(system.direct.values()))
    if not hidden.any() or fit.mean_square == np.inf:
        return fit
    sizes = np.where(hidden, magnitudes(fit.states, system.accuracy.sizes), system.accuracy.sizes)
    record = replace(record, centre=record.starts(fit.offsets), reach=(record.reach > 0) * sizes)
    return replace(fit.tuned(sizes=sizes), record=record, offsets=0 * fit.offsets)


def _attempt(fit: Fit, nudges: bool) -> Fit:
    stages = []
    for share in (*NUDGING, 0) if nudges and fit.system.direct else (0, 0):
        gain = fit.record.count * (ROUGH if share else SAME)
        stages.append(_resized(with_integrator(nudged(fit, share))).improved(40, gain, near=False))
        fit = stages[-1] if stages[-1].mean_square < np.inf else fit
    return min(stages, key=lambda stage: stage.deviance)


def _ran_away(fit: Fit, first: Fit) -> bool:
    """Whether a constant left its guess far behind, as one that switches a state off does."""
    moves = np.abs(fit.bounds.free(fit.theta) - first.bounds.free(first.theta))
    return fit.deviance == np.inf or bool((moves > np.log(RUNAWAY)).any())


def _another_guess(first: Fit, centre: Fit, rng: np.random.Generator) -> Fit:
    """The best free run of a few: far around the user's guess, or near another `centre`."""
    record, bounds = first.record, first.bounds
    moves = rng.uniform(-1, 1, (DRAWS, len(first.theta))) * np.log(FAR if centre is first else NEAR)
    level = rng.choice([0, 1]) * magnitudes(record.segments.states, 1).min()
    hidden = (record.centre == 0) & (record.reach > 0)
    free = nudged(
        replace(first, record=replace(record, centre=np.where(hidden, level, record.centre))), 0
    )
    drawn = (replace(free, theta=bounds.values(bounds.free(centre.theta) + move)) for move in moves)
    return min(drawn, key=lambda fit: fit.deviance)


def from_guess(first: Fit, attempts: int, rng: np.random.Generator) -> Fit:
    """The best of several attempts. They end once the errors are noise, or an optimum recurs."""
    fits: list[Fit] = []
    first = first.tuned(tolerance=EXACT / 10)
    for number in range(attempts):
        # Nudging can lead every guess to one optimum, so every other attempt goes without.
        nudges = number % 2 == 1 or not number
        afresh = nudges or _ran_away(fits[0], first)
        guess = _another_guess(first, first if afresh else fits[0], rng) if number else first
        fits = sorted([*fits, _attempt(guess, nudges)], key=lambda fit: fit.deviance)
        best = fits[0]
        if best.deviance == np.inf:
            continue
        recurs = len(fits) > 5 and fits[4].deviance - best.deviance < SAME * best.record.count
        if (
            (recurs and not _ran_away(best, first))
            or not len(best.theta)
            or best.unexplained.max() < EXACT
        ):
            break
        if not best.weighting.gains.any() and looks_white(running_freely(best)):
            break
    if fits[0].deviance == np.inf:
        raise FitError(
            "its runs overflow, or leave the domain of a function, from every first guess. Check "
            "the equations, and give each parameter a nearer `start`."
        )
    return fits[0]


def carried_over(fit: Fit, segments: Segments, initial: Mapping[str, float]) -> Fit:
    """The same constants on other rows."""
    record = record_for(fit.system, segments, np.median(fit.states, axis=0), initial)
    moved = first_fit(fit.system, record, fit.bounds, fit.theta)
    return nudged(moved.improved(3), NUDGING[1]).improved(5, 1)


def with_own_constants(fit: Fit, own: Sequence[str], rounds: int = 3) -> Fit:
    """Each run gets its `own` values. Later rounds draw them together as far as they agree."""
    chosen, size = np.isin(fit.system.parameters, own), fit.observer.size
    system = fit.system.with_states([name for name in fit.system.parameters if name in own])
    system = system.tuned(
        sizes=np.append(system.accuracy.sizes, magnitudes(fit.theta[None, chosen], 1))
    )
    bounds, runs = fit.bounds[chosen], len(fit.offsets)
    free, scatter = np.tile(bounds.free(fit.theta[chosen]), (runs, 1)), np.ones(chosen.sum())
    old, offsets, theta = fit.record, fit.offsets, fit.theta[~chosen]
    for share in [NUDGING[1] * bool(fit.weighting.gains.any())] + [0] * (rounds - 1):
        centre, reach = np.tile(free.mean(axis=0), (runs, 1)), np.tile(scatter / LOOSE, (runs, 1))
        record = Record(
            old.segments,
            np.hstack([old.centre, centre]),
            np.hstack([old.reach, reach]),
            old.bounds + bounds,
        )
        start = first_fit(system, record, fit.bounds[~chosen], theta)
        start = replace(start, offsets=np.hstack([offsets, (free - centre) / reach]))
        found = nudged(start, share).improved(30, 0.1, near=False)
        offsets, theta = found.offsets[:, :size], found.theta
        free = centre + reach * found.offsets[:, size:]
        scatter = 1.5 * free.std(axis=0) + 0.01
    return found


def can_run_freely(fit: Fit, free: Fit) -> bool:
    """Whether the `free` runs of a `fit` follow the data well enough to be fitted."""
    return bool(free.unexplained.mean() < LOST and Linearised(fit).magnification() <= CHAOTIC)


def settled(fit: Fit) -> Fit:
    """The likeliest fit: on free runs, unless noise drives the states or the system is chaotic.

    A filter also hides a model's own faults, and then suits short forecasts only. Such faults
    leave its errors correlated, which noise does not.
    """
    finest = 1e-8 if fit.system.accuracy.stiff else 1e-10
    tolerance = float(np.clip(fit.unexplained.mean() * 1e-3, finest, 1e-6))
    fit = with_integrator(fit.tuned(tolerance=tolerance, most_steps=500)).improved(8, GAIN)
    chaotic = Linearised(fit).magnification() > CHAOTIC
    free = running_freely(fit).improved(5 if chaotic else 20, GAIN)
    if free.deviance < np.inf:
        free = running_freely(free).improved(0 if chaotic else 10, GAIN)
        if looks_white(free) and free.deviance < fit.deviance + PROCESS_COST:
            return free
    filtered = min(fit, free, key=lambda each: each.deviance)
    for _ in range(2):
        filtered = Linearised(filtered, restricted=True).filtered().improved(6, GAIN)
    if not filtered.deviance + PROCESS_COST < free.deviance:
        return free if free.deviance < np.inf else fit
    usable = can_run_freely(fit, free)
    return free if usable and not looks_white(filtered) else filtered
