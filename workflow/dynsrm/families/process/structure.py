"""How many lags an output needs, and whether it needs a delay."""

from collections.abc import Sequence
from operator import attrgetter

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.data.autocorrelation import rows_per_independent
from dynsrm.families.process.lag_fit import Chains, Response

MOST_LAGS = 3
# Residuals that drift count as at least this many independent ones.
FEWEST_INDEPENDENT = 20
# An input that explains less of an output's variance says nothing about its delay.
NEGLIGIBLE = 0.02


def fit_chains(
    response: Response, lags: int | None, delays: Array, find_delays: bool = False
) -> Chains:
    """With that many `lags`, or the best number. `find_delays` may move the given `delays`."""
    m, longest = len(delays), response.segments.lengths.max()
    grid = (response.solve(np.full((m, 1), t), delays)[0] for t in np.geomspace(1, longest, 6))
    constants = min(grid, key=attrgetter("variance")).constants
    fits: list[tuple[Chains, int]] = []
    for count in range(1, (lags or MOST_LAGS) + 1):
        found = [(response.refine(constants, delays, False), count * m)]
        if find_delays and (count == lags or (not lags and count < MOST_LAGS)):
            found.append((response.refine(found[0][0].constants, delays, True), (count + 1) * m))
        constants = np.column_stack([found[0][0].constants, found[0][0].constants[:, -1] / 4])
        constants[:, -1] = np.clip(constants[:, -1], None, longest / 20)
        fits = found if lags else fits + found
        if not lags and count > 1 and _best(fits).constants.shape[1] < count:
            break
    return _best(fits)


def shared_delays(responses: Sequence[Response], lags: int | None, first: Array) -> tuple[int, ...]:
    """For each input, the shortest delay among the outputs that it moves."""
    delays = np.full((len(responses), len(first)), np.inf)
    for row, response in zip(delays, responses, strict=True):
        chains = fit_chains(response, lags, first, find_delays=True)
        modes = response.states(chains)[0]
        shares = modes.reshape(len(modes), len(first), -1).sum(axis=2).var(axis=0)
        moved = shares > NEGLIGIBLE * response.segments.states[:, response.output].var()
        row[moved] = chains.delays[moved]
    shortest = delays.min(axis=0)
    return tuple(int(delay) for delay in np.where(np.isinf(shortest), first, shortest).round())


def _best(fits: Sequence[tuple[Chains, int]]) -> Chains:
    """By the Bayesian information criterion, for as many residuals as are about independent."""
    residuals = min((chains for chains, _ in fits), key=attrgetter("variance")).residuals
    count = max(len(residuals) / rows_per_independent(residuals), FEWEST_INDEPENDENT)
    return min(fits, key=lambda fit: count * np.log(fit[0].variance) + fit[1] * np.log(count))[0]
