from dataclasses import replace

import numpy as np
import pytest

import dynsrm
from dynsrm.data.splits import set_aside
from dynsrm.data.trajectory_file import read_trajectories, write_trajectories
from dynsrm.data.user_arrays import from_arrays
from tests.examples import LINEAR, recording

SUBJECTS = [f"s{index % 10}" for index in range(100)]


def labels(data):
    return {data.group_labels[code] for code in data.groups}


def test_the_test_share_is_made_of_whole_groups(swings):
    result = dynsrm.identify(swings, groups=SUBJECTS, classes=LINEAR)
    assert result.test.independent
    assert (len(result.test), len(labels(result.test))) == (30, 3)
    assert not labels(result.test) & labels(result.train)


@pytest.mark.parametrize("independent", [True, False])
def test_no_split_parts_a_group(swings, independent):
    data = replace(from_arrays(swings, groups=SUBJECTS), independent=independent)
    aside = set_aside(data, 0.2, np.random.default_rng(0))
    assert len(labels(data.keep(aside))) == 2
    assert not labels(data.keep(aside)) & labels(data.keep(~aside))


def test_trials_may_continue_or_overlap_each_other_within_a_group(swings):
    days = swings.reshape(200, 3, -1)
    assert not dynsrm.identify(days, classes=LINEAR, test_share=0).train.independent
    assert dynsrm.identify(days, groups=np.arange(200) // 2, classes=LINEAR).test.independent
    twice = np.repeat(swings, 2, axis=0)
    result = dynsrm.identify(twice, groups=np.arange(200) // 20, classes=LINEAR)
    assert result.test.independent
    assert len(result.train) + len(result.test) == 100
    with pytest.raises(dynsrm.InputError, match="different groups"):
        dynsrm.identify(twice, groups=np.arange(200) % 2, classes=LINEAR)


def test_one_group_and_groups_that_continue_each_other_are_dependent(swings):
    assert "one group" in dynsrm.identify(swings, groups=[7] * 100, classes=LINEAR).test.dependence
    pieces = recording("lorenz", 1199, dt=0.01).reshape(60, 20, 3)
    result = dynsrm.identify(pieces, groups=np.arange(60) // 2, classes=LINEAR)
    assert "one recording" in result.test.dependence


@pytest.mark.parametrize(
    ("groups", "reason"),
    [(np.arange(20) % 4 + 8, ""), (np.arange(20.0) % 4 + 7, 'group "7"'), (None, "have none")],
)
def test_separate_test_data_are_independent_only_in_new_groups(swings, groups, reason):
    test = {"states": swings[80:], "groups": groups}
    result = dynsrm.identify(swings[:80], groups=np.arange(80) % 8, test_data=test, classes=LINEAR)
    assert result.test.independent == (not reason)
    assert reason in result.test.dependence


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ("subject", "flat list"),
        (np.zeros((100, 6)), "flat list"),
        (range(600), "600 labels for 100"),
        ([1, np.nan] * 50, r"groups\[1\]"),
        (["a", None] * 50, r"groups\[1\]"),
    ],
)
def test_bad_labels_are_refused(swings, groups, message):
    with pytest.raises(dynsrm.InputError, match=message):
        dynsrm.identify(swings, groups=groups, classes=LINEAR)


def test_labels_and_the_count_of_glitches_survive_a_split_and_the_file(swings, tmp_path):
    data = replace(from_arrays(swings, groups=SUBJECTS), glitches=3)
    write_trajectories(data.keep(data.owner % 10 == 4), tmp_path / "train.nc")
    stored = read_trajectories(tmp_path / "train.nc")
    assert (labels(stored), stored.glitches) == ({"s4"}, 3)
