import multiprocessing

import joblib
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


@pytest.fixture
def eight_cores(monkeypatch):
    monkeypatch.setattr("skevo.kernels.threads.cpu_count", lambda: 8)
    monkeypatch.setattr("joblib._parallel_backends.cpu_count", lambda: 8)


@pytest.mark.parametrize(("n_jobs", "count"), [(None, 1), (3, 3), (99, 8), (-2, 7), (-99, 1)])
def test_jobs_are_counted_as_by_joblib_up_to_the_cores(eight_cores, n_jobs, count):
    assert Threads(n_jobs).count == count


@pytest.mark.parametrize("backend", [{}, {"backend": "threading"}, {"backend": "multiprocessing"}])
def test_only_none_follows_parallel_config(eight_cores, backend):
    with joblib.parallel_config(n_jobs=3, **backend):
        assert [Threads(None).count, Threads(2).count, Threads().count] == [3, 2, 1]


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_a_worker_does_not_inherit_parallel_config(backend):
    with joblib.parallel_config(backend=backend, n_jobs=2):
        count = joblib.delayed(lambda: Threads(None).count)
        assert joblib.Parallel()([count(), count()]) == [1, 1]


@pytest.mark.filterwarnings("error")
def test_a_daemon_process_may_have_threads(eight_cores, monkeypatch):
    monkeypatch.setattr(multiprocessing.current_process(), "daemon", True)
    assert Threads(2).count == 2


def test_an_error_in_the_last_slice_reaches_the_caller():
    with Threads(2) as threads, pytest.raises(ZeroDivisionError):
        threads.share(lambda _, start, stop: 1 / (4 - stop), 4, work=1e9)
