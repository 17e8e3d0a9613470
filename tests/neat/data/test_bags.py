import numpy as np
import pytest

from skevo.neat.data.bags import Bagging

KEYS = np.random.default_rng(0).integers(2**64, size=2000, dtype=np.uint64)


def out_of_bag(bagging, keys, fraction=0.25):
    return bagging.for_fit(keys, fraction, 16).out_of_bag(keys, 16)


def test_every_row_is_left_out_equally_often_and_members_differ():
    is_out = out_of_bag(Bagging(0), KEYS)
    assert (is_out.sum(axis=0) == 4).all()
    assert len(np.unique(is_out, axis=0)) == 16
    assert (is_out != out_of_bag(Bagging(1), KEYS)).any()


@pytest.mark.parametrize("fraction", [0, 0.1, 0.25, 0.9])
def test_each_member_leaves_out_its_fraction(fraction):
    assert out_of_bag(Bagging(0), KEYS, fraction).mean(axis=1) == pytest.approx(fraction, abs=0.03)


@pytest.mark.parametrize("later", [0.1, 0.5])
def test_another_fraction_never_leaves_out_what_was_in_the_bag(later):
    first = Bagging(0).for_fit(KEYS, 0.25, 16)
    is_out = out_of_bag(first, KEYS, later)
    assert is_out.any()
    assert not (is_out & ~first.out_of_bag(KEYS, 16)).any()


def test_a_tiny_table_is_in_every_bag_and_stays_there_when_it_grows():
    tiny = Bagging.from_state(Bagging(0).for_fit(KEYS[:9], 0.25, 16).to_state(), 0)
    assert out_of_bag(tiny, KEYS).any(axis=0).tolist() == [False] * 9 + [True] * 1991


def test_no_bag_is_empty():
    assert not out_of_bag(Bagging(0), KEYS[:10], 0.9).all(axis=1).any()
