"""From a source's trajectories to checked training and test data."""

from dataclasses import replace

import numpy as np

from dynsrm.data.anchors import Anchors
from dynsrm.data.angles import with_angles, without_wraps
from dynsrm.data.common_clock import timed_as
from dynsrm.data.dependence import looks_cut
from dynsrm.data.glitches import with_glitches_named, without_glitches
from dynsrm.data.groups import why_not_new
from dynsrm.data.origin import Origin, Preparation
from dynsrm.data.overlaps import Overlap, find_overlaps, may_hide_overlaps, mostly_copied, stitch
from dynsrm.data.skipped_rows import with_skipped_rows
from dynsrm.data.splits import set_aside
from dynsrm.data.timing import as_uneven, jitter_matters
from dynsrm.data.trajectories import Trajectories
from dynsrm.data.trajectory_file import require_paddable
from dynsrm.errors import InputError
from dynsrm.settings import random_stream

FEWEST_INDEPENDENT = 20
MOST_SIGNALS = 1000
FEW = (
    f"There are fewer than {FEWEST_INDEPENDENT}; if they are separate trials, set "
    "`independent: true`."
)
CUT = "These look like pieces of one recording: one begins where another was heading."
COARSE = (
    "The readings are too coarse, or change too seldom, to tell whether these share rows. If they "
    "are separate trials, set `independent: true`; or give the readings with more digits."
)


def prepare_data(
    data: Trajectories, settings: Preparation, origin: Origin
) -> tuple[Trajectories, Trajectories]:
    """The training data, and the test data that are set aside before anything is learned."""
    data = with_skipped_rows(data)
    _check(data, settings.state_bound, "data")
    data = _judged(data, origin, enough=len(data) >= FEWEST_INDEPENDENT)
    aside = set_aside(data, settings.test_share, random_stream(settings.seed, "test share"))
    train, test = data.keep(~aside), data.keep(aside)
    if not train.transitions or (settings.test_share and not test.transitions):
        raise InputError(
            f"A `test_share` of {settings.test_share:g} leaves no two consecutive rows to train "
            "or to test on. Change it, or give more data. If the trajectories are separate "
            "trials, `independent: true` sets whole ones aside."
        )
    if train.signals.angles:
        # Not even the range in which the model reports an angle may depend on the test data.
        train = with_angles(train, list(train.signals.angles))
        test = replace(test, signals=train.signals)
    if train.stamps is not None and jitter_matters(without_wraps(train)):
        train, test = as_uneven(train), as_uneven(test)
    if origin.may_have_glitches:
        train = without_glitches(train)
        test = with_glitches_named(test, train)
    return train, test


def prepare_test_data(
    test: Trajectories,
    train: Trajectories,
    settings: Preparation,
    origin: Origin,
) -> Trajectories:
    """Test data from a source of their own."""
    if train.signals.bridged and not train.signals.uneven:
        test = with_skipped_rows(test)
    _check(test, settings.state_bound, "test_data")
    test = test.ordered_as(train.signals, "`test_data`")
    train.signals.require_same(test.signals, "`test_data`", "`data`")
    test = timed_as(test, train.signals, "`test_data`", "`data`")
    enough = len(test) >= FEWEST_INDEPENDENT or (train.independent and len(test) > 1)
    if origin.simulated:
        return _judged(test, origin, enough)
    both = train.followed_by(test)
    anchors = Anchors(both)
    for a, b, offset in find_overlaps(anchors):
        if min(a, b) < len(train) <= max(a, b):
            raise InputError(
                f"Trajectory {min(a, b)} of `data` and trajectory {max(a, b) - len(train)} of "
                f"`test_data` share rows, {offset} rows into one of them. Test data must be new "
                "to the model: remove those rows from one side."
            )
    if mostly_copied(both, len(train)):
        raise InputError(
            "Most steps of `test_data` repeat steps of `data`, so the two share rows. Test data "
            "must be new to the model."
        )
    test = _judged(test, origin, enough)
    if origin.may_have_glitches:
        test = with_glitches_named(test, train)
    if reason := why_not_new(test, train, origin.declared):
        return replace(test, independent=False, dependence=reason)
    few = test.unit_count if test.unit_count < FEWEST_INDEPENDENT else 0
    if test.independent and origin.declared == "auto":
        reason = _why_doubtful(anchors, len(train), few)
        return replace(test, independent=not reason, dependence=reason)
    return test


def _judged(data: Trajectories, origin: Origin, enough: bool) -> Trajectories:
    """`data` with the verdict on its independence, and with overlapping windows joined."""
    anchors = Anchors(data)
    overlaps = [] if origin.simulated else find_overlaps(anchors)
    if overlaps:
        _require_joinable(data, overlaps, origin)
        data = stitch(data, overlaps)
        anchors = Anchors(data)
    grouped = data.groups is not None
    if overlaps and not grouped:
        reason = "These overlap or repeat, and have been joined."
    elif data.unit_count == 1:
        reason = "This is one recording." if len(data) == 1 else "These are all of one group."
    elif origin.declared != "auto":
        reason = "" if origin.declared else "These are declared dependent."
    elif not (enough or grouped):
        reason = FEW
    else:
        reason = "" if origin.simulated else _why_doubtful(anchors)
    return replace(data, independent=not reason, dependence=reason)


def _why_doubtful(anchors: Anchors, first: int = 0, few: int = 0) -> str:
    """What speaks against the trajectories from `first` on, if anything does."""
    # One wild reading would flatten all the distances that this compares.
    if looks_cut(without_glitches(anchors.data), few):
        return CUT
    # Whoever names the groups vouches that their rows are their own.
    return COARSE if anchors.data.groups is None and may_hide_overlaps(anchors, first) else ""


def _require_joinable(data: Trajectories, overlaps: list[Overlap], origin: Origin) -> None:
    for a, b, _ in overlaps:
        if data.groups is None and origin.declared is True:
            raise InputError(
                f"Trajectories {a} and {b} share rows, so they are not independent. Remove "
                "`independent: true`, or the repeated rows."
            )
        if data.groups is not None and data.groups[a] != data.groups[b]:
            raise InputError(
                f"Trajectories {a} and {b} share rows, but are in different groups. Give them "
                "one label, or remove the repeated rows."
            )


def _check(data: Trajectories, state_bound: float | None, key: str) -> None:
    signals = data.states.shape[1] + data.inputs.shape[1]
    if signals > MOST_SIGNALS:
        raise InputError(
            f"`{key}` has {signals} signals, and the limit is {MOST_SIGNALS}. Check that time "
            "runs down the rows, or choose fewer signals."
        )
    require_paddable(data, f"`{key}`")
    if not data.transitions or not data.states.shape[1]:
        raise InputError(
            f"`{key}` has no two consecutive rows of states without a missing value. Check that "
            "time runs down the rows, and that `every` and `rows` leave enough of them."
        )
    if state_bound is not None:
        # The readings that a row has may pass the bound without those that it lacks.
        read = data.states if data.measured.all() else np.nan_to_num(data.states)
        norms = np.sqrt(np.einsum("ij,ij->i", read, read))
        row = int(np.argmax(norms > state_bound))
        if norms[row] > state_bound:
            raise InputError(
                f"`{key}`, {data.place(row)}: the state's norm "
                f"is {norms[row]:.4g}, beyond `state_bound` = {state_bound:g}. Give a physical "
                "limit that no trajectory can pass, or remove the key. Do not read a bound off "
                "the data: that would make the certificate false."
            )
