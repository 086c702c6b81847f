"""One network in training, from the end of its race to the finished member."""

from dataclasses import dataclass, replace

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.data.segments import Segments
from dynsrm.families.state_space.ancestors import Ancestor
from dynsrm.families.state_space.course import Course
from dynsrm.families.state_space.network import Network
from dynsrm.families.state_space.network_training import train
from dynsrm.families.state_space.probe import LARGER, Probe
from dynsrm.solvers.solution import Solution

UNOBSERVED_STEPS = 10
# Training gains quickly while a round of steps leaves under this share of the squared error.
ROUND_STEPS, GAINING = 10, 0.85
# A restart is unsound if its squared error grows this much on more data, or if under other inputs
# it strays this many times further than the data and the linear model.
OVERFIT_FACTOR, STRAY_FACTOR = 10, 5
# The polish goes on if its squared error is this many times that of the search.
UNFINISHED_FACTOR = 4


@dataclass(frozen=True)
class Entrant:
    """A network in training on `segments`, under the precisions `decay` and `observer`."""

    ancestor: Ancestor
    course: Course
    segments: Segments
    decay: float
    observer: float | None
    probe: Probe | None
    solution: Solution[Network]

    @property
    def error(self) -> float:
        return self.solution.objective

    def trained(self, steps: int, segments: Segments | None = None) -> "Entrant":
        if segments and np.isfinite(self.error):
            return self.moved(segments).trained(steps)
        if not steps or self.solution.status == "converged" or np.isinf(self.error):
            return self
        given = self.segments, self.decay, self.observer, steps, self.probe
        return replace(self, solution=train(self.solution.value, *given))

    def while_gaining(self, most_steps: int) -> "Entrant":
        entrant, before = self, np.inf
        for _ in range(max(most_steps // ROUND_STEPS, 1)):
            if not entrant.error < GAINING * before:
                break
            before, entrant = entrant.error, entrant.trained(min(ROUND_STEPS, most_steps))
        return entrant

    def moved(self, segments: Segments) -> "Entrant":
        if segments.same_rows(self.segments):
            return self
        network = self.ancestor.moved(self.solution.value, self.segments, segments)
        return replace(self.restarted(network), segments=segments)

    def restarted(self, network: Network) -> "Entrant":
        return replace(self, solution=Solution(network, self.error, "step limit", 0))


def finished(
    entrant: Entrant, steps: int, more: int, hopeless: float
) -> tuple[bool, Solution[Network]]:
    """Whether the restart is sound, and its network, with starts for the `whole` of the course.

    Half way at a `hopeless` error it gives up, and its error is then infinite. It may take `more`
    steps, while it still gains quickly.
    """
    course, entrant = entrant.course, entrant.trained(steps // 2)
    if entrant.error > hopeless:
        return True, replace(entrant.solution, objective=np.inf)
    if course.search is course.heats:
        left = steps - steps // 2
        entrant = entrant.trained(max(left - ROUND_STEPS, 0)).while_gaining(
            min(left, ROUND_STEPS) + more
        )
    else:
        entrant = entrant.trained(steps // 3 + 1, course.search)
    if entrant.observer and np.isfinite(entrant.error):
        # The gain hides a slow drift, which a few steps without it remove.
        entrant = replace(entrant, observer=None).restarted(entrant.solution.value)
        entrant = entrant.trained(min(UNOBSERVED_STEPS, steps // 5 + 1))
    polished = (
        entrant
        if course.whole is course.search
        else entrant.trained(max(steps // 12, 5), course.whole)
    )
    if polished.error > UNFINISHED_FACTOR * entrant.error:
        # Errors add up over the longer runs, as in a position, and only those runs can mend that.
        polished = polished.trained(steps)
    # Only data that the search did not see can show that it overfitted.
    saw_all = len(course.whole.states) <= len(course.search.states)
    sound = np.isfinite(polished.error) and (
        saw_all or polished.error < OVERFIT_FACTOR * entrant.error
    )
    return bool(sound and not strays(polished)), polished.solution


def strays(entrant: Entrant) -> bool:
    """Whether one long run leaves the data behind, under larger inputs in the reverse order."""
    segments, rows = entrant.segments, np.array([len(entrant.segments.states)])
    trial = Segments(0 * segments.states, LARGER * segments.inputs[::-1], rows, 0 * rows)

    def reach(network: Network) -> Array:
        states = replace(network, starts=network.starts[:1]).run(trial)[1]
        return np.nan_to_num(np.abs(states @ network.c[:, : len(network.m)].T).max(), nan=np.inf)

    usual = max(reach(entrant.ancestor.network), np.abs(segments.states).max())
    return bool(reach(entrant.solution.value) > STRAY_FACTOR * usual)
