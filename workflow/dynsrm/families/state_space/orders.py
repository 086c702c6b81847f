"""The numbers of hidden states that restarts try, from those that a linear model needs."""

from dataclasses import replace

import numpy as np

from dynsrm.errors import FitError
from dynsrm.families.linear_state_space.order_search import LinearSearch
from dynsrm.families.linear_state_space.refinement import Fit

HIGHEST_FOUND_ORDER, READINGS_PER_STATE = 8, 2500
# A network cannot win if a mere guess of a linear model of this order has a squared error so many
# times lower than the linear model that it would start from.
HIGH_ORDER, OUTCLASSED = 18, 4


def found_orders(linear: LinearSearch, warmup: int, may_give_up: bool) -> list[int]:
    data = linear.runs.data
    n = data.states.shape[1]
    plenty = data.transitions * n // READINGS_PER_STATE
    highest = min(2 * n + plenty, HIGHEST_FOUND_ORDER - 1)
    fit = linear.best(1 if highest > 2 else 2, highest, warmup)
    # Few readings suggest few states, unless they plainly show more.
    outclassed = bool(data.inputs.size) and _outclassed(linear, fit)
    if outclassed and highest < HIGHEST_FOUND_ORDER - 1:
        fit = linear.best(1, HIGHEST_FOUND_ORDER - 1, warmup)
        outclassed = _outclassed(linear, fit)
    if outclassed and may_give_up:
        raise FitError(
            f"it gave up, since the plant has far more than its {HIGHEST_FOUND_ORDER} states. "
            "List the class with a higher `order` to fit it in full."
        )
    found = max(fit.sections.order, 2)
    # What a linear model leaves unexplained may hide states. Few data rarely show which order is
    # right, so the members of an ensemble take turns; a worse order drops out of it.
    extra: tuple[int, ...]
    if plenty >= 4:
        extra = (3, 2, 1)
    elif data.inputs.size:
        extra = (3, 1)
    else:
        extra = (2, 1) if plenty >= 2 else (1,)
    return [min(found + more, HIGHEST_FOUND_ORDER) for more in extra]


def _outclassed(linear: LinearSearch, fit: Fit) -> bool:
    """Both run from rest and count from half way, since a start can hold a periodic answer."""
    guess = linear.first_fit(HIGH_ORDER)
    segments = guess.segments
    late = segments.time >= np.repeat(segments.lengths, segments.lengths) // 2
    low, high = (
        np.var(replace(each, starts=0 * each.starts).run()[0][late], axis=0).sum()
        for each in (fit.on(segments), guess)
    )
    return bool(OUTCLASSED * high < min(low, len(guess.sections.c) * fit.error))
