"""Whether time stamps keep one sampling period, and where they have gaps."""

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.data.signals import PERIOD_TOLERANCE
from dynsrm.data.trajectories import as_slice

# A step outside this range, in medians, is not one sampling period.
SHORTEST, LONGEST = 0.5, 1.5
# So many of those in a row are another sampling rate, and no gaps.
ANOTHER_RATE = 10
# More of them than both this number and this share are the way in which the data were sampled.
FEW_GAPS, FEW_GAPS_SHARE = 5, 0.05
# Numbers of steps over which the mean period must stay the same.
WINDOWS = (16, 128, 1024)
# Steps that spread by this share of the period are uneven, whatever the signals do.
MOST_JITTER = 0.2
# A step this many times as long as the median, and as each neighbour, is a pause in the recording.
PAUSE = 20


def find_period(times: Array, owner: Array) -> tuple[float | None, Array, bool]:
    """The period, the positions of the rows that follow a gap, and whether the steps are uneven.

    `times` rise within each `owner`. Uneven steps have their median as the period.
    """
    before = np.flatnonzero(np.diff(owner) == 0)
    after, steps = before + 1, np.diff(times)[as_slice(before)]
    if not len(steps):
        return None, after, False
    if steps.max() <= 1.001 * steps.min():
        return float(f"{steps.mean():.9g}"), after[:0], False
    median = float(np.quantile(steps, 0.5, method="lower"))
    ordinary = about_one_period(steps, median)
    # Coarse stamps of a steady clock take two step sizes, and never stray from a straight line.
    steady = np.ptp(np.cumsum(steps - steps.mean())) <= 1.5 * steps.min()
    if steady and (~ordinary).sum() >= max(10, len(steps) / 10):
        return float(f"{steps.mean():.6g}"), after[:0], False

    paused = pauses(steps)
    odd = np.count_nonzero(~ordinary & ~paused)
    if (
        odd > min(max(FEW_GAPS, FEW_GAPS_SHARE * len(steps)), max(len(steps) / 4, 2))
        or (not steady and steps[ordinary].std() > MOST_JITTER * median)
        or _rates_differ(steps, ordinary, owner[after], median)
        or _rate_changes(steps, ordinary)
    ):
        return typical_step(steps), after[paused], True
    mean = float(steps[ordinary].mean())
    period = median if abs(mean / median - 1) < 0.005 else mean
    return float(f"{period:.9g}"), after[~ordinary], False


def about_one_period(steps: Array, period: float) -> Array:
    return (steps >= SHORTEST * period * (1 - 1e-9)) & (steps <= LONGEST * period * (1 + 1e-9))


def keeps_period(steps: Array, period: float) -> bool:
    """Whether their mean is the `period`, but for jitter."""
    jitter = 3 * steps.std() / np.sqrt(len(steps))
    return bool(abs(steps.mean() - period) <= PERIOD_TOLERANCE * period + jitter)


def typical_step(steps: Array) -> float:
    return float(f"{np.quantile(steps, 0.5, method='lower'):.6g}")


def pauses(steps: Array) -> Array:
    """The steps that no model should be asked to bridge."""
    around = np.maximum(np.append(0, steps[:-1]), np.append(steps[1:], 0))
    return np.asarray(steps > PAUSE * np.maximum(around, np.median(steps)))


def _rates_differ(steps: Array, ordinary: Array, owners: Array, median: float) -> bool:
    """Jitter averages out over a trajectory. Another sampling period does not."""
    counts, regular = np.bincount(owners), np.bincount(owners, ordinary)
    means = np.bincount(owners, steps * ordinary) / np.maximum(regular, 1)
    allowed = (0.02 + 1 / np.maximum(regular, 1)) * median
    odd = (regular == 0) | (np.abs(means - np.median(means[regular > 0])) > allowed)
    return bool((odd & (counts >= 4)).any())


def _rate_changes(steps: Array, ordinary: Array) -> bool:
    """Whether some stretch has a mean period that differs from the usual by more than jitter."""
    counts = np.append(0, np.cumsum(ordinary))
    if (counts[ANOTHER_RATE:] == counts[:-ANOTHER_RATE]).any():
        return True
    regular = steps if ordinary.all() else steps[ordinary]
    # A change of rate adds next to nothing to the differences between neighbouring steps.
    jitter = np.linalg.norm(np.diff(regular)) / np.sqrt(2 * len(regular))
    sums = np.append(0, np.cumsum(regular))
    for width in (width for width in WINDOWS if 2 * width <= len(regular)):
        stride = width // 4
        local = (sums[width::stride] - sums[:-width:stride]) / width
        usual = np.quantile(local, 0.5, method="lower")
        allowed = (0.03 + 1.5 / width) * usual + 5 * jitter / np.sqrt(width)
        if (np.abs(local - usual) > allowed).any():
            return True
    return False
