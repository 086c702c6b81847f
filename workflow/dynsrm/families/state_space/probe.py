"""A prior on what a network does under inputs that the data do not hold."""

from dataclasses import dataclass, replace

import numpy as np

from dynsrm.data.segments import Segments
from dynsrm.families.state_space.network import Network

MOST_ROWS, LARGER = 400, 1.3
# What a row of the probe counts, beside a measured one, while the units explain nothing.
WEIGHT = 0.2
# The share of a start that may be left at the end of the run.
UNSETTLED = 0.5


@dataclass(frozen=True)
class Probe:
    """A `run` of the linear ancestor, whose mean squared `error` on the data says how far a network
    may be expected to differ from it. Fitting the run too keeps the network from running away."""

    run: Segments
    error: float

    @classmethod
    def of(cls, linear: Network, segments: Segments, rng: np.random.Generator) -> "Probe | None":
        """Each input is enlarged, reversed in time, and begun at a place of its own.

        There is none if the linear model does not settle within the run, as with a position: small
        differences then add up, and say nothing against a network.
        """
        rows, m = segments.inputs.shape
        length = np.array([min(rows // 2, MOST_ROWS)])
        poles = np.linalg.eigvals(linear.m[:, : len(linear.m)])
        if np.abs(poles).max() ** length[0] > UNSETTLED:
            return None
        at = (rng.integers(rows, size=m) - np.arange(length[0])[:, None]) % rows
        inputs = LARGER * np.take_along_axis(segments.inputs, at, axis=0)
        run = Segments(np.zeros((len(inputs), len(linear.c))), inputs, length, 0 * length)
        states = replace(linear, starts=0 * linear.starts[:1]).run(run)[1]
        outputs = np.clip(np.hstack([states, run.drive]) @ linear.c.T, *linear.limits)
        return cls(
            replace(run, states=outputs), float(np.mean(linear.run(segments)[0] ** 2)) + 1e-20
        )

    def weight(self, error: float) -> float:
        """Of its residuals, for a network with that mean squared `error` on the data."""
        return WEIGHT * float(np.sqrt(np.fmin(error / self.error, 1)))
