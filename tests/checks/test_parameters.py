import numpy as np
import pytest

from skevo.checks.parameters import check_choice, check_integer, check_memory, check_real, seed_from


@pytest.mark.parametrize("value", [0, 11, 2.0, True, "3", None, [3], np.array([3, 4])])
def test_a_bad_integer_is_named(value):
    with pytest.raises(ValueError, match="depth must be an integer from 1 to 10"):
        check_integer("depth", value, 1, 10)


@pytest.mark.parametrize("value", [-0.1, np.nan, np.inf, 10**400, True, "0.5", None, 1j])
def test_a_bad_real_is_named(value):
    with pytest.raises(ValueError, match="rate must be a finite number of 0 or more"):
        check_real("rate", value, 0)


@pytest.mark.parametrize("value", ["Rank", None, ["rank"], np.array(["rank", "rank"])])
def test_a_bad_choice_lists_the_good_ones(value):
    with pytest.raises(ValueError, match="niching must be one of 'rank', 'topology'"):
        check_choice("niching", value, ("rank", "topology"))


def test_numpy_scalars_are_numbers():
    assert type(check_integer("n", np.uint8(3), 1)) is int
    assert check_real("p", np.float32(0.5), 0) == 0.5


def test_an_integer_too_wide_for_a_kernel_is_refused():
    with pytest.raises(ValueError, match="n must fit in 64 bits"):
        check_integer("n", 2**63, 1)


@pytest.mark.parametrize("source", [int, np.random.RandomState, np.random.default_rng])
def test_seeds_follow_their_source(source):
    assert seed_from(source(1)) == seed_from(source(1)) != seed_from(source(2))


def test_no_seed_gives_a_fresh_one():
    assert seed_from(None) != seed_from(None)


def test_what_cannot_fit_is_refused_with_advice():
    check_memory(20e6, "Lower it.")
    with pytest.raises(MemoryError, match=r"1,000,000\.00 GB.*Lower it"):
        check_memory(1e15, "Lower it.")
