import pytest

from skevo.kernels.threads import Threads


@pytest.mark.parametrize("n_jobs", [None, 2, -1])
@pytest.mark.parametrize("n_items", [0, 1, 11])
@pytest.mark.parametrize("uneven", [False, True])
def test_every_item_is_done_once(n_jobs, n_items, uneven):
    done = []
    with Threads(n_jobs) as threads:
        threads.share(lambda _, start, stop: done.extend(range(start, stop)), n_items, 1e9, uneven)
    assert sorted(done) == list(range(n_items))


def test_an_error_in_the_last_slice_reaches_the_caller():
    with Threads(2) as threads, pytest.raises(ZeroDivisionError):
        threads.share(lambda _, start, stop: 1 / (4 - stop), 4, work=1e9)
