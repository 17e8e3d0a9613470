"""Seeds repeat, work is not lost, and no setting kills the interpreter."""

import os
import pickle
import random
import re
import signal
import sys
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

from skevo.base import budget


def test_threads_do_not_change_the_result(model):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6000, 4))
    y = X[:, 0] * X[:, 1] + np.sin(X[:, 2]) + rng.normal(size=len(X))
    one = model.set_params(population_size=200, generations=4).fit(X, y)
    two = clone(model).set_params(n_jobs=2).fit(X, y)
    assert_array_equal(one.predict(X), two.predict(X))
    assert one.history_.equals(two.history_)


def test_a_seed_repeats_in_a_process_with_other_hashes(models, data, in_new_process):
    env = os.environ | {"PYTHONHASHSEED": "12345"}
    script = "result = [model.fit(*data).to_python() for model in models]"
    sources = in_new_process(script, env, models=models, data=data)
    for model, source in zip(models, sources, strict=True):
        assert model.fit(*data).to_python() == source
        assert model.set_params(random_state=1).fit(*data).to_python() != source


@pytest.mark.parametrize("random_state", [None, 0])
def test_global_random_state_is_untouched(model, data, random_state):
    def global_state():
        return pickle.dumps([random.getstate(), np.random.get_state()])  # noqa: NPY002

    before = global_state()
    model.set_params(random_state=random_state).fit(*data)
    assert global_state() == before


def test_the_best_loss_never_rises(either, data):
    history = either.set_params(generations=30).fit(*data).history_
    assert history["best_loss"].is_monotonic_decreasing
    assert history["n_evaluations"].is_monotonic_increasing
    assert (len(history), either.stop_reason_) == (30, "generations")


def test_max_time_leaves_a_model(model, data):
    model.set_params(generations=None, max_time=0.05).fit(*data)
    assert model.stop_reason_ == "max_time"
    assert model.score(*data) > 0


def test_ctrl_c_leaves_the_best_so_far_and_stops_an_outer_loop(model, data, monkeypatch):
    def press_after_five(budget, n_made, generation_seconds, asked):
        if n_made == 5:
            signal.raise_signal(signal.SIGINT)
        return 1

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(budget.Budget, "room", press_after_five)
        model.fit(*data)
    assert (model.stop_reason_, len(model.history_)) == ("interrupted", 5)
    assert model.score(*data) > 0.5
    assert len(model.set_params(warm_start=True).fit(*data).history_) == 8


def test_warm_start_continues_after_pickling(either, data):
    first = either.set_params(generations=10).fit(*data)
    second = pickle.loads(pickle.dumps(first)).set_params(warm_start=True, generations=20)
    history = second.fit(*data).history_
    assert history.head(10).equals(first.history_)
    assert history["best_loss"].is_monotonic_decreasing
    assert first.n_evaluations_ < history["n_evaluations"][10] < second.n_evaluations_
    assert second.score(*data) >= first.score(*data) - 0.01


def test_warm_start_takes_other_rows(model, data):
    X, y = data
    model.fit(X, y).set_params(warm_start=True, generations=16)
    oaks = X.kind == "oak"  # makes every indicator constant
    assert model.fit(X[oaks], y[oaks]).score(X[oaks], y[oaks]) > 0.5


def test_memory_does_not_grow_with_generations(model, data):
    def peak_memory(generations):
        tracemalloc.start()
        clone(model).set_params(generations=generations).fit(*data)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return peak

    model.set_params(population_size=100).fit(*data)
    assert peak_memory(500) < 2 * peak_memory(20)


BAD_VALUES = [-1, 0, 0.5, 1e308, 2**62, 2**70, np.nan, np.inf, None, "text", (), ("text",), [[]]]


def test_any_value_of_any_parameter_works_or_is_named(model, data):
    model.set_params(population_size=6, generations=2)
    for name in sorted(model.get_params()):
        for value in BAD_VALUES:
            if name in ("generations", "n_candidates") and value == 2**62:
                continue  # valid, and endless
            try:
                predicted = clone(model).set_params(**{name: value}).fit(*data).predict(data[0])
            except (ValueError, TypeError) as error:
                assert name in str(error), value
            else:
                assert np.isfinite(predicted).all(), (name, value)


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the cap.")
def test_a_population_too_large_for_a_memory_cap_is_refused(models, data, in_new_process):
    script = """
        import psutil, resource
        cap = psutil.Process().memory_info().vms + 500_000_000
        resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
        result = []
        for model in models:
            try:
                model.set_params(population_size=2_000_000).fit(*data)
            except MemoryError as error:
                result.append(str(error))
    """
    messages = in_new_process(script, models=models, data=data)
    assert len(messages) == len(models)
    assert all(re.search(r" 0\.\d+ GB is available.*population_size", text) for text in messages)
