"""A band about free runs on dependent data: fixed beforehand, and its exits then counted."""

from bisect import bisect_right
from dataclasses import replace

import numpy as np

from dynsrm.bounds.held_out import sequential_bound
from dynsrm.certification.calibration import Calibration, calibrated_band
from dynsrm.certification.conditions import ClaimSettings, what_the_past_is, why_untested
from dynsrm.certification.tube_terms import tube_terms
from dynsrm.claims.claim import Claim, Withheld, at_most, percent
from dynsrm.claims.kinds import SequentialTube
from dynsrm.data.segments import predictable_pieces
from dynsrm.data.trajectories import Trajectories
from dynsrm.model.free_runs import run_freely, window_starts
from dynsrm.model.model import Model

KIND = "sequential_tube"
# Even without an exit, the bound is 7% from 60 windows and 0.7% from 600. So once the windows are
# long enough to be of use, further rows go to their number first.
FEWEST_WINDOWS, ENOUGH_WINDOWS, USEFUL_STEPS = 60, 600, 10
# Beyond the width that held 95% of the calibration's runs, since the bound on the exits adds to
# their share.
MARGIN = 1.35


def sequential_tube(
    model: Model, calibration: Calibration | None, test: Trajectories, settings: ClaimSettings
) -> tuple[Claim | Withheld, Model]:
    """The claim, and the model with that tube."""
    reason = why_untested(model, test)
    if not reason and test.independent:
        reason = "Independent trajectories get stronger claims."
    if not reason and not calibration:
        reason = "The training data were too few to choose its widths."
    if reason or not (steps := _horizon(model, test, settings)):
        reason = reason or f"No test trajectory is longer than the warm-up of {model.warmup} rows."
        return Withheld(kind=KIND, reason=reason), model
    if not len(firsts := window_starts(model, test, steps)):
        return Withheld(kind=KIND, reason="No whole window of the test data has a reading."), model
    band = calibrated_band(calibration, model.region.sizes[: model.dynamics.outputs], steps)
    half_widths = MARGIN * band.factors[-1] * band.shape
    runs = run_freely(model, test, firsts, steps)
    exits = runs.worst(runs.excess(half_widths).max(axis=1)) > 1
    exit_rate = sequential_bound(1.0 * exits, 1 - settings.confidence)

    keys, limits = tube_terms(model, half_widths, test, settings)
    windows, count = len(exits), int(exits.sum())
    start = f"{model.warmup} measured rows" if model.warmup > 1 else "measured row"
    statement = (
        f"With probability at least {percent(settings.confidence)}, the chance given the past that "
        f"a free run of {steps:,} step{'s' * (steps > 1)} leaves `model.tube()`, averaged over "
        f"these {windows:,} held-out windows, is at most {at_most(100 * exit_rate)}%. It left in "
        f"{count:,} of them. Each run starts from the {start} before its window, and gets the "
        f"inputs that were really applied.{limits} This says nothing about later times, unvisited "
        f"states, other trajectories, other inputs or longer runs. {what_the_past_is(test)}"
        + " A window without any reading does not count."
        * test.signals.bridged
    )
    # A tube that may be left more often than not promises nothing of use.
    keys["vacuous"] |= exit_rate >= 0.5
    claim = SequentialTube(
        statement=statement, exit_rate=exit_rate, windows=windows, exits=count, **keys
    )
    return claim, replace(model, half_widths=half_widths)


def _horizon(model: Model, test: Trajectories, settings: ClaimSettings) -> int:
    """From the lengths of the test data alone. It is 0 if they have no window."""
    lengths = np.maximum(predictable_pieces(test, model.feedthrough)[1] - model.warmup, 0)
    longest = min(int(lengths.max(initial=0)), settings.horizon)
    if settings.horizon_is_given or not longest:
        return longest
    wanted = np.clip(lengths.sum() // USEFUL_STEPS, FEWEST_WINDOWS, ENOUGH_WINDOWS)
    return max(bisect_right(range(1, longest + 1), -wanted, key=lambda h: -(lengths // h).sum()), 1)
