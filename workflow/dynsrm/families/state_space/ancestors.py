"""The linear models from which networks begin."""

from dataclasses import dataclass

import numpy as np

from dynsrm.data.segments import Segments
from dynsrm.data.trajectories import stretches
from dynsrm.families.linear_state_space.order_search import LinearSearch
from dynsrm.families.linear_state_space.refinement import Fit
from dynsrm.families.state_space.network import Network, Sensors
from dynsrm.families.state_space.network_training import train, with_best_starts

INTEGRATOR_STEPS = 20
# Poles slower than this are quickened, while the squared error grows by at most that factor.
QUICK_POLE, QUICKENING_COST = 0.9, 1.03


@dataclass(frozen=True)
class Ancestor:
    """One linear model, as the `fit` that found it and as a `network` without units."""

    fit: Fit
    network: Network

    def moved(self, network: Network, old: Segments, new: Segments) -> Network:
        """A descendant, with starts for the `new` segments in place of the `old` ones.

        Each is the state that it had in that row, or else follows from the linear model's.
        """
        seen, found = stretches(old.firsts, old.lengths), network.run(old)[1]
        known = np.pad(self.fit.on(old).run()[1], ((0, 0), (0, 1)), constant_values=1)
        wanted = np.pad(self.fit.on(new).run()[1], ((0, 0), (0, 1)), constant_values=1)
        starts = wanted[new.edges[:-1]] @ np.linalg.lstsq(known, found, rcond=1e-8)[0]
        starts = np.clip(starts, found.min(axis=0), found.max(axis=0))
        _, in_new, in_old = np.intersect1d(new.firsts, seen, return_indices=True)
        starts[in_new] = found[in_old]
        return with_best_starts(network, new, [starts, 0 * starts + found.mean(axis=0)])


class Ancestors:
    """Each is fitted to the `segments` once, however many restarts begin from it."""

    def __init__(
        self, search: LinearSearch, segments: Segments, sensors: Sensors, integrator: bool
    ) -> None:
        self.search, self.segments, self.sensors, self.integrator = (
            search,
            segments,
            sensors,
            integrator,
        )
        self._known: dict[tuple[int, int], Ancestor] = {}

    def get(self, order: int, turn: int, rng: np.random.Generator) -> Ancestor:
        """Turns go through the first guesses, from the one of the longest window."""
        guesses = self.search.guesses(order)[::-1]
        key = order, turn % len(guesses)
        if key not in self._known:
            fit = self.search.refined(self.search.runs.started(guesses[key[1]], self.segments))
            fit = self._quickened(fit)
            self._known[key] = Ancestor(fit, self._network(fit, order, rng))
        return self._known[key]

    def _quickened(self, fit: Fit) -> Fit:
        """Spare states tend to ring on for long, and a network that inherits them cannot start."""
        allowed = QUICKENING_COST * fit.error
        for _ in range(3):
            if not QUICK_POLE < fit.sections.largest_pole < 1:
                break
            quicker = self.search.confined(
                fit, max(fit.sections.largest_pole**4, QUICK_POLE - 0.01)
            )
            if not quicker.error <= allowed:
                break
            fit = quicker
        return fit

    def _network(self, fit: Fit, order: int, rng: np.random.Generator) -> Network:
        """States that the linear model has no use for follow the others, and act on nothing yet."""
        system, found = fit.sections.system, fit.sections.order
        spare, at = order - found, np.full(order - found, found)
        system = np.insert(np.insert(system, at, 0, axis=0), at, 0, axis=1)
        system[found:order] = 0.3 * rng.standard_normal((spare, system.shape[1]))
        system[found:order, found:order] = np.diag(rng.uniform(0.3, 0.9, spare))
        starts = np.pad(fit.starts[:, :found], ((0, 0), (0, spare)))
        linear = Network.linear(system[:order], system[order:], starts, self.sensors)
        linear = linear.whitened(self.segments)
        if self.integrator:
            return train(linear.integrating(), self.segments, 1, None, INTEGRATOR_STEPS).value
        return linear
