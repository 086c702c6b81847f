"""One network in training, from the end of its race to the finished member."""

from dataclasses import dataclass, replace

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.data.segments import Segments
from dynsrm.families.state_space.ancestors import Ancestor
from dynsrm.families.state_space.network import Network
from dynsrm.families.state_space.network_training import train
from dynsrm.families.state_space.probe import LARGER, Probe
from dynsrm.solvers.solution import Solution

UNOBSERVED_STEPS = 10
# A restart is unsound if its squared error grows this much on more data, or if under other inputs
# it strays this many times further than the data and the linear model.
OVERFIT_FACTOR, STRAY_FACTOR = 10, 5
# The polish goes on if its squared error is this many times that of the search.
UNFINISHED_FACTOR = 4
# Early stopping leaves out one of the folds, looks there every few steps, and waits so many looks.
FOLDS, CHECK_STEPS, PATIENCE = 5, 4, 3


@dataclass(frozen=True)
class Course:
    """Ever more data: for the `heats` of the race, the `search`, and the polish on the `whole`."""

    heats: Segments
    search: Segments
    whole: Segments


@dataclass(frozen=True)
class Entrant:
    """A network in training on `segments`, under the precisions `decay` and `observer`."""

    ancestor: Ancestor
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
        if self.solution.status == "converged" or np.isinf(self.error):
            return self
        given = self.segments, self.decay, self.observer, steps, self.probe
        return replace(self, solution=train(self.solution.value, *given))

    def moved(self, segments: Segments) -> "Entrant":
        if segments.same_rows(self.segments):
            return self
        network = self.ancestor.moved(self.solution.value, self.segments, segments)
        return replace(self.restarted(network), segments=segments)

    def restarted(self, network: Network) -> "Entrant":
        return replace(self, solution=Solution(network, self.error, "step limit", 0))


def finished(
    entrant: Entrant, steps: int, course: Course, hopeless: float
) -> tuple[bool, Solution[Network]]:
    """Whether the restart is sound, and its network, with starts for the `whole` of the course.

    Half way at a `hopeless` error it gives up, and its error is then infinite.
    """
    entrant = entrant.trained(steps // 2)
    if entrant.error > hopeless:
        return True, replace(entrant.solution, objective=np.inf)
    entrant = entrant.trained(
        steps - steps // 2 if course.search is course.heats else steps // 3 + 1, course.search
    )
    if entrant.observer and np.isfinite(entrant.error):
        # The gain hides a slow drift, which a few steps without it remove.
        entrant = replace(entrant, observer=None).restarted(entrant.solution.value)
        entrant = entrant.trained(UNOBSERVED_STEPS)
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


def stopped_early(entrant: Entrant, steps: int, course: Course, turn: int) -> Entrant:
    """At its best on readings that it does not see. Each restart leaves out other stretches."""
    segments = course.search
    entrant = entrant.moved(segments)
    held = (
        np.arange(len(segments.states)) * 3 * FOLDS // len(segments.states) % FOLDS
        == (2 * turn + 1) % FOLDS
    )
    entrant = replace(
        entrant, segments=replace(segments, states=np.where(held[:, None], np.nan, segments.states))
    )

    def error(entrant: Entrant) -> float:
        network = entrant.solution.value
        residuals = replace(network, k=0 * network.k).run(segments)[0].reshape(len(held), -1)
        return float(np.nan_to_num(np.mean(residuals[held] ** 2), nan=np.inf))

    history = [(error(entrant), entrant)]
    for _ in range(max(steps // CHECK_STEPS, 1)):
        entrant = entrant.trained(CHECK_STEPS)
        history.append((error(entrant), entrant))
        if np.argmin([error for error, _ in history]) < len(history) - 1 - PATIENCE:
            break
    best = min(history, key=lambda pair: pair[0])[1]
    best = replace(best, segments=segments, observer=None).restarted(best.solution.value)
    return best.trained(2, course.whole)


def strays(entrant: Entrant) -> bool:
    """Whether one long run leaves the data behind, under larger inputs in the reverse order."""
    segments, rows = entrant.segments, np.array([len(entrant.segments.states)])
    trial = Segments(0 * segments.states, LARGER * segments.inputs[::-1], rows, 0 * rows)

    def reach(network: Network) -> Array:
        states = replace(network, starts=network.starts[:1]).run(trial)[1]
        return np.nan_to_num(np.abs(states @ network.c[:, : len(network.m)].T).max(), nan=np.inf)

    usual = max(reach(entrant.ancestor.network), np.abs(segments.states).max())
    return bool(reach(entrant.solution.value) > STRAY_FACTOR * usual)
