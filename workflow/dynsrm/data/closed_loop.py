"""Recognising inputs that follow the states, as a controller's do.

An input whose values the other signals give away has no effect that the data could show: any
multiple of it can be traded for those signals. The checks are linear regressions.
"""

from dataclasses import dataclass

import numpy as np

from dynsrm.compute.arrays import Array, complete
from dynsrm.data.angles import lifted
from dynsrm.data.interpolation import interpolated
from dynsrm.data.scaling import Scaling
from dynsrm.data.segments import evenly
from dynsrm.data.trajectories import Trajectories

# An input is determined once the other signals leave less than this share of its variance.
DETERMINED = 0.005
# Feedback explains more than chance does at this level, and leaves less than this share.
LEVEL, PREDICTED = 1e-4, 0.9
# A smaller share of a signal's variance is rounding error.
ROUNDING = 1e-10
ROWS_PER_TERM = 5
MOST_ROWS, MOST_TERMS = 10_000, 300
INPUT_LAGS, CONTROLLER_LAGS = 10, 2


@dataclass(frozen=True)
class Excitation:
    """The names of the inputs that lack variation of their own.

    The states predict those that are `fed_back`. The other signals leave next to nothing of those
    that are `determined`.
    """

    constant: tuple[str, ...] = ()
    fed_back: tuple[str, ...] = ()
    determined: tuple[str, ...] = ()

    @classmethod
    def of(cls, data: Trajectories, feedthrough: bool) -> "Excitation":
        # A later reading would tell of the input that caused it.
        data = interpolated(lifted(data), causal=True)
        n = data.states.shape[1]
        if not data.inputs.shape[1] or not data.transitions:
            return cls()
        varies = np.fmax.reduce(data.inputs) > np.fmin.reduce(data.inputs)
        fed_back, determined = _feedback(data, feedthrough)
        directions = constraints(data)
        tied = directions.any(axis=0)
        # With `feedthrough`, a state that mirrors its row's input is the plant at work.
        spread = Scaling.of(data).spread[:n, None]
        by_states = np.abs(directions[:n] * spread).sum(axis=0) > np.sqrt(DETERMINED)
        if feedthrough:
            tied &= ~by_states
        found = (~varies, varies & (fed_back | (tied & by_states)), varies & (determined | tied))
        names = data.signals.inputs
        return cls(*(tuple(names[i] for i in np.flatnonzero(marks)) for marks in found))

    def warnings(self) -> list[str]:
        """For the inputs whose effect is unknown, why, and the cure."""
        found = []
        if self.determined:
            found.append(
                f"The effect of {', '.join(self.determined)} cannot be told from these data: the "
                f"other signals predict over {1 - DETERMINED:.1%} of the variation, as under "
                "feedback with no excitation. The model's response to any other input may be "
                "wrong, even in sign. Record with a changing set point, or with a disturbance "
                "added to the input. If an input acts within its own row, set `feedthrough: true`."
            )
        if self.constant:
            found.append(
                f"The effect of {', '.join(self.constant)} cannot be told from these data, which "
                "hold one value only. The model is for that value."
            )
        return found


def constraints(data: Trajectories) -> Array:
    """(signals, inputs). Column j gives what is left of input j by its row's other signals.

    That is in units of the input's deviation. The column is zero unless the input is determined.
    """
    n, m = data.states.shape[1], data.inputs.shape[1]
    rows = evenly(np.flatnonzero(data.measured & complete(data.inputs)), MOST_ROWS)
    if not m or len(rows) < ROWS_PER_TERM * (n + m):
        return np.zeros((n + m, m))
    values = np.column_stack([data.states[rows], data.inputs[rows]])
    spread = np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), np.inf)
    standard = (values - values.mean(axis=0)) / spread
    # A diagonal entry of the inverse correlation matrix is one over the share that is left.
    precision = np.linalg.inv(standard.T @ standard / len(rows) + ROUNDING * np.eye(n + m))[:, n:]
    left = 1 / np.diag(precision[n:])
    return np.asarray(precision * left * (left < DETERMINED) / spread[:, None])


def _feedback(data: Trajectories, feedthrough: bool) -> tuple[Array, Array]:
    """Granger's test of each input, and whether a controller of low order determines it."""
    from scipy.special import fdtrc

    n, m = data.states.shape[1], data.inputs.shape[1]
    terms = min(MOST_TERMS, data.transitions // (2 * ROWS_PER_TERM))
    lags = max(min(INPUT_LAGS, data.typical_length // 3, terms // (2 * m)), int(feedthrough))
    order = max(min(CONTROLLER_LAGS, lags, terms // (2 * n) - 1), int(feedthrough))
    usable = np.flatnonzero((data.age >= lags) & data.measured & complete(data.inputs))
    rows, scaling = evenly(usable, MOST_ROWS), Scaling.of(data)
    if len(rows) < ROWS_PER_TERM * (1 + lags * m + (order + 1) * n):
        return np.zeros(m, bool), np.zeros(m, bool)
    states = [
        scaling[:n].standardise(data.states[rows - lag]) for lag in range(feedthrough, order + 1)
    ]
    now, *past = (scaling[n:].standardise(data.inputs[rows - lag]) for lag in range(lags + 1))

    def left(regressors: list[Array]) -> Array:
        design = np.column_stack([np.ones(len(rows)), *regressors])
        errors = now - design @ np.linalg.lstsq(design, now)[0]
        return np.asarray(np.mean(errors**2, axis=0) + ROUNDING)

    alone, helped = left(past), left(past + states)
    added = n * len(states)
    free = len(rows) - 1 - lags * m - added
    chance = fdtrc(added, free, np.maximum(alone / helped - 1, 0) * free / added)
    fed_back = (chance < LEVEL / m) & (helped < PREDICTED * alone)
    # The states also remember older inputs, which foretell a smooth one. So they must beat the
    # input's long past with the help of its short past only.
    return fed_back, fed_back & (left(past[:order] + states) < DETERMINED * alone)
