"""The restarts of a `state_space` class: a race between starts, and which finishers are kept."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count, islice

import numpy as np

from dynsrm.families.state_space.ancestors import Ancestors
from dynsrm.families.state_space.entrant import Course, Entrant, finished, stopped_early, strays
from dynsrm.families.state_space.network import Network
from dynsrm.families.state_space.probe import Probe
from dynsrm.solvers.solution import Solution

HEAT_STEPS = 15
# One more state must lower the squared error by this factor. An idle one tends to go unstable.
PER_STATE = 1.4
# Cubic units are kept if they alone come within this factor of the squared error with all units.
CUBIC_TOLERANCE = 2
# A restart with this many times the squared error of the best quarter has missed the system.
# The best few all stay: the very best is often the most overfitted.
OUTLIER_FACTOR, FEWEST_MEMBERS = 3, 3
# But overfitting does not explain this many times the squared error of the very best.
MISSED_FACTOR = 25


@dataclass(frozen=True)
class Recipe:
    """The class's settings of the same names. Restarts take turns among the `orders`."""

    orders: Sequence[int]
    width: int
    cubic: int
    early_stopping: bool
    decay: float
    observer: float | None
    restarts: int
    tries: int
    iterations: int
    probed: bool
    # So many restarts may replace unsound ones.
    spares: int = 2

    def for_a_draft(self) -> "Recipe":
        """A third of the restarts, or else fewer starts and steps."""
        if self.restarts > FEWEST_MEMBERS:
            return replace(self, restarts=max(self.restarts // 3 | 1, FEWEST_MEMBERS), spares=1)
        tries, iterations = min(self.tries, 3), min(self.iterations, 40)
        fewer = replace(self, restarts=min(self.restarts, 2), spares=1)
        return replace(fewer, tries=tries, iterations=iterations)


def solve_ensemble(
    recipe: Recipe, ancestors: Ancestors, course: Course, rng: np.random.Generator
) -> list[Solution[Network]]:
    """The members, the best first."""
    entrants = _entrants(recipe, ancestors, rng)
    finishers: list[tuple[bool, Solution[Network]]] = []
    spares: list[Entrant] = []
    while (
        sum(sound for sound, _ in finishers) < recipe.restarts
        and len(finishers) < recipe.restarts + recipe.spares
    ):
        # A race's runner-up is the first spare.
        winner, *spares = spares or _race(list(islice(entrants, recipe.tries)), recipe, rng)
        if recipe.early_stopping:
            winner = stopped_early(winner, recipe.iterations, course, len(finishers))
            finishers.append((not strays(winner), winner.solution))
            continue
        errors = sorted(solution.objective for _, solution in finishers)
        hopeless = (
            OUTLIER_FACTOR**2 * errors[FEWEST_MEMBERS - 1]
            if len(errors) >= FEWEST_MEMBERS
            else np.inf
        )
        finishers.append(finished(winner, recipe.iterations, course, hopeless))
        spares = [] if finishers[-1][0] else spares
    members = [solution for sound, solution in finishers if sound] or [s for _, s in finishers]
    members = sorted(members, key=lambda member: member.objective)[: recipe.restarts]
    limit = OUTLIER_FACTOR * members[: max(FEWEST_MEMBERS, len(members) // 4)][-1].objective
    limit = min(limit, MISSED_FACTOR * members[0].objective)
    return [m for m in members if m.objective <= limit and np.isfinite(m.objective)]


def _entrants(recipe: Recipe, ancestors: Ancestors, rng: np.random.Generator) -> Iterator[Entrant]:
    """Without units yet. Their decays vary, so that the members' errors differ."""
    for turn in count():
        ancestor = ancestors.get(
            recipe.orders[turn % len(recipe.orders)], turn // len(recipe.orders), rng
        )
        decay, factor = recipe.decay * 10 ** rng.uniform(-0.5, 0.5), 10 ** rng.uniform(-0.5, 0.5)
        probe = Probe.of(ancestor.network, ancestors.segments, rng) if recipe.probed else None
        start = Solution(ancestor.network, 0.0, "step limit", 0)
        yield Entrant(
            ancestor,
            ancestors.segments,
            decay,
            recipe.observer and recipe.observer * factor,
            probe,
            start,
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
