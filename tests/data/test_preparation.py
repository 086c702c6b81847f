import numpy as np
import pytest

import dynsrm
from tests.examples import LINEAR, recording


def test_training_and_test_data_must_not_share_rows(swings):
    with pytest.raises(dynsrm.InputError, match=r"Trajectory 49 of `data` and trajectory 0 of"):
        dynsrm.identify(swings[:50], test_data=swings[49:], classes=LINEAR)
    states = recording("duffing", 300)
    for test in (states[190:], states[50:100]):
        with pytest.raises(dynsrm.InputError, match="share rows"):
            dynsrm.identify(states[:200], test_data=test, classes=LINEAR)


def test_dependent_data_lose_their_last_share_and_independent_ones_whole_trajectories(swings):
    few = dynsrm.identify(recording("duffing", 99), classes=LINEAR)
    assert np.array_equal(few.test.states, recording("duffing", 99)[70:])
    assert (
        dynsrm.identify(swings[:10], classes=LINEAR, independent=True).test.lengths.tolist()
        == [6] * 3
    )


def test_a_few_test_trajectories_are_independent_unless_they_continue_each_other(swings):
    assert dynsrm.identify(swings[:95], test_data=swings[95:], classes=LINEAR).test.independent
    pieces = recording("double_pendulum", 23).reshape(4, 6, 4)
    assert not dynsrm.identify(swings, test_data=pieces, classes=LINEAR).test.independent


def test_one_recording_is_never_independent():
    assert not dynsrm.identify(
        recording("duffing", 99), classes=LINEAR, independent=True
    ).test.independent


def test_a_rounded_or_holed_copy_is_not_new_test_data(swings):
    for copy in (swings.astype("f4"), np.where(np.arange(6)[:, None] == 3, np.nan, swings)):
        with pytest.raises(dynsrm.InputError, match="share rows"):
            dynsrm.identify(swings, test_data=copy, classes=LINEAR)
