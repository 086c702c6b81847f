import numpy as np
import pytest

from dynsrm.data.splits import set_aside, validation_rows, without
from dynsrm.data.user_arrays import from_arrays

RNG = np.random.default_rng(0)


def recordings(*lengths):
    return from_arrays([RNG.normal(size=(length, 1)) for length in lengths])


@pytest.mark.parametrize(
    ("lengths", "tested"),
    [
        ([100], [30]),
        ([100, 100], [60]),
        ([100, 100, 100], [100]),
        ([50] * 10, [50] * 3),
        ([900, 60, 40], [200, 60, 40]),
    ],
)
def test_no_training_row_follows_a_test_row_and_recordings_stay_whole_where_they_can(
    lengths, tested
):
    data = recordings(*lengths)
    aside = set_aside(data, 0.3, RNG)
    assert data.keep(aside).lengths.tolist() == tested
    assert np.flatnonzero(aside).min() > np.flatnonzero(~aside).max()
    assert np.array_equal(aside, set_aside(recordings(*lengths), 0.3, RNG))


def test_validation_takes_whole_recordings_from_all_over_the_list():
    data = recordings(*[40] * 8)
    held = validation_rows(data, seed=0).reshape(8, 40)
    assert np.flatnonzero(held.all(axis=1)).tolist() == np.flatnonzero(held.any(axis=1)).tolist()
    assert np.flatnonzero(held.all(axis=1)).tolist() == [3, 7]


def test_one_recording_is_validated_on_its_end_unless_that_is_at_rest():
    time = np.arange(1000)
    assert np.array_equal(validation_rows(from_arrays(np.sin(time / 9)), 0), time >= 750)

    dying = from_arrays(np.sin(time / 9) * (time < 400) + 0.01 * RNG.normal(size=1000))
    held = validation_rows(dying, 0)
    assert held.sum() == 250
    assert 5 < held[:400].sum() < 100
    rest = without(dying, held)
    assert rest.lengths.tolist() == [held.argmax(), 750 - held.argmax()]
    assert np.array_equal(rest.states, dying.states[~held])
