"""Fits give the serial result in threads, in child processes and on a Dask cluster."""

import multiprocessing
import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import chain, count
from pathlib import Path
from unittest.mock import patch

import joblib
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import Pipeline

import skevo
from skevo.kernels.threads import Threads
from skevo.kernels.workers import Workers
from skevo.search import NEAT, PORTS, XOR, RoyalTree, evolve, trials


@pytest.fixture
def threaded_fits(data):
    """A function that fits models at once, each on two threads, and gives their sources."""

    def threaded_fits(models):
        submitters = set()

        class Pool(ThreadPoolExecutor):
            def submit(self, *task):
                submitters.add(threading.get_ident())
                return super().submit(*task)

        def fit(model):
            submitters.discard(threading.get_ident())
            fitted = clone(model).set_params(n_jobs=2).fit(*data)
            assert threading.get_ident() in submitters, "The fit gave no work to another thread."
            return fitted.to_python()

        # Even a small table is then shared out, and even on a single core.
        eager = {"ThreadPoolExecutor": Pool, "_WORK_PER_THREAD": 1, "cpu_count": lambda: 2}
        with patch.multiple("skevo.kernels.threads", **eager), ThreadPoolExecutor(4) as pool:
            return list(pool.map(fit, models))

    return joblib.wrap_non_picklable_objects(threaded_fits)


def test_threads(model, data, threaded_fits):
    assert threaded_fits([model] * 4) == [model.fit(*data).to_python()] * 4


@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
@pytest.mark.parametrize(
    "method", sorted({"fork", "spawn"} & {*multiprocessing.get_all_start_methods()})
)
def test_child_processes_after_a_threaded_fit(models, threaded_fits, method):
    expected = threaded_fits(models)
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert pool.apply_async(threaded_fits, [models]).get(timeout=200) == expected


def test_an_install_where_nothing_can_be_written(data, tmp_path, in_new_process):
    # A file in the place of each cache folder stops even the superuser.
    package = tmp_path / "skevo"
    shutil.copytree(Path(skevo.__file__).parent, package, ignore=lambda *_: ["__pycache__"])
    for module in package.rglob("__init__.py"):
        module.with_name("__pycache__").touch()
    blocked = str(package / "__pycache__" / "cache")
    env = os.environ | dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], blocked)
    before = set(package.rglob("*"))
    model = skevo.SGPRegressor.published(population_size=20, generations=2, random_state=0)
    script = "import skevo; result = skevo.__path__, model.fit(*data).to_python()"
    result = in_new_process(script, env, model=model, data=data)
    assert result == ([str(package)], model.fit(*data).to_python())
    assert set(package.rglob("*")) == before


@pytest.fixture(scope="module")
def client():
    options = dict.fromkeys(["dashboard_address", "worker_dashboard_address"], "127.0.0.1:0")
    options |= {"host": "127.0.0.1", "n_workers": 2, "threads_per_worker": 1, "processes": True}
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        client.amm.stop()  # it would drop the spare copies of scattered data
        yield client


@pytest.fixture
def on_dask(client):
    # With a single worker up, joblib would run everything in this process.
    client.wait_for_workers(2, timeout=100)
    return partial(joblib.parallel_config, backend="dask", n_jobs=-1)


@pytest.fixture
def kill_a_worker(tmp_path):
    """A function that ends the first worker to call it, and does nothing in this process."""
    caller, died = os.getpid(), tmp_path / "died"

    def kill_a_worker():
        with suppress(FileExistsError):
            if os.getpid() != caller:
                died.touch(exist_ok=False)
                os._exit(1)

    yield kill_a_worker
    assert died.exists()


def test_cross_validation_on_dask(model, data, on_dask):
    serial = cross_val_score(model, *data, cv=4)
    with on_dask():
        assert_array_equal(cross_val_score(model, *data, cv=4), serial)


def test_a_fit_on_dask_does_not_take_a_thread_for_each_job_of_the_cluster(on_dask):
    threads = joblib.delayed(lambda n_jobs: Threads(n_jobs).count)
    workers = joblib.delayed(lambda: Workers(None, "processes").count)
    with on_dask():
        counts = joblib.Parallel()([threads(None), threads(1), threads(2), workers()])
    assert counts == [1, 1, min(2, joblib.cpu_count()), 1]


def test_grid_search_on_dask_outlives_a_worker(models, data, on_dask, kill_a_worker):
    def score(fitted, X, y):
        if isinstance(fitted[0], skevo.PORTSRegressor):
            kill_a_worker()
        return fitted.score(X, y)

    folds = list(KFold(3).split(data[0]))
    search = GridSearchCV(
        Pipeline([("model", models[0])]), {"model": models}, cv=folds, scoring=score
    )
    serial = search.fit(*data).cv_results_["mean_test_score"]
    with on_dask(scatter=[*data, *chain(*folds)]):
        assert_array_equal(search.fit(*data).cv_results_["mean_test_score"], serial)
    assert serial.min() > 0.5


@pytest.mark.parametrize(
    "model",
    [
        skevo.PORTSRegressor(n_islands=3, population_size=40, generations=30, random_state=0),
        skevo.NEATRegressor(n_runs=4, generations=30, random_state=0),
    ],
    ids=["islands", "members"],
)
def test_one_fit_on_dask_outlives_a_worker(model, data, on_dask, kill_a_worker, monkeypatch):
    send, n_rounds = Workers.map, count()

    def fatal(workers, function, items, shared=None):
        """The worker dies in the second round, after it has had the table."""
        if next(n_rounds) != 1:
            return send(workers, function, items, shared)
        return send(workers, lambda item: kill_a_worker() or function(item), items, shared)

    serial = clone(model).fit(*data)
    monkeypatch.setattr(Workers, "map", fatal)
    with on_dask():
        model.fit(*data)
    assert model.to_python() == serial.to_python() and model.history_.equals(serial.history_)


def test_a_python_fitness_on_dask_outlives_a_worker(on_dask, kill_a_worker):
    class Fatal(XOR):
        def fitness(self, network):
            kill_a_worker()
            return super().fitness(network)

    serial = evolve(XOR(), NEAT(), random_state=0)
    with on_dask():
        shared = evolve(Fatal(), NEAT(), random_state=0)
    assert shared.history.equals(serial.history) and shared.population == serial.population


def test_trials_on_dask_outlive_a_worker(on_dask, kill_a_worker):
    class Fatal(RoyalTree):
        def losses(self, *arguments):
            kill_a_worker()
            return super().losses(*arguments)

    settings = {"n_runs": 4, "population_size": 30, "generations": 5, "random_state": 0}
    serial = trials(RoyalTree(level=3), PORTS(), **settings)
    with on_dask():
        assert trials(Fatal(level=3), PORTS(), **settings).equals(serial)
