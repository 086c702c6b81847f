"""The restarts of a `state_space` class: a race between starts, and the winner's training."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from dynsrm.families.state_space.entrant import Entrant, finished
from dynsrm.families.state_space.members import PER_STATE
from dynsrm.families.state_space.network import Network
from dynsrm.families.state_space.probe import Probe
from dynsrm.families.state_space.styles import Style, Turns
from dynsrm.solvers.solution import Solution

HEAT_STEPS, MOST_DRAFTED = 15, 5
# The decay of a `varied` restart's observer gain.
OBSERVER = 300
# Cubic units are kept if they alone come within this factor of the squared error with all units.
CUBIC_TOLERANCE = 2
# Half way, a restart gives up at this many times the squared error of the third best.
HOPELESS_FACTOR, FEWEST_MEMBERS = 9, 3


@dataclass(frozen=True)
class Recipe:
    """The class's settings of the same names."""

    width: int
    cubic: int
    varied: bool
    decay: float
    observer: float | None
    restarts: int
    tries: int
    iterations: int
    probed: bool
    # So many restarts may replace unsound ones.
    spares: int = 2

    def for_a_draft(self) -> "Recipe":
        """A few of the restarts, or else fewer starts and steps."""
        third = max(self.restarts // 3 | 1, FEWEST_MEMBERS)
        if self.varied or self.restarts > FEWEST_MEMBERS:
            return replace(self, restarts=min(third, MOST_DRAFTED), spares=1)
        tries, iterations = min(self.tries, 3), min(self.iterations, 40)
        fewer = replace(self, restarts=min(self.restarts, 2), spares=1)
        return replace(fewer, tries=tries, iterations=iterations)

    def of_turn(self, turn: int, styles: int) -> "Recipe":
        """Every other `varied` restart has an observer and a probe. Later rounds take less."""
        if not self.varied:
            return self
        rounds, guided = turn // styles, turn % 2 == 1
        return replace(
            self,
            width=self.width // 2 if rounds % 4 == 2 else self.width,
            iterations=(self.iterations + 1) // 2 if rounds % 2 else self.iterations,
            observer=self.observer or (OBSERVER if guided else None),
            probed=self.probed and guided,
        )


def solve_restarts(
    recipe: Recipe, styles: Sequence[Style], rng: np.random.Generator
) -> list[Solution[Network]]:
    """The sound ones, if there are any."""
    turns = Turns(styles)
    sound: list[Solution[Network]] = []
    unsound: list[Solution[Network]] = []
    spares: list[Entrant] = []
    while len(sound) < recipe.restarts and len(sound + unsound) < recipe.restarts + recipe.spares:
        own = recipe.of_turn(len(sound + unsound), len(styles))
        # A race's runner-up is the first spare.
        winner, *spares = spares or _race(
            [_entrant(own, turns, rng) for _ in range(own.tries)], own, rng
        )
        errors = sorted(solution.objective for solution in sound + unsound)
        third = errors[FEWEST_MEMBERS - 1] if len(errors) >= FEWEST_MEMBERS else np.inf
        more = own.iterations * own.varied
        is_sound, solution = finished(winner, own.iterations, more, HOPELESS_FACTOR * third)
        network = solution.value.widened(recipe.width + recipe.cubic)
        (sound if is_sound else unsound).append(solution.with_value(network))
        spares = [] if is_sound else spares
        if own.varied and own.tries == 1:
            turns.report(solution.objective if is_sound else np.inf)
    return [solution for solution in sound if np.isfinite(solution.objective)] or unsound


def _entrant(recipe: Recipe, turns: Turns, rng: np.random.Generator) -> Entrant:
    """Without units yet. Decays vary, so that the members' errors differ."""
    style, turn = turns.take()
    ancestor, heats = style.ancestors.get(style.order, turn, rng), style.course.heats
    decay, factor = recipe.decay * 10 ** rng.uniform(-0.5, 0.5), 10 ** rng.uniform(-0.5, 0.5)
    return Entrant(
        ancestor,
        style.course,
        heats,
        decay,
        recipe.observer and recipe.observer * factor,
        Probe.of(ancestor.network, heats, rng)
        if recipe.probed and not ancestor.network.integrator
        else None,
        Solution(ancestor.network, 0.0, "step limit", 0),
    )


def _race(entrants: list[Entrant], recipe: Recipe, rng: np.random.Generator) -> list[Entrant]:
    """The winner, and any runner-up. A polynomial wins if smooth units add little to it."""
    field, polynomials = [], []
    for entrant in entrants:
        cubic = replace(entrant.solution.value.with_units(recipe.cubic, rng), cubic=recipe.cubic)
        # A polynomial is meant to leave the linear model behind.
        polynomials.append(replace(entrant, probe=None).restarted(cubic))
        # A unit without weights has no gradient, so it stays idle.
        field.append(entrant.restarted(replace(cubic, w=0 * cubic.w).with_units(recipe.width, rng)))
    smooth = _halving(field)
    if not recipe.cubic:
        return [smooth]
    smooth = smooth.trained(HEAT_STEPS)
    polynomial = _halving(polynomials[:2]).trained(2 * HEAT_STEPS)
    if polynomial.error > CUBIC_TOLERANCE * smooth.error:
        return [smooth]
    network = polynomial.solution.value.with_units(recipe.width, rng)
    widened = polynomial.restarted(network).trained(2 * HEAT_STEPS)
    if polynomial.error > CUBIC_TOLERANCE * widened.error:
        return [smooth, widened]
    idle = network.w * (np.arange(len(network.w)) < recipe.cubic)[:, None]
    return [widened, polynomial.restarted(replace(network, w=idle)), smooth]


def _halving(field: list[Entrant]) -> Entrant:
    """Heat after heat, the worse half of each order stops. Only then do the orders compete, since
    a higher one learns more slowly at first."""

    def order(entrant: Entrant) -> int:
        return len(entrant.solution.value.m)

    while len(field) > 1:
        field = sorted((entrant.trained(HEAT_STEPS) for entrant in field), key=lambda e: e.error)
        groups = [[e for e in field if order(e) == each] for each in sorted(set(map(order, field)))]
        if len(groups) == len(field):
            field.sort(key=lambda entrant: entrant.error * PER_STATE ** order(entrant))
            groups = [field]
        field = [entrant for group in groups for entrant in group[: (len(group) + 1) // 2]]
    return field[0]
