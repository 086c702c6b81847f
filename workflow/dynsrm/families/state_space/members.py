"""Which of the trained networks make up the ensemble.

Training gives each run the start that suits it best, which can hide a slow mode that no warm-up
reveals. So the networks are judged as they will be used: each run starts from the filter.
"""

from collections.abc import Sequence

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.data.segments import Segments, evenly
from dynsrm.data.sizes import LONGER
from dynsrm.dynamics.filtered import Filtered
from dynsrm.families.linear_state_space.noise import LONGEST_WARMUP
from dynsrm.families.state_space.filter_tuning import tune_filters
from dynsrm.families.state_space.network import Network
from dynsrm.solvers.solution import Solution

# A network with this many times the best one's squared error has missed the system.
MISSED_FACTOR = 5
# One more state must lower the squared error by this factor. An idle one tends to go unstable.
PER_STATE = 1.4
# Runs begin at these shares of a segment, and go on to its end.
BEGINNINGS, MOST_SEGMENTS = (0, 0.25, 0.5), 8
# The harder trials: the inputs' gain and speeds, and the most steps. The states begin as white
# ones, so at that size a run has blown up, which multiplies the network's squared error.
GAIN, SPEEDS, MOST_STEPS = 1.5, (1, -1, 4), 4000
BLOWN_UP, FRAGILITY = 1e4, 9


def best_members(
    trained: Sequence[Solution[Network]], segments: Segments, warmup: int, most: int
) -> list[Solution[Network]]:
    """At most that many, the best first."""
    trained = sorted((t for t in trained if np.isfinite(t.objective)), key=lambda t: t.objective)
    if len(trained) < 2:
        return trained
    filters = tune_filters([each.value for each in trained], segments, warmup)
    errors = np.array(
        [
            _error(model, each.value, segments, warmup)
            for model, each in zip(filters, trained, strict=True)
        ]
    )
    errors *= [PER_STATE ** len(each.value.m) for each in trained]
    order = np.argsort(errors, kind="stable")[:most]
    return [trained[index] for index in order if errors[index] <= MISSED_FACTOR * errors.min()]


def _error(model: Filtered, network: Network, segments: Segments, warmup: int) -> float:
    longest = segments.lengths.max()
    warmup = int(np.clip(longest // 4, 1, min(warmup, LONGEST_WARMUP)))
    chosen = evenly(np.flatnonzero(segments.lengths >= min(2 * warmup, longest)), MOST_SEGMENTS)
    free = segments.lengths[chosen] - warmup
    lengths = np.ceil(np.outer(free, 1 - np.array(BEGINNINGS))).astype(int).ravel()
    firsts = segments.edges[chosen + 1].repeat(len(BEGINNINGS)) - lengths
    window = firsts[:, None] + np.arange(-warmup, 0)
    starts = np.ascontiguousarray(model.start(segments.states[window], segments.inputs[window]))
    runs = Segments.of(segments.states, segments.inputs, firsts, lengths)
    error = np.mean(network.run_with(network.theta, starts, runs)[0] ** 2)
    fragile = _blows_up(network, segments, starts[: len(SPEEDS)])
    return float(np.nan_to_num(error * (FRAGILITY if fragile else 1), nan=np.inf, posinf=np.inf))


def _blows_up(network: Network, segments: Segments, starts: Array) -> bool:
    """From each of the `starts`, in a long run under larger inputs at one of the `SPEEDS`."""
    steps, (rows, n) = min(LONGER * segments.lengths.max(), MOST_STEPS), segments.states.shape
    inputs = GAIN * segments.inputs[np.outer(SPEEDS, np.arange(steps)).ravel() % rows]
    lengths = np.full(len(SPEEDS), steps)
    trial = Segments(np.zeros((len(inputs), n)), inputs, lengths, 0 * lengths)
    return not np.abs(network.run_with(network.theta, starts, trial)[1]).max() < BLOWN_UP
